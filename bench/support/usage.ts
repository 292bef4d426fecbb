// What another process has used so far, as Linux counts it.
import { readFileSync } from "node:fs";

export function peakResidentMiB({ pid }) {
  return Number(/VmHWM:\s*(\d+) kB/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024;
}

/** Of all its threads. The kernel counts in hundredths of a second. */
export function cpuMs({ pid }) {
  const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * 10;
}
