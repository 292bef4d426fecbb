// The floor: a grpc-js server that reads nothing and answers each path with an empty message.
import { Server, ServerCredentials } from "@grpc/grpc-js";

const EMPTY = Buffer.alloc(0);
const untouched = (bytes) => bytes;
const server = new Server({ "grpc.enable_channelz": 0 });
for (const path of process.argv.slice(2)) {
  server.register(path, (_, respond) => respond(null, EMPTY), untouched, untouched, "unary");
}
server.bindAsync("127.0.0.1:0", ServerCredentials.createInsecure(), (error, port) => {
  if (error) throw error;
  process.stdout.write(`127.0.0.1:${port}`);
});
