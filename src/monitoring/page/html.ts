/** Markup that is safe to send. Every plain string that meets it is escaped. */
export class Html {
  constructor(readonly text: string) {}
}

/** False and undefined stand for nothing, so that `&&` can leave a part out. */
export type Content = Html | string | number | false | undefined | readonly Content[];

export function html(markup: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(String.raw({ raw: markup }, ...values.map(textOf)));
}

function textOf(content: Content): string {
  if (content === undefined || content === false) return "";
  if (content instanceof Html) return content.text;
  if (typeof content === "object") return content.map(textOf).join("");
  return String(content).replaceAll(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
