import { isIPv4 } from "node:net";
import { Cron } from "croner";
import { z } from "zod";
import { isLabelKey, isLabelValue } from "../talos/labels.js";
import { isImageReference } from "../talos/snapshots.js";
import { DAY, formatDuration, HOUR, parseDuration } from "../units/duration.js";
import { parseMoney } from "../units/money.js";
import { orUndefined } from "../units/or-undefined.js";
import { formatBytes, GIB, MIB, parseBytes, parseMillicores } from "../units/quantity.js";
import { parseVersion } from "../units/version.js";
import { closest, fold } from "./suggest.js";

export type Value<T> = z.ZodType<T, string>;

const NUMERIC = { type: ["number", "string"] };
const DNS_LABEL = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?$/;
/** Shorter than a Hetzner token, which must not be echoed if it is pasted in the wrong place. */
const MAX_SHOWN = 50;
/** Node's timers overflow after 24 days. */
const MAX_TIMEOUT_MS = 7 * DAY;

/** Every value arrives as text, so `4` and `"4"` are the same. `json` is its type for editors. */
export function value<T>(
  expected: string | ((text: string) => string),
  parse: (text: string) => T | undefined,
  json: Record<string, unknown> = {},
): Value<T> {
  const schema = z.string().transform((typed, context) => {
    const text = typed.trim();
    const parsed = parse(text);
    if (parsed !== undefined) return parsed;
    const shown = text.length <= MAX_SHOWN ? JSON.stringify(text) : "this";
    const advice = typeof expected === "string" ? expected : expected(text);
    context.addIssue({ code: "custom", message: `${shown} is not ${advice}` });
    return z.NEVER;
  });
  return schema.meta(json);
}

export function matching(expected: string, pattern: RegExp): Value<string> {
  return value(expected, (text) => (pattern.test(text) ? text : undefined));
}

/** `instead` says what to do about a name that other programs take. */
export function oneOf<const T extends string>(
  names: readonly T[],
  instead: Record<string, string> = {},
): Value<T> {
  return value(
    (text) => {
      const [, advice] = Object.entries(instead).find(([name]) => fold(name) === fold(text)) ?? [];
      if (advice) return `one of ${names.join(", ")}; ${advice}`;
      const guess = closest(text, names);
      return `one of ${names.join(", ")}${guess ? `; did you mean ${guess}?` : ""}`;
    },
    (text) => names.find((name) => fold(name) === fold(text)),
    // Editors offer the names, and still accept their other spellings.
    { anyOf: [{ enum: names }, { type: "string" }] },
  );
}

export function dnsLabel(maxLength: number): Value<string> {
  const valid = (text: string): boolean => text.length <= maxLength && DNS_LABEL.test(text);
  return value(
    (text) => {
      const guess = text.toLowerCase().replace(/[^a-z0-9]+/g, "-");
      return (
        `a name of at most ${maxLength} letters from a to z, digits and inner hyphens` +
        (valid(guess) ? `; try ${guess}` : "")
      );
    },
    (text) => (valid(text.toLowerCase()) ? text.toLowerCase() : undefined),
    { pattern: DNS_LABEL.source, maxLength },
  );
}

/** `1.000` is refused, since it is one in some countries and a thousand in others. */
function parseCount(text: string): number | undefined {
  return /^\+?\d{1,9}(\.00?)?$/.test(text) ? Number(text) : undefined;
}

export const count = value("a whole number of 0 or more", parseCount, NUMERIC);

export const positiveCount = value(
  "a whole number above 0; leave the key out to set none",
  (text) => parseCount(text) || undefined,
  NUMERIC,
);

export const countOrPercent = value(
  "a whole number above 0, or a percentage from 1% to 100%",
  (text) => {
    const amount = parseCount(text.replace(/ ?%$/, ""));
    if (!amount) return undefined;
    if (!text.endsWith("%")) return { count: amount };
    return amount <= 100 ? { percent: amount } : undefined;
  },
  NUMERIC,
);

export const share = value(
  "a number from 0 to 1, such as 0.5",
  (text) => {
    if (!/^(\d{1,3}(\.\d*)?|\.\d+) ?%?$/.test(text)) return undefined;
    // Dividing would make 33.3% 0.33299999999999996.
    const amount = Number(text.replace(/ ?%$/, "e-2"));
    return amount <= 1 ? amount : undefined;
  },
  NUMERIC,
);

export const toggle = value(
  "true or false",
  (text) => {
    if (/^(true|t|yes|y|on|enabled|1)$/i.test(text)) return true;
    return /^(false|f|no|n|off|disabled|0)$/i.test(text) ? false : undefined;
  },
  { type: ["boolean", "string"] },
);

export function duration(leastMs: number, mostMs = MAX_TIMEOUT_MS): Value<number> {
  const range = `from ${formatDuration(leastMs)} to ${formatDuration(mostMs)}`;
  return value(`a duration ${range}; write it with units, as in 10m or 1h30m`, (text) => {
    const durationMs = parseDuration(text);
    const fits = durationMs !== undefined && durationMs >= leastMs && durationMs <= mostMs;
    return fits ? durationMs : undefined;
  });
}

