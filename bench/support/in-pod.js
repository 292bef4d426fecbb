// Loaded before `serve`, to show it a service account where a pod would have one.
import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

const MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const { readFile } = files;

files.readFile = (path, options) =>
  readFile(
    typeof path === "string" ? path.replace(MOUNT, process.env.SERVICE_ACCOUNT) : path,
    options,
  );
syncBuiltinESMExports();
