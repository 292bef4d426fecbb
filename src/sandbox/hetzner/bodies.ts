import { z } from "zod";
import { invalidField, Refusal } from "./refusal.js";

// What Hetzner accepts in a request.

const MAX_USER_DATA_BYTES = 32_768;
const WORD = "[a-zA-Z0-9]([\\w.-]{0,61}[a-zA-Z0-9])?";
const LABEL_KEY = new RegExp(`^(?!hetzner\\.cloud/)([a-z0-9.-]{1,253}/)?${WORD}$`);

const id = z.number().int().positive();
const idOrName = z.union([id, z.string()]);
const name = z.string().min(1).max(255);
const hostname = z.string().regex(/^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/i, "must be a hostname");
const labels = z.record(z.string().regex(LABEL_KEY), z.string().regex(new RegExp(`^(${WORD})?$`)));
const userData = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= MAX_USER_DATA_BYTES,
    `Length must be between 0 and ${MAX_USER_DATA_BYTES}.`,
  );

export const newServer = z.object({
  name: hostname,
  server_type: idOrName,
  image: idOrName,
  location: idOrName.default("fsn1"),
  start_after_create: z.boolean().default(true),
  user_data: userData.default(""),
  labels: labels.default({}),
  ssh_keys: z.array(idOrName).default([]),
  networks: z.array(id).max(3).default([]),
  firewalls: z
    .array(z.object({ firewall: id }))
    .max(5)
    .default([]),
  placement_group: id.optional(),
  public_net: z
    .object({ enable_ipv4: z.boolean().default(true), enable_ipv6: z.boolean().default(true) })
    .prefault({}),
});

export const serverUpdate = z.object({ name: hostname.optional(), labels: labels.optional() });
export const rebuild = z.object({ image: idOrName, user_data: userData.optional() });
export const attachment = z.object({ network: id, ip_range: z.string().optional() });
export const rescue = z.object({ ssh_keys: z.array(id).default([]) });
export const newImage = z.object({
  description: z.string().default(""),
  labels: labels.default({}),
});
export const newSshKey = z.object({
  name,
  public_key: z.string().min(1),
  labels: labels.optional(),
});
export const newGroup = z.object({ name, type: z.literal("spread"), labels: labels.optional() });

export function read<T>(schema: z.ZodType<T>, body: unknown): T {
  if (body === undefined) throw new Refusal("json_error");
  const result = schema.safeParse(body);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw invalidField(String(issue?.path[0] ?? "body"), issue?.message ?? "invalid");
}
