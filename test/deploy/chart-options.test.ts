import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { hasHelm, podOf, renderChart } from "../support/chart.js";

const read = (path) => readFileSync(path, "utf8");
const ofKind = (objects, kind) => objects.filter((object) => object.kind === kind);
const ON = { enabled: true };
const ALONE = parse(read("deploy/upstream-chart/provider-values.yaml"));
const EVERYTHING = {
  certManager: ON,
  serviceMonitor: { ...ON, labels: { release: "prometheus" } },
  prometheusRule: ON,
  dashboard: ON,
  networkPolicy: ON,
};

describe.skipIf(!hasHelm).concurrent("the chart (needs helm)", () => {
  it("renders the same every time, with no Secret and no kind that needs a CRD", async () => {
    const [first, second] = await Promise.all([renderChart(), renderChart()]);
    expect(second).toEqual(first);
    const kinds = new Set(first.map(({ kind }) => kind).filter((kind) => !kind.includes("Role")));
    expect(kinds).toEqual(new Set(["ConfigMap", "Deployment", "Service", "ServiceAccount"]));
  });

  it("renders the same under --reuse-values, which gives no default to a later value", async () => {
    const later = Object.keys({ ...EVERYTHING, ksail: 0, commonLabels: 0, extraObjects: 0 });
    const values = {
      ...Object.fromEntries(later.map((key) => [key, null])),
      image: { repository: "hetzner-autoscaler", digest: null },
      autoscaler: { startupTaints: null },
    };
    expect(await renderChart(values)).toEqual(await renderChart());
  });

  it("gives Prometheus its targets and alerts, and Grafana its dashboard (npm run generate:chart)", async () => {
    const objects = await renderChart(EVERYTHING);
    const [[monitor], [service], [rule]] = ["ServiceMonitor", "Service", "PrometheusRule"].map(
      (kind) => ofKind(objects, kind),
    );
    expect(monitor.metadata.labels.release).toBe("prometheus");
    expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
    expect(monitor.spec.endpoints.map(({ port }) => port)).toEqual(
      service.spec.ports.map(({ name }) => name),
    );
    expect(rule.spec).toEqual(parse(read("deploy/monitoring/alerts.yaml")));
    const { data } = objects.find(({ metadata }) => metadata.labels.grafana_dashboard === "1");
    expect(Object.values(data).map((text) => JSON.parse(text))).toEqual([
      JSON.parse(read("deploy/monitoring/dashboard.json")),
    ]);
  });

  it.each([
    ["the metrics", {}, {}, [[8087, 8085]]],
    ["the autoscaler's own pod too", ALONE, {}, [[8087], [8086, 8088]]],
    ["nobody, for an empty list", {}, { metricsFrom: [] }, []],
  ])("has a NetworkPolicy that lets in %s", async (_, values, peers, ports) => {
    const objects = await renderChart({ ...values, networkPolicy: { ...ON, ...peers } });
    const [{ spec }] = ofKind(objects, "NetworkPolicy");
    const { podSelector, ingress = [] } = spec;
    expect(podOf(objects).metadata.labels).toMatchObject(podSelector.matchLabels);
    expect(ingress.map((rule) => rule.ports.map(({ port }) => port))).toEqual(ports);
    expect(ingress.filter(({ from }) => !from?.length)).toEqual([]);
  });

  it("has cert-manager issue the expander's certificate", async () => {
    const objects = await renderChart({ certManager: ON });
    const { spec } = ofKind(objects, "Certificate").find((it) => !it.spec.isCA);
    expect(spec.ipAddresses).toEqual(["127.0.0.1"]);
    const { initContainers, volumes } = podOf(objects).spec;
    expect(initContainers).toBeUndefined();
    expect(volumes.filter(({ secret }) => secret?.secretName === spec.secretName)).toHaveLength(2);
  });

  it("has cert-manager issue what certificates.yaml does, for an autoscaler elsewhere", async () => {
    const specsOf = (objects) =>
      new Map(objects.map(({ kind, metadata, spec }) => [`${kind} ${metadata.name}`, spec]));
    const objects = await renderChart({ ...ALONE, certManager: ON });
    const file = parseAllDocuments(read("deploy/upstream-chart/certificates.yaml"));
    expect(specsOf(objects.filter(({ apiVersion }) => apiVersion.startsWith("cert-")))).toEqual(
      specsOf(file.map((document) => document.toJS())),
    );
  });

  it("pins each image to its digest", async () => {
    const [ours, theirs] = ["a", "b"].map((digit) => `sha256:${digit.repeat(64)}`);
    const { spec } = podOf(
      await renderChart({
        image: { repository: "ours", tag: "1", digest: ours },
        autoscaler: { image: { repository: "theirs", digest: theirs } },
      }),
    );
    expect([...spec.initContainers, ...spec.containers].map(({ image }) => image)).toEqual([
      `ours:1@${ours}`,
      `ours:1@${ours}`,
      `theirs:v1.34.5@${theirs}`,
    ]);
  });

  it("puts commonLabels on everything, and leaves the selectors alone", async () => {
    const commonLabels = { team: "no", "app.kubernetes.io/name": "other" };
    const extraObjects = [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "extra" } }];
    const objects = await renderChart({ ...EVERYTHING, commonLabels, extraObjects });
    const expected = { team: "no", "app.kubernetes.io/name": "hetzner-autoscaler" };
    for (const { metadata } of [...objects, podOf(objects)]) {
      expect(metadata.labels).toMatchObject(expected);
    }
    expect(ofKind(objects, "Deployment")[0].spec.selector.matchLabels).not.toHaveProperty("team");
  });

  it("takes an extra object as it is, or as a template if it is text", async () => {
    const object = { apiVersion: "v1", kind: "Secret", metadata: { name: "{{ .Release.Name }}" } };
    const objects = await renderChart({ extraObjects: [object, JSON.stringify(object)] });
    expect(ofKind(objects, "Secret").map(({ metadata }) => metadata.name)).toEqual([
      "{{ .Release.Name }}",
      "hetzner-autoscaler",
    ]);
  });

  it("leaves a lost node at once, also with the user's own tolerations", async () => {
    const tolerations = [{ key: "dedicated", operator: "Exists" }];
    const { spec } = podOf(await renderChart({ tolerations }));
    expect(spec.tolerations).toMatchObject([
      ...tolerations,
      { key: "node.kubernetes.io/unreachable", tolerationSeconds: 0 },
      { key: "node.kubernetes.io/not-ready", tolerationSeconds: 20 },
    ]);
  });
});
