import type { Config } from "./model.js";

/**
 * Warnings about what a config leaves at its default. Only `validate`, `doctor` and the start of
 * `serve` give them, since they would otherwise come with every command and every reload.
 */
export function adviceOn({ pools }: Config): string[] {
  const keyless = pools.filter(({ hetzner }) => hetzner.sshKeys.length === 0);
  if (keyless.length === 0) return [];
  const which =
    keyless.length === pools.length ? "" : ` of ${keyless.map(({ name }) => name).join(", ")}`;
  return [
    `Hetzner mails a root password for each server${which}, since it has no SSH key; name any ` +
      "key of the project in hetzner.sshKeys",
  ];
}
