import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { connect } from "../../src/autoscaler/grpc/client.js";
import { STOCK_OPTIONS, writeOptions } from "../../src/autoscaler/grpc/options.js";
import { CLOUD_PROVIDER } from "../../src/autoscaler/grpc/protocol.js";
import { startProcess } from "../../test/support/processes.js";

const { methods } = CLOUD_PROVIDER;
const untouched = (bytes) => bytes;

/** Encodes the request once and leaves the reply as bytes, so that the client costs little. */
export function prepared({ path, requestSerialize }, message) {
  const bytes = requestSerialize(message);
  return ({ call }) =>
    call({ path, requestSerialize: untouched, responseDeserialize: untouched }, bytes);
}

/** The calls of one CA loop, one after another. It resolves to the number of nodes with a group. */
export function loopOver({ nodes, document: { pools } }, address: string) {
  const connection = connect(address, undefined);
  onTestFinished(() => connection.close());
  const defaults = writeOptions(STOCK_OPTIONS);
  const forGroups = [
    prepared(methods.Refresh, {}),
    prepared(methods.NodeGroups, {}),
    ...pools.flatMap(({ name: id }) => [
      prepared(methods.NodeGroupNodes, { id }),
      prepared(methods.NodeGroupTemplateNodeInfo, { id }),
      prepared(methods.NodeGroupTargetSize, { id }),
      prepared(methods.NodeGroupGetOptions, { id, defaults }),
    ]),
  ];
  const forNodes = nodes.map((node) => prepared(methods.NodeGroupForNode, { node }));
  return async () => {
    let placed = 0;
    for (const send of forGroups) await send(connection);
    for (const send of forNodes) if ((await send(connection)).includes("pool-")) placed++;
    return placed;
  };
}

/** The floor for every timing of a call. */
export async function startIdleServer() {
  const script = fileURLToPath(new URL("idle-server.js", import.meta.url));
  const paths = Object.values(CLOUD_PROVIDER.methods).map(({ path }) => path);
  const { child, output } = startProcess(process.execPath, [script, ...paths]);
  await expect.poll(() => output.stdout).toBeTruthy();
  return { child, address: output.stdout };
}
