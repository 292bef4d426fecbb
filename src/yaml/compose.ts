import { Composer, Lexer, Parser, type CST, type Document, type LineCounter } from "yaml";

export const MAX_DEPTH = 64;

export interface YamlLimits {
  documents: number;
  /** In one document, which is all that the parser holds at a time. */
  tokens: number;
  /** Those that aliases stand for, which is what stops an alias bomb. */
  aliasedValues: number;
}

/** The text is past a limit. The message says which. */
export class TooLarge extends Error {}

/**
 * What the library's `parseAllDocuments` does, one document at a time, with limits that hold before
 * it recurses: running out of stack inside it can end the whole process.
 */
export function composeDocuments(
  text: string,
  lineCounter: LineCounter,
  limits: YamlLimits,
): Iterable<Document.Parsed> {
  const composer = new Composer({ schema: "failsafe", uniqueKeys: false });
  return composer.compose(partsOf(text, lineCounter, limits));
}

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
