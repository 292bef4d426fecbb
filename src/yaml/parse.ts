import {
  Composer,
  isAlias,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Lexer,
  LineCounter,
  Parser,
  type Alias,
  type CST,
  type Document,
  type ErrorCode,
  type Node,
  type YAMLError,
  type YAMLMap,
} from "yaml";
import { childKey, type Findings, type Origin } from "./findings.js";
import { isNull, nullAt, type Mapping, type Tree } from "./tree.js";

export interface YamlLimits {
  documents: number;
  /** In one document, which is all that the parser holds at a time. */
  tokens: number;
  /** Those that aliases stand for, which is what stops an alias bomb. */
  aliasedValues: number;
}

/** The text is past a limit. The message says which. */
class TooLarge extends Error {}

const LIMITS: YamlLimits = { documents: 500, tokens: 300_000, aliasedValues: 100_000 };
const MAX_ALIASED_CHARACTERS = 8 * 1024 * 1024;
const MAX_DEPTH = 64;
const MAX_SYNTAX_FAULTS = 10;

const TAB_ADVICE = "YAML does not allow tabs as indentation; use spaces";

/** Slips that are hard to see, and that the parser blames on some other line. */
const HIDDEN_SLIPS = [
  [/^\t+[^\s#]/m, TAB_ADVICE],
  [/^```/m, "this line is a Markdown fence; remove it"],
  [/(?<=^ {0,99}|:)\u00a0/m, "this is a no-break space; type a plain one"],
] as const;

/** The parser's own messages can quote the file, and a machine config is full of secrets. */
const SYNTAX_ADVICE: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: TAB_ADVICE,
  BAD_INDENT: "this line is indented wrongly, or a bracket above it is not closed",
  BAD_DQ_ESCAPE: "a backslash in double quotes starts an escape; use single quotes",
  BAD_SCALAR_START: "a value that starts with this character needs quotes",
  BLOCK_AS_IMPLICIT_KEY: 'check the indentation here, and quote a value that holds ": "',
  MULTILINE_IMPLICIT_KEY: "a key needs a colon and a space after it; check the indentation too",
  MISSING_CHAR: "a colon, space, comma, dash or closing quote is missing",
};

/** The documents that are not empty. Undefined, with a fault, for text that cannot be read. */
export function parseYaml(text: string, file: string, findings: Findings): Tree[] | undefined {
  const trees: Tree[] = [];
  return streamYaml({ text, file, limits: LIMITS }, findings, (tree) => trees.push(tree))
    ? trees
    : undefined;
}

/** For text too large to hold as trees. False, with a fault, if not all of it can be read. */
export function streamYaml(
  { text, file, limits }: { text: string; file: string; limits: YamlLimits },
  findings: Findings,
  onDocument: (tree: Tree) => void,
): boolean {
  const lineCounter = new LineCounter();
  const originAt = (offset: number, key: string): Origin => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col, key };
  };
  const builder = new TreeBuilder(originAt, findings, limits);
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false });
  const errors: YAMLError[] = [];
  try {
    for (const document of composer.compose(partsOf(text, lineCounter, limits))) {
      if (errors.push(...document.errors.slice(0, MAX_SYNTAX_FAULTS)) >= MAX_SYNTAX_FAULTS) break;
      const tree = errors.length === 0 && builder.build(document);
      if (tree && !isNull(tree)) onDocument(tree);
    }
  } catch (error) {
    if (!(error instanceof TooLarge)) throw error;
    findings.fault({ file, key: "" }, error.message);
    return false;
  }
  if (errors.length === 0) return true;
  for (const [offset, advice] of explain(errors, text)) {
    findings.fault(originAt(offset, ""), `not valid YAML: ${advice}`);
  }
  return false;
}

function explain(errors: readonly YAMLError[], text: string): [offset: number, advice: string][] {
  const isJson = /^\s*[[{]/.test(text);
  for (const [pattern, advice] of HIDDEN_SLIPS) {
    // JSON may be indented with tabs.
    if (isJson && advice === TAB_ADVICE) continue;
    const offset = text.search(pattern);
    if (offset >= 0) return [[offset, advice]];
  }
  return errors
    .slice(0, MAX_SYNTAX_FAULTS)
    .map(({ pos, code }) => [
      pos[0],
      SYNTAX_ADVICE[code] ?? "check the indentation, quotes and brackets here",
    ]);
}

class TreeBuilder {
  readonly #targets = new Map<Alias, Node | undefined>();
  readonly #anchors = new Map<string, Node>();
  readonly #aliased = { depth: 0, values: 0, characters: 0 };

  constructor(
    private readonly originAt: (offset: number, key: string) => Origin,
    private readonly findings: Findings,
    private readonly limits: YamlLimits,
  ) {}

  build(document: Document): Tree {
    this.#targets.clear();
    this.#anchors.clear();
    return this.#tree(document.contents, this.#origin(document.contents, ""), 0);
  }

  #origin(node: unknown, key: string): Origin {
    return this.originAt(isNode(node) ? (node.range?.[0] ?? 0) : 0, key);
  }

  #tree(node: unknown, at: Origin, depth: number): Tree {
    this.#checkSize(node, depth);
    // Outside of aliases, this walk goes in the order of the text.
    if (this.#aliased.depth === 0 && isNode(node)) {
      if (isAlias(node)) this.#targets.set(node, this.#anchors.get(node.source));
      else if (node.anchor) this.#anchors.set(node.anchor, node);
    }
    if (isAlias(node)) {
      const target = this.#targets.get(node);
      if (!target)
        this.findings.fault(at, "no anchor above matches; quote a value that starts with *");
      this.#aliased.depth++;
      const tree = this.#tree(target, at, depth + 1);
      this.#aliased.depth--;
      return tree;
    }
    if (isMap(node)) return this.#mapping(node, at, depth);
    if (isSeq(node)) {
      const items = node.items.map((item, index) =>
        this.#tree(item, this.#origin(item, childKey(at.key, index)), depth + 1),
      );
      return { kind: "list", items, at };
    }
    if (!isScalar(node)) return nullAt(at);
    const isString = node.tag === "!" || node.tag === "tag:yaml.org,2002:str";
    const plain = node.type === "PLAIN" && !isString;
    return {
      kind: "scalar",
      text: node.source ?? "",
      plain,
      at,
      ...(!isString && { tag: node.tag }),
    };
  }

  #checkSize(node: unknown, depth: number): void {
    const aliased = this.#aliased;
    if (aliased.depth > 0) {
      aliased.values++;
      aliased.characters += isScalar(node) ? (node.source?.length ?? 0) : 0;
    }
    const { values, characters } = aliased;
    if (
      values > this.limits.aliasedValues ||
      characters > MAX_ALIASED_CHARACTERS ||
      depth > MAX_DEPTH
    ) {
      throw new TooLarge("is too large once its aliases are expanded; look for aliases of aliases");
    }
  }

  #mapping(node: YAMLMap, at: Origin, depth: number): Mapping {
    const entries = new Map<string, Tree>();
    const merged: Tree[] = [];
    for (const pair of node.items) {
      const key = this.#tree(pair.key, at, depth + 1);
      if (key.kind !== "scalar") {
        const message = "a key must be text; is this a {{ placeholder }} that was not filled in?";
        this.findings.fault(this.#origin(pair.key, at.key), message);
      } else if (key.plain && key.text === "<<") {
        const value = this.#tree(pair.value, this.#origin(pair.key, at.key), depth + 1);
        merged.push(...(value.kind === "list" ? value.items : [value]));
      } else {
        const origin = this.#origin(pair.key, childKey(at.key, key.text));
        const first = entries.get(key.text);
        if (first) this.findings.fault(origin, `already set on line ${first.at.line}; keep one`);
        entries.set(key.text, this.#tree(pair.value, origin, depth + 1));
      }
    }
    for (const source of merged) this.#merge(source, entries);
    return { kind: "mapping", entries, at };
  }

  #merge(source: Tree, entries: Map<string, Tree>): void {
    if (source.kind !== "mapping") return this.findings.fault(source.at, "<< takes mappings only");
    for (const [key, value] of source.entries) if (!entries.has(key)) entries.set(key, value);
  }
}

/**
 * The first half of the library's `parseAllDocuments`, one document at a time, with limits that hold
 * before it recurses: running out of stack inside it can end the whole process.
 */
function* partsOf(text: string, lineCounter: LineCounter, limits: YamlLimits): Iterable<CST.Token> {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  let tokens = 0;
  let documents = 0;
  function counted(part: CST.Token): CST.Token {
    if (part.type !== "document") return part;
    tokens = 0;
    if (++documents <= limits.documents) return part;
    throw new TooLarge(`has over ${limits.documents} documents; join some of them`);
  }
  for (const token of new Lexer().lex(text)) {
    for (const part of parser.next(token)) yield counted(part);
    if (++tokens > limits.tokens) {
      throw new TooLarge(
        `has over ${limits.tokens} YAML tokens in one document; shorten or split it`,
      );
    }
    if (parser.stack.length > MAX_DEPTH) {
      throw new TooLarge(`is nested over ${MAX_DEPTH} levels deep; look for an open bracket`);
    }
  }
  for (const part of parser.end()) yield counted(part);
}
