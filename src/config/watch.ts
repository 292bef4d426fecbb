import { createHash } from "node:crypto";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import { orUndefined } from "../units/or-undefined.js";
import { autoscalerFlags } from "./autoscaler-flags.js";
import { readFileStart, type ConfigInput } from "./input.js";
import { loadConfig, type LoadedConfig } from "./load.js";
import type { Config, ConfigSource } from "./model.js";

const UNREADABLE = "unreadable";
const NEWLINE = 0x0a;

type Loaded = LoadedConfig & { contents: Map<string, Buffer> };

/**
 * Loads at once and throws on a fault. Later faults are logged, and the last good config stays.
 * It compares contents each second, since file events miss the symlink that Kubernetes swaps.
 */
export function watchConfig(
  input: ConfigInput,
  scope: Scope,
  onReload?: (result: { ok: boolean; fault?: string }) => void,
): ConfigSource & { reload(): void } {
  const { log } = scope;
  const readFile = input.readFile ?? readFileStart;
  const listeners = new Set<() => void>();
  /** What the last load saw of each file, whether it succeeded or not. */
  const seen = new Map<string, string>();
  /** The files of the config in force, and the fingerprints of all that have been in force. */
  let inForce = new Map<string, Buffer>();
  const everInForce = new Set<string>();
  let lastLook = "";
  let current = accept(load());

  function load(): Loaded {
    seen.clear();
    const contents = new Map<string, Buffer>();
    const loaded = loadConfig({
      ...input,
      readFile(path) {
        seen.set(path, UNREADABLE);
        const bytes = readFile(path);
        seen.set(path, fingerprint(bytes));
        contents.set(path, Buffer.from(bytes));
        return bytes;
      },
    });
    return { ...loaded, contents };
  }

  function accept({ config, warnings, contents }: Loaded): Config {
    for (const warning of warnings) log.warn({}, warning);
    inForce = contents;
    for (const print of seen.values()) everInForce.add(print);
    return config;
  }

  /** What is left of a file that was cut off can be valid, and would still cost working nodes. */
  function refuseCutOff({ contents }: Loaded): void {
    for (const [path, bytes] of contents) {
      const lost = lostFromEnd(inForce.get(path), bytes);
      if (lost.trim() === "" || everInForce.has(fingerprint(bytes))) continue;
      // Taking the last pool out of a config is an everyday edit, but it leaves whole lines.
      const endsMidLine = bytes.at(-1) !== NEWLINE && lost.endsWith("\n");
      if (input.files.includes(path) && !endsMidLine) continue;
      throw new Error(
        `${path} has only lost its end, as if it were cut off; write it again, or end it with a ` +
          "comment if that is meant",
      );
    }
  }

  function reload(): void {
    const before = current;
    try {
      const loaded = load();
      if (loaded.config.cluster !== before.cluster) {
        throw new Error(
          `cluster changed from ${before.cluster} to ${loaded.config.cluster}, which would ` +
            "disown every server; change it back, or restart if that is meant",
        );
      }
      refuseCutOff(loaded);
      current = accept(loaded);
    } catch (error) {
      const fault = messageOf(error);
      log.error({ error: fault }, "the new config is faulty, so the last good one stays");
      onReload?.({ ok: false, fault });
      return;
    }
    log.info({ files: [...seen.keys()] }, "reloaded the config");
    const flags = autoscalerFlags(current);
    const old = autoscalerFlags(before);
    const added = flags.filter((flag) => !old.includes(flag));
    const removed = old.filter((flag) => !flags.includes(flag));
    if (added.length + removed.length > 0) {
      log.warn({ added, removed }, "the cluster-autoscaler needs a restart with its new flags");
    }
    onReload?.({ ok: true });
    for (const listener of listeners) notify(listener);
  }

  function notify(listener: () => void): void {
    try {
      listener();
    } catch (error) {
      log.error({ error: messageOf(error) }, "applying the new config failed");
    }
  }

  function look(path: string): string {
    return orUndefined(() => fingerprint(readFile(path))) ?? UNREADABLE;
  }

  startLoop(scope, {
    name: "watching the config",
    intervalMs: SECOND,
    async pass() {
      const now = [...seen.keys()].map(look).join();
      // Two looks must agree, so that a file which is still being written is not loaded.
      if (now === lastLook && now !== [...seen.values()].join()) reload();
      lastLook = now;
    },
  });

  return {
    get current() {
      return current;
    },
    onChange(listener) {
      listeners.add(listener);
      return () => listeners.delete(listener);
    },
    reload,
  };
}

/** Empty unless `after` is how `before` begins. */
function lostFromEnd(before: Buffer | undefined, after: Buffer): string {
  return before?.subarray(0, after.length).equals(after)
    ? before.toString("utf8", after.length)
    : "";
}

function fingerprint(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
