// Loaded before `serve`, to show it a service account where a pod would have one.
import files from "node:fs";
import { syncBuiltinESMExports } from "node:module";

const MOUNT = "/var/run/secrets/kubernetes.io/serviceaccount";
const { readFileSync } = files;

files.readFileSync = (path, options) =>
  readFileSync(
    typeof path === "string" ? path.replace(MOUNT, process.env.SERVICE_ACCOUNT) : path,
    options,
  );
syncBuiltinESMExports();
