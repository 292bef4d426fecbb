import { Composer, Lexer, Parser, type CST, type Document, type LineCounter } from "yaml";

export const MAX_DEPTH = 64;
const MAX_TOKENS = 300_000;
const MAX_DOCUMENTS = 500;

/** The text is past a limit. The message says which. */
export class TooLarge extends Error {}

/**
 * What the library's `parseAllDocuments` does, with limits that hold before it recurses: running
 * out of stack inside it can end the whole process.
 */
export function composeDocuments(text: string, lineCounter: LineCounter): Document.Parsed[] {
  const parser = new Parser(lineCounter.addNewLine);
  lineCounter.addNewLine(0);
  const parts: CST.Token[] = [];
  let tokens = 0;
  for (const token of new Lexer().lex(text)) {
    parts.push(...parser.next(token));
    if (++tokens > MAX_TOKENS) throw new TooLarge(`has over ${MAX_TOKENS} YAML tokens; shorten it`);
    if (parser.stack.length > MAX_DEPTH) {
      throw new TooLarge(`is nested over ${MAX_DEPTH} levels deep; look for an open bracket`);
    }
  }
  parts.push(...parser.end());
  if (parts.filter(({ type }) => type === "document").length > MAX_DOCUMENTS) {
    throw new TooLarge(`has over ${MAX_DOCUMENTS} documents; join some of them`);
  }
  return [...new Composer({ schema: "failsafe", uniqueKeys: false }).compose(parts)];
}
