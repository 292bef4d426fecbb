import { createHash } from "node:crypto";

/** The Image Factory's id: the SHA-256 of the schematic as Go writes it, in this order. */
export function schematicIdOf(extensions: readonly string[]): string {
  const lines = [
    "customization:",
    "    systemExtensions:",
    "        officialExtensions:",
    ...extensions.map((name) => `            - ${name}`),
  ];
  const schematic = extensions.length === 0 ? "customization: {}" : lines.join("\n");
  return createHash("sha256").update(`${schematic}\n`).digest("hex");
}