export const money = value(
  "an amount above 0 such as 1500 or 149.50, with no currency or thousands separator",
  (text) => (/^[1-9]\d{0,2}\.\d{3}$/.test(text) ? undefined : parseMoney(text) || undefined),
  NUMERIC,
);

/** The floor catches `128` and `128m`, which Kubernetes would read as bytes and as millibytes. */
function size(leastBytes: number, mostBytes = Number.MAX_SAFE_INTEGER): Value<number> {
  const upTo = mostBytes < Number.MAX_SAFE_INTEGER ? `to ${formatBytes(mostBytes)}` : "or more";
  return value(
    (text) =>
      `a size of ${formatBytes(leastBytes)} ${upTo}; write it with its unit, as in ` +
      `${/^[1-9]\d{0,2}$/.test(text) ? text : 128}Gi`,
    (text) => {
      const spelt = text.replace(
        / ?([kmgt])(i?)b?$/i,
        (_, unit: string, binary: string) =>
          (/k/i.test(unit) && !binary ? "k" : unit.toUpperCase()) + binary.toLowerCase(),
      );
      const bytes = /\dm$/.test(text) ? 0 : (parseBytes(spelt) ?? 0);
      return bytes >= leastBytes && bytes <= mostBytes ? bytes : undefined;
    },
    NUMERIC,
  );
}

export const fleetSize = size(GIB);

// Several times Hetzner's largest server, so that only a wrong unit is caught.
export const nodeMemory = size(128 * MIB, 1024 * GIB);
export const podMemory = size(MIB, 1024 * GIB);
export const nodeStorage = size(128 * MIB, 8192 * GIB);
const MAX_CORES = 192;

export const millicores = value(
  (text) =>
    /^[1-9]\d{2,4}$/.test(text)
      ? `an amount of CPU that a server has; did you mean ${text}m?`
      : `an amount of CPU up to ${MAX_CORES}, such as 4 or 3900m`,
  (text) => {
    const amount = /^[\d.]{1,10}m?$/.test(text) ? parseMillicores(text) : undefined;
    return amount && amount <= MAX_CORES * 1000 ? amount : undefined;
  },
  NUMERIC,
);

export const resourceAmount = value(
  "a whole number or a size, such as 2 or 1Gi",
  (text) =>
    /^\d{1,15}([kMGT]|[KMGT]i)?$|^[\d.]{1,10}[MGT]i$/.test(text) ? parseBytes(text) : undefined,
  NUMERIC,
);

export const version = value("a full version such as v1.34.3", parseVersion);

export function lowerCase(expected: string, pattern: RegExp): Value<string> {
  return value(expected, (text) =>
    pattern.test(text.toLowerCase()) ? text.toLowerCase() : undefined,
  );
}

export const nameOrId = value(
  "a name or an id",
  (text) => (/^[^\p{Cc}]{1,255}$/u.test(text) ? text : undefined),
  NUMERIC,
);

export const imageReference = value(
  "an image id, an image name or a label selector such as os=talos or os in (talos,other)",
  (text) => (isImageReference(text) ? text : undefined),
  NUMERIC,
);

export const ipRange = value("an IPv4 range such as 10.0.2.0/24", (text) => {
  const [, address = "", bits] = /^(.*)\/(\d\d?)$/.exec(text) ?? [];
  return isIPv4(address) && Number(bits) <= 32 ? text : undefined;
});

export const labelKey = value(
  "a label key: up to 63 letters, digits and inner - _ . after an optional domain and slash",
  (text) => (isLabelKey(text) ? text : undefined),
);

export const labelValue = value(
  "a label value: up to 63 letters, digits and inner - _ .",
  (text) => (isLabelValue(text) ? text : undefined),
  { type: ["string", "number", "boolean", "null"] },
);

export const schedule = value('a cron schedule that comes round, such as "0 2 * * *"', (text) =>
  cronRunsOf(text, 1).length > 0 ? text : undefined,
);

/** Every opening of a month is worked out in advance, so they must be few. */
export const hourlySchedule = value(
  'a cron schedule that comes round at most once an hour, such as "0 8 * * 1-5"',
  (text) => {
    const runs = cronRunsOf(text, 3).map((run) => run.getTime());
    const sparse = runs.every((at, index) => at - (runs[index - 1] ?? -HOUR) >= HOUR);
    return runs.length > 0 && sparse ? text : undefined;
  },
);

function cronRunsOf(text: string, count: number): Date[] {
  // Croner would take text with a colon for a single date.
  if (!/^[^:]{1,200}$/.test(text)) return [];
  return orUndefined(() => new Cron(text, { utcOffset: 0 }).nextRuns(count, new Date(0))) ?? [];
}

export const timeZone = value("a time zone such as Europe/Berlin or UTC", (text) => {
  // The first DateTimeFormat takes 25 ms to make, which a name in its usual spelling is spared.
  if (Intl.supportedValuesOf("timeZone").includes(text)) return text;
  return orUndefined(
    () => new Intl.DateTimeFormat("en", { timeZone: text }).resolvedOptions().timeZone,
  );
});
