import type { Server } from "../hetzner/resources.js";
import { serverIdOf } from "../model/ids.js";
import type { Node } from "../model/node.js";

/** As in the ledger: a Hetzner id settles it, and under any other providerID the name does. */
export function nodeOfServer(server: Server, nodes: readonly Node[]): Node | undefined {
  const matches = nodes.filter(({ name, providerID }) => {
    const id = serverIdOf(providerID);
    return id === undefined ? name === server.name : id === server.id;
  });
  return matches.find(({ ready }) => ready) ?? matches[0];
}
