import { createHash } from "node:crypto";
import { messageOf } from "../runtime/log.js";
import { startLoop, type Scope } from "../runtime/loop.js";
import { SECOND } from "../units/duration.js";
import { autoscalerFlags } from "./autoscaler-flags.js";
import { readFileStart, type ConfigInput } from "./input.js";
import { loadConfig, type LoadedConfig } from "./load.js";
import type { Config, ConfigSource } from "./model.js";

const UNREADABLE = "unreadable";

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
  let lastLook = "";
  let current = accept(load());

  function load(): LoadedConfig {
    seen.clear();
    return loadConfig({
      ...input,
      readFile(path) {
        seen.set(path, UNREADABLE);
        const bytes = readFile(path);
        seen.set(path, fingerprint(bytes));
        return bytes;
      },
    });
  }

  function accept({ config, warnings }: LoadedConfig): Config {
    for (const warning of warnings) log.warn({}, warning);
    return config;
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
    try {
      return fingerprint(readFile(path));
    } catch {
      return UNREADABLE;
    }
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

function fingerprint(bytes: Uint8Array): string {
  return createHash("sha256").update(bytes).digest("hex");
}
