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
  /^\.machine\.(type|features|sysctls|sysfs|kernel|time|network\.nameservers)(\.|$)/,
  /^\.machine\.install\.(disk|image|wipe)$/,
  /^\.machine\.kubelet\.(?!credentialProviderConfig)/,
  /^\.cluster\.(clusterName|controlPlane|network|discovery|externalCloudProvider\.enabled)(\.|$)/,
  /^(KubeletConfig|KubeNodeConfig|KubeNetworkConfig|KubeClusterConfig|HostnameConfig)\./,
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

function mask(tree: Tree, path: string): Tree {
  if (tree.kind === "list") return { ...tree, items: tree.items.map((item) => mask(item, path)) };
  if (tree.kind === "mapping") {
    const entries = entriesOf(tree).map(
      ([key, value]) => [key, mask(value, `${path}.${key}`)] as const,
    );
    return { ...tree, entries: new Map(entries) };
  }
  const harmless = SHOWN.some((shown) => shown.test(path)) && !SECRET_KEY.test(path);
  if (
    /^(true|false|)$/.test(tree.text) ||
    isNull(tree) ||
    (harmless && !SECRET_URL.test(tree.text))
  )
    return tree;
  return { kind: "scalar", text: MASK, plain: false, at: tree.at };
}
