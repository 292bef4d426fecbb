export { nodeOfServer } from "../model/node-match.js";
