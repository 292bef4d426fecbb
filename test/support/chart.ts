import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parse, parseAllDocuments } from "yaml";
import type { ControlPlane } from "./control-plane.js";
import { findProgram } from "./programs.js";

export const CHART = fileURLToPath(new URL("../../deploy/chart", import.meta.url));
const MAIN = fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url));
const RELEASE = "hetzner-autoscaler";
export const EXAMPLE_VALUES = parse(readFileSync(`${CHART}/values-example.yaml`, "utf8"));

export const hasHelm = ["helm", "kubectl"].every((name) => findProgram(name) !== undefined);

/** Runs helm or kubectl with JSON on its input. It rejects with what the program said. */
export function runWith(name: string, args: string[], input = {}, kubeconfig = devNull) {
  const program = findProgram(name);
  if (!program) throw new Error(`${name} is missing: run npm run install-test-programs`);
  return new Promise<{ stdout: string; stderr: string }>((resolve, reject) => {
    const env = { ...process.env, KUBECONFIG: kubeconfig };
    const child = execFile(program, args, { env }, (error, stdout, stderr) =>
      error ? reject(new Error(stderr || error.message)) : resolve({ stdout, stderr }),
    );
    // A program that does not read its input may have closed it already.
    child.stdin.on("error", () => {}).end(JSON.stringify(input));
  });
}

/** Values over those of the example, key by key at the top level only. */
export function valuesWith(values: object) {
  return { image: { repository: "hetzner-autoscaler" }, ...EXAMPLE_VALUES, ...values };
}

/** The chart's objects, as a release in kube-system unless a flag says otherwise. */
export async function renderChart(values: object = {}, kubeVersion = "1.34.3", ...flags: string[]) {
  const args = ["template", RELEASE, CHART, "--namespace=kube-system", "--values=-", ...flags];
  const { stdout } = await runWith(
    "helm",
    [...args, `--kube-version=${kubeVersion}`],
    valuesWith(values),
  );
  return parseAllDocuments(stdout).flatMap((document) => document.toJS() ?? []);
}

/**
 * Applies the chart, and gives a kubeconfig with only its ServiceAccount's rights. The Deployment
 * is scaled to zero, since the test runs the programs itself and a Pending pod would be in its way.
 */
export async function installChart(controlPlane: ControlPlane, values: object = {}) {
  const items = await renderChart(values);
  items.find(({ kind }) => kind === "Deployment").spec.replicas = 0;
  const list = { apiVersion: "v1", kind: "List", items };
  await runWith("kubectl", ["apply", "--filename=-"], list, controlPlane.kubeconfig);
  const namespace = "kube-system";
  return { namespace, kubeconfig: await controlPlane.kubeconfigFor(namespace, RELEASE) };
}

export function podOf(objects: object[]) {
  return objects.find(({ kind }) => kind === "Deployment").spec.template;
}

const initialized = new WeakMap();

/** What the init container leaves in its volume. It runs once for a pod. */
function filesFromInit(objects: object[], root: string) {
  if (!initialized.has(objects)) {
    const [{ args, volumeMounts }] = podOf(objects).spec.initContainers;
    const folder = join(root, "init", volumeMounts[0].mountPath);
    execFileSync(process.execPath, [MAIN, ...args.map((arg) => under(join(root, "init"), arg))]);
    const files = readdirSync(folder).map((name) => [name, readFileSync(join(folder, name))]);
    initialized.set(objects, files);
  }
  return initialized.get(objects);
}

function under(root: string, text: string) {
  return text.replaceAll("/etc/hetzner-autoscaler", `${root}$&`);
}

/**
 * Lays out a container's volumes under `root` as a kubelet would, and gives its arguments and
 * variables with the paths moved there. `secrets` holds those that the chart only refers to.
 */
export function mountContainer(objects: object[], name: string, root: string, secrets = {}) {
  const { containers, volumes } = podOf(objects).spec;
  const container = containers.find((each) => each.name === name);
  const moved = (text) => under(root, text);
  const dataOf = (kind, named) =>
    objects.find((object) => object.kind === kind && object.metadata.name === named)?.data;

  function filesOf({ configMap, secret, projected, emptyDir }) {
    if (emptyDir) return filesFromInit(objects, root);
    if (projected) return projected.sources.flatMap(filesOf);
    const secretName = secret?.secretName ?? secret?.name;
    const data = configMap
      ? dataOf("ConfigMap", configMap.name)
      : (secrets[secretName] ?? dataOf("Secret", secretName));
    const encoding = configMap || secrets[secretName] ? "utf8" : "base64";
    const items =
      (configMap ?? secret).items ?? Object.keys(data).map((key) => ({ key, path: key }));
    return items.map(({ key, path }) => [path, Buffer.from(data[key], encoding)]);
  }

  for (const { name: volume, mountPath } of container.volumeMounts) {
    mkdirSync(moved(mountPath), { recursive: true });
    for (const [path, content] of filesOf(volumes.find((each) => each.name === volume))) {
      writeFileSync(join(moved(mountPath), path), content);
    }
  }
  const variables = (container.env ?? []).filter(({ value }) => value !== undefined);
  const args = container.args.map(moved);
  return {
    args,
    env: Object.fromEntries(variables.map((each) => [each.name, moved(each.value)])),
    flag: (flag) => args.find((arg) => arg.startsWith(`--${flag}=`))?.slice(flag.length + 3),
  };
}
