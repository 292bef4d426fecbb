import { z } from "zod";
import { configSchema } from "./schema.js";

/** For editors. It is what config.schema.json holds. */
export function jsonSchema(): object {
  const generated = z.toJSONSchema(configSchema, {
    io: "input",
    target: "draft-7",
    override({ jsonSchema: node }) {
      // A list of one may be written without its brackets.
      const { items } = node;
      const ofMappings = typeof items === "object" && "properties" in items;
      if (node.type === "array" && !ofMappings) Object.assign(node, { type: ["array", "string"] });
    },
  });
  return {
    title: "hetzner-autoscaler configuration",
    ...generated,
    patternProperties: { "^(x-|\\$schema$)": {} },
  };
}
