import { Findings } from "../yaml/findings.js";
import { parseYaml } from "../yaml/parse.js";
import { entriesOf, isNull, type Tree } from "../yaml/tree.js";
import { writeYaml } from "../yaml/write.js";
import { kindOf } from "./documents.js";
import { unpackUserData } from "./user-data.js";

const MASK = "<masked>";

/** Only what is known to be harmless is shown, so a secret in a field new to us stays hidden. */
const SHOWN = [
  /^\w*\.(version|apiVersion|kind|debug|persist)$/,
  /^\.machine\.(type|features|sysctls|sysfs|kernel|time|network\.(hostname|nameservers))(\.|$)/,
  /^\.machine\.install\.(disk|image|wipe)$/,
  /^\.machine\.kubelet\.(?!credentialProviderConfig)/,
  /^\.cluster\.(clusterName|controlPlane|network|discovery|externalCloudProvider\.enabled)(\.|$)/,
  /^(Kubelet|KubeNode|KubeNetwork|KubeCluster|KubePrism|Hostname)Config\./,
  /^(Sysctl|Sysfs|KernelModule|Resolver|TimeSync|DiscoveryService)Config\./,
  /^UnattendedInstallConfig\.installer\.image$/,
];
const SECRET_KEY = /(token|secret|password|header)[^.]*(\.|$)/i;
/** A URL with a password or a query. */
const SECRET_URL = /:\/\/.*[@?]/;

/** A Talos config as YAML that is safe to show. It cannot boot a node. */
export function maskUserData(userData: string): string {
  const text = unpackUserData(Buffer.from(userData)) ?? "";
  const documents = parseYaml(text, "user data", new Findings()) ?? [];
  return writeYaml(documents.map((document) => mask(document, kindOf(document) ?? "")));
}

/** A secret typed without quotes can be read as a key, as in `{a.b}`, or as a tag, as in `!a`. */
function mask(tree: Tree, path: string): Tree {
  const masked: Tree = { kind: "scalar", text: MASK, plain: false, at: tree.at };
  const isSecret = SECRET_KEY.test(path);
  const harmless = !isSecret && SHOWN.some((shown) => shown.test(path));
  if (tree.kind === "scalar") {
    const isBlank = isNull(tree) || /^(true|false|)$/.test(tree.text);
    const isShown = isBlank || (harmless && !SECRET_URL.test(tree.text));
    return isShown && tree.tag === undefined ? tree : masked;
  }
  if (isSecret) return masked;
  if (tree.kind === "list") return { ...tree, items: tree.items.map((item) => mask(item, path)) };
  const entries = entriesOf(tree);
  const onlyKeys = entries.length > 0 && entries.every(([, value]) => isNull(value));
  if ((onlyKeys && !harmless) || entries.some(([key]) => SECRET_URL.test(key))) return masked;
  return {
    ...tree,
    entries: new Map(entries.map(([key, value]) => [key, mask(value, `${path}.${key}`)])),
  };
}
