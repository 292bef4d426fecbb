import { stringify } from "yaml";

export function fakeMachines() {
  const listeners = [];
  return {
    onMachine: (listener) => void listeners.push(listener),
    emit: (subject, change) => listeners.forEach((listener) => listener(subject, change)),
  };
}

export function machine(overrides = {}) {
  return {
    id: 1,
    name: "server-1",
    serverType: "cx43",
    cores: 8,
    memoryGb: 16,
    diskGb: 160,
    architecture: "amd64",
    location: "fsn1",
    userData: workerConfig(),
    talosVersion: "v1.12.6",
    ...overrides,
  };
}

/** A classic document with this `machine` section, followed by the other documents. */
export function workerConfig(section = {}, ...documents) {
  const classic = { version: "v1alpha1", machine: { type: "worker", ...section }, cluster: {} };
  return [classic, ...documents].map((document) => stringify(document)).join("---\n");
}
