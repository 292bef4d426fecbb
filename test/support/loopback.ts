import http from "node:http";
import https from "node:https";
import { devNull } from "node:os";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[?::1\]?)$/;

/** Keeps this process and its children away from the user's Hetzner project and cluster. */
export function confineToLoopback() {
  for (const name of Object.keys(process.env)) {
    if (/^(HCLOUD_(?!CCM_BIN$)|KUBERNETES_|POD_NAMESPACE$)/.test(name)) delete process.env[name];
  }
  // Node 20 reads these at every start, which takes 0.1 s, and only npm needs them here.
  process.env.REGISTRY_CA_CERTS ??= process.env.NODE_EXTRA_CA_CERTS ?? "";
  delete process.env.NODE_EXTRA_CA_CERTS;
  // A child process that is given no endpoint finds a closed port instead of Hetzner.
  process.env.HCLOUD_ENDPOINT = "http://127.0.0.1:1/v1";
  process.env.TALOS_FACTORY_URL = "http://127.0.0.1:1";
  process.env.KUBECONFIG = devNull;
  globalThis.fetch = loopbackOnly(globalThis.fetch);
  // The Hetzner client goes through these.
  for (const { globalAgent: agent } of [http, https]) {
    const addRequest = agent.addRequest.bind(agent);
    agent.addRequest = (request, options) => {
      refuseUnlessLoopback(options.host);
      addRequest(request, options);
    };
  }
}

function refuseUnlessLoopback(hostname) {
  if (!LOOPBACK.test(hostname)) throw new Error(`tests talk to loopback only, not ${hostname}`);
}

export function loopbackOnly(send) {
  return async (input, init) => {
    const { hostname } = new URL(input instanceof Request ? input.url : input);
    refuseUnlessLoopback(hostname);
    return send(input, init);
  };
}
