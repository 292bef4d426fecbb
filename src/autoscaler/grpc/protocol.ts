// The services of proto/. `npm run generate` writes their types.
import { loadSync, type Deserialize } from "@grpc/proto-loader";
import type { ProtoGrpcType as Expander } from "../../../proto/generated/expander.js";
import type { ProtoGrpcType as ExternalGrpc } from "../../../proto/generated/externalgrpc.js";
import type { ProtoGrpcType as Health } from "../../../proto/generated/health.js";
import type { ProtoGrpcType as Kubernetes } from "../../../proto/generated/kubernetes.js";
import { Refusal } from "../../model/refusal.js";
import { packagePath } from "../../runtime/files.js";
import { messageOf } from "../../runtime/log.js";

type Provider = ExternalGrpc["clusterautoscaler"]["cloudprovider"]["v1"]["externalgrpc"];
type Messages = Omit<Provider, "CloudProvider"> &
  Kubernetes["kubernetes"] &
  Omit<Expander["grpcplugin"], "Expander">;

/** A message as it is sent, where any field may be left out. */
export type Sent<Name extends keyof Messages> = Parameters<Messages[Name]["serialize"]>[0];
/** A message as it is received: an absent field has its zero value, or is null. */
export type Received<Name extends keyof Messages> = ReturnType<Messages[Name]["deserialize"]>;

/** A service's methods by name, without the index signature that would let any name pass. */
export type Methods<Service> = {
  [Name in keyof Service as string extends Name ? never : Name]: Service[Name];
};

const definitions = loadSync(
  ["externalgrpc", "expander", "health", "kubernetes"].map((name) =>
    packagePath(`proto/${name}.proto`),
  ),
  { longs: Number, enums: String, defaults: true },
);

const EXTERNAL_GRPC = "clusterautoscaler.cloudprovider.v1.externalgrpc";

export const CLOUD_PROVIDER = service<Provider["CloudProvider"]>(`${EXTERNAL_GRPC}.CloudProvider`);
export const EXPANDER = service<Expander["grpcplugin"]["Expander"]>("grpcplugin.Expander");
export const HEALTH = service<Health["grpc"]["health"]["v1"]["Health"]>("grpc.health.v1.Health");
export const OPTION = definitions["grpcplugin.Option"] as Messages["Option"];
export const UNREAD_OPTIONS = definitions["grpcplugin.UnreadOptions"] as Messages["UnreadOptions"];
export const NODE_IDENTITY = definitions[
  `${EXTERNAL_GRPC}.NodeIdentityRequest`
] as Messages["NodeIdentityRequest"];
export const NODE = definitions["kubernetes.Node"] as Messages["Node"];
export const POD = definitions["kubernetes.Pod"] as Messages["Pod"];
export const POD_IDENTITY = definitions["kubernetes.PodIdentity"] as Messages["PodIdentity"];

function service<Client extends { service: object }>(name: string) {
  return { name, methods: definitions[name] as Methods<Client["service"]> };
}

/** Throws a Refusal for bytes that are no such message. */
export function decode<T>(deserialize: Deserialize<T>, bytes: Uint8Array): T {
  // From a Buffer, protobufjs 7 reads a cut-off string as a shorter one, which could name another
  // group. From a plain Uint8Array it refuses it.
  const plain = new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
  try {
    return deserialize(plain as Buffer);
  } catch (error) {
    throw new Refusal("invalid", `malformed message: ${messageOf(error)}`);
  }
}
