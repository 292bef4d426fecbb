import fc from "fast-check";
import protobuf from "protobufjs";
import { connect } from "../../src/autoscaler/grpc/client.js";
import { encodePod } from "../../src/autoscaler/grpc/kubernetes.js";
import { EXPANDER } from "../../src/autoscaler/grpc/protocol.js";
import { requestOf } from "../../src/autoscaler/request.js";
import { Refusal } from "../../src/model/refusal.js";
import { decideScaleUp } from "../../src/scheduling/scale-up.js";
import { parseMoney } from "../../src/units/money.js";
import { GIB } from "../../src/units/quantity.js";

export function resources(cores: number, memoryGib: number) {
  return { millicores: cores * 1000, memoryBytes: memoryGib * GIB, storageBytes: 0 };
}

/** A node group of 8 cores and 16 GiB with room for 4, unless told otherwise. */
export function nodeGroup(
  id: string,
  { cores = 8, memoryGib = 16, hourly = "0.0256", room = 4, site = "hetzner-fsn1", ...rest } = {},
) {
  const { pool = id, serverType = "cx43", location = "fsn1", targetSize = 0 } = rest;
  const capacity = { ...resources(cores, memoryGib), storageBytes: 150 * GIB, pods: 110 };
  return {
    id,
    pool,
    serverType,
    location,
    rank: 0,
    template: {
      labels: {
        "hetzner-autoscaler/pool": pool,
        "node.kubernetes.io/instance-type": serverType,
        "csi.hetzner.cloud/location": location,
        "topology.kubernetes.io/zone": site,
      },
      taints: [{ key: "dedicated", value: "ml", effect: "NoSchedule" }],
      capacity,
      allocatable: { ...capacity, millicores: capacity.millicores - 50 },
    },
    price: { hourly: parseMoney(hourly), monthly: parseMoney(hourly) * 624n },
    flaggedUnavailable: false,
    room: { count: room, limit: "max", reason: "the pool is at its max" },
    minSize: 0,
    maxSize: targetSize + room,
    targetSize,
    scaleDown: {},
    starting: false,
    ...rest,
  };
}

/** A Provider over plain lists. It records the changes that it was asked for. */
export class ListProvider {
  asked = [];
  chain = ["LeastNodes", "LeastWaste"];
  sites = new Map();
  members = new Map();

  constructor(public list = [nodeGroup("a")]) {}

  refresh() {
    this.asked.push(["refresh"]);
  }
  groups() {
    return this.list;
  }
  group(id) {
    return this.list.find((group) => group.id === id);
  }
  groupOf({ providerID }) {
    return this.list.find(({ id }) => this.instances(id).some((one) => one.id === providerID));
  }
  instances(id) {
    return this.members.get(id) ?? [];
  }
  increaseSize(id, delta) {
    const group = this.group(id);
    if (!group) throw new Refusal("unknown-group", `no group ${id}`);
    if (delta > group.room.count) throw new Refusal("no-room", group.room.reason);
    this.asked.push(["increaseSize", id, delta]);
  }
  decreaseTargetSize(id, delta) {
    this.asked.push(["decreaseTargetSize", id, delta]);
  }
  deleteNodes(id, nodes) {
    this.asked.push(["deleteNodes", id, nodes]);
  }
  *bestOption(options) {
    const expander = { chain: this.chain, nodesBySite: this.sites, random: Math.random };
    const groups = new Map(this.list.map((group) => [group.id, group]));
    const request = yield* requestOf(options, { groups, expander, allowances: [] });
    const scaleUp = yield* decideScaleUp(request);
    return scaleUp && { id: scaleUp.group.id, ...scaleUp };
  }
}

/** Collects what is logged, as `{ level, message, ...fields }`. */
export function recordingLog() {
  const lines = [];
  const at = (level) => (fields, message) => void lines.push({ level, message, ...fields });
  return { lines, debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

export const PROVIDER_PATH = "/clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/";

/** Sends and receives plain bytes, so that tests of the wire do not lean on our .proto files. */
export function connectRaw(address: string, ca?: string) {
  const { call, close } = connect(address, ca ? { ca } : undefined, Infinity);
  const untouched = {
    requestSerialize: (bytes) => Buffer.from(bytes),
    responseDeserialize: (bytes) => bytes,
  };
  return {
    call: (path: string, request: Uint8Array = Buffer.alloc(0)): Promise<Buffer> =>
      call({ path, ...untouched }, request),
    close,
  };
}

/** Encodes fields by number. A number is a varint, and an array repeats the field. */
export function wire(fields: object): Buffer {
  const writer = protobuf.Writer.create();
  for (const [number, values] of Object.entries(fields)) {
    for (const value of [values].flat()) {
      const tag = Number(number) << 3;
      if (typeof value === "number") writer.uint32(tag).int64(value);
      else if (typeof value === "string") writer.uint32(tag | 2).string(value);
      else writer.uint32(tag | 2).bytes(Buffer.isBuffer(value) ? value : wire(value));
    }
  }
  return Buffer.from(writer.finish());
}

/** The values of one field: numbers for varints and doubles, bytes for the rest. */
export function fieldsOf(message: Buffer, number: number) {
  const reader = protobuf.Reader.create(message);
  const values = [];
  while (reader.pos < reader.len) {
    const tag = reader.uint32();
    const read = { 0: () => Number(reader.int64()), 1: () => reader.double() }[tag & 7];
    const value = read ? read() : reader.bytes();
    if (tag >>> 3 === number) values.push(value);
  }
  return values;
}

/** Follows field numbers down through embedded messages. */
export function fieldAt(message: Buffer, ...path: number[]) {
  return path.reduce((bytes, number) => bytes && fieldsOf(bytes, number)[0], message);
}

/** The entries of a map of Kubernetes quantities, for `wire`. */
export function quantities(amounts: object) {
  return Object.entries(amounts).map(([name, text]) => ({ 1: name, 2: { 1: text } }));
}

/** A Kubernetes container, for `wire`. */
export function container(requests: object, restartPolicy = []) {
  return { 1: "main", 8: { 2: quantities(requests) }, 24: restartPolicy };
}

/** Noise, messages of any shape, and such messages cut short. */
export function anyMessage() {
  const { fields } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 4 },
      fc.oneof(fc.maxSafeInteger(), fc.integer({ min: -3, max: 5 })),
      fc.oneof(fc.string(), fc.constantFrom("a", "b", "cpu", "1e99", "__proto__")),
      tie("fields"),
    ),
    fields: fc.dictionary(fc.constantFrom("1", "2", "3", "4", "5", "6", "8"), tie("value"), {
      maxKeys: 4,
    }),
  }));
  const whole = fields.map(wire);
  const cut = fc.tuple(whole, fc.nat(40)).map(([bytes, length]) => bytes.subarray(0, length));
  return fc.oneof(fc.uint8Array({ maxLength: 64 }), whole, cut);
}

/** `bestOptions` gives the ids of the groups that the expander keeps. A pod is given by its requests. */
export function connectExpander(address: string, credentials) {
  const { call, close } = connect(address, credentials);
  return {
    async bestOptions(options) {
      const reply = await call(EXPANDER.methods.BestOptions, {
        options: options.map(({ id, nodeCount, pods }) => ({
          nodeGroupId: id,
          nodeCount,
          podBytes: pods.map(encodePod),
        })),
      });
      return reply.options.map(({ nodeGroupId }) => nodeGroupId);
    },
    close,
  };
}
