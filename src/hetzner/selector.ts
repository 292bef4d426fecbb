import type { Labelled } from "./resources.js";

/** The label is present, with one of the values if there are any. `negated` asks the opposite. */
interface Requirement {
  key: string;
  values?: readonly string[];
  negated: boolean;
}

/** All must hold. */
type Selector = readonly Requirement[];

const MAX_LENGTH = 4096;
const NAME = "[a-zA-Z0-9](?:[\\w.-]{0,61}[a-zA-Z0-9])?";
const KEY = `(?:[a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?/)?${NAME}`;
const VALUE = new RegExp(`^(?:${NAME})?$`);
const PRESENCE = new RegExp(`^(!?) ?(${KEY})$`);
const EQUALITY = new RegExp(`^(${KEY}) ?(==|=|!=)(.*)$`);
const MEMBERSHIP = new RegExp(`^(${KEY}) (in|notin) ?\\((.+)\\)$`);
const COMMA_OUTSIDE_BRACKETS = /,(?![^(]*\))/;

/** Reads a Hetzner label selector. An empty one is a problem, since it would match everything. */
export function parseSelector(text: string): { selector: Selector } | { problem: string } {
  if (text.length > MAX_LENGTH) return { problem: `it is longer than ${MAX_LENGTH} characters` };
  const selector: Requirement[] = [];
  for (const term of text.replace(/\s+/g, " ").split(COMMA_OUTSIDE_BRACKETS)) {
    const requirement = parseRequirement(term.trim());
    if (!requirement || requirement.values?.some((value) => !VALUE.test(value))) {
      const forms = "key=value, key!=value, key, !key, key in (a,b) or key notin (a,b)";
      return { problem: `${JSON.stringify(term.trim())} is not one of ${forms}` };
    }
    selector.push(requirement);
  }
  return { selector };
}

function parseRequirement(term: string): Requirement | undefined {
  const [, not, present] = PRESENCE.exec(term) ?? [];
  if (present) return { key: present, negated: not === "!" };
  const [, key, operator, values = ""] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? [];
  if (!key) return undefined;
  const negated = operator === "!=" || operator === "notin";
  return { key, values: values.split(",").map((value) => value.trim()), negated };
}

export function matchesSelector(selector: Selector, labels: Labelled["labels"]): boolean {
  return selector.every(({ key, values, negated }) => {
    const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
    return (value !== undefined && (values?.includes(value) ?? true)) !== negated;
  });
}

/** Text that is no selector matches nothing. */
export function matchesAny(selectors: readonly string[], labels: Labelled["labels"]): boolean {
  const parsed = selectors.map(parseSelector);
  return parsed.some((it) => "selector" in it && matchesSelector(it.selector, labels));
}

/** The labels that a selector asks for. None for text that is no selector. */
export function labelsMatching(text: string): Labelled["labels"] {
  const parsed = parseSelector(text);
  const wanted = "selector" in parsed ? parsed.selector.filter(({ negated }) => !negated) : [];
  return Object.fromEntries(wanted.map(({ key, values }) => [key, values?.[0] ?? ""]));
}
