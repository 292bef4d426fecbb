import { html, type Content, type Html } from "./html.js";

export type Tone = "plain" | "good" | "warn" | "bad";

/** From this share on, a bar is amber. */
export const NEARLY_FULL = 0.8;

/** `name` is both its heading and its name for a screen reader. */
export function card(name: string, content: Content, aside?: Content): Html {
  return html`<section aria-label="${name}">
    <header>
      <h2>${name}</h2>
      ${aside}
    </header>
    ${content}
  </section>`;
}

export function badge(text: string, tone: Tone = "plain"): Html {
  return html`<span class="badge ${tone}">${text}</span>`;
}

export function empty(text: string): Html {
  return html`<p class="muted">${text}</p>`;
}

/** A limit can be lowered below what is in use, so the bar stops at full. */
export function bar(name: string, used: number, limit: number, tone: Tone = "plain"): Html {
  const percent = used === 0 ? 0 : Math.min(100, Math.round((100 * used) / limit));
  return html`<div class="bar ${tone}" role="meter" aria-label="${name}" aria-valuenow="${percent}">
    <div style="width: ${percent}%"></div>
  </div>`;
}

/** The columns from `firstFigure` on hold figures, and are set flush right. */
export function table(
  heads: readonly string[],
  rows: readonly Content[][],
  firstFigure = heads.length,
): Html {
  const kind = (column: number): string => (column < firstFigure ? "text" : "figure");
  const head = (text: string, column: number): Html =>
    html`<th scope="col" class="${kind(column)}">${text}</th>`;
  const cell = (content: Content, column: number): Html =>
    html`<td class="${kind(column)}" data-head="${heads[column]}">${content}</td>`;
  const row = (cells: Html[]): Html =>
    html`<tr>
      ${cells}
    </tr>`;
  return html`<table>
    <thead>
      ${row(heads.map(head))}
    </thead>
    <tbody>
      ${rows.map((contents) => row(contents.map(cell)))}
    </tbody>
  </table>`;
}
