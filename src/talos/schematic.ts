import { createHash } from "node:crypto";

/** The schematic as Go writes it, with the extensions in this order. */
export function schematicOf(extensions: readonly string[]): string {
  const lines = [
    "customization:",
    "    systemExtensions:",
    "        officialExtensions:",
    ...extensions.map((name) => `            - ${name}`),
  ];
  return `${extensions.length === 0 ? "customization: {}" : lines.join("\n")}\n`;
}

/** The id that the Image Factory gives it. */
export function schematicIdOf(extensions: readonly string[]): string {
  return createHash("sha256").update(schematicOf(extensions)).digest("hex");
}
