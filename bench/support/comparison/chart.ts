// Bars for the README. The colours are mid-tones, which read on a light page and on a dark one.
const INK = "#767d87";
const OURS = "#e5484d";
const PEER = "#8b949e";

const NAMES_WIDTH = 190;
const PANEL_WIDTH = 280;
const LONGEST_BAR = 200;
const HEAD_HEIGHT = 46;
const ROW_HEIGHT = 24;

interface Panel {
  title: string;
  unit: string;
  /** One for each row. */
  values: number[];
}

/** Panels stand side by side, each with a scale of its own that starts at zero. */
export function chartOf(rows: { name: string; isOurs: boolean }[], panels: Panel[]) {
  const width = NAMES_WIDTH + panels.length * PANEL_WIDTH;
  const height = HEAD_HEIGHT + rows.length * ROW_HEIGHT;
  const topOf = (row) => HEAD_HEIGHT + row * ROW_HEIGHT;
  const names = rows.map(({ name }, row) =>
    text(NAMES_WIDTH - 12, topOf(row) + 13, name, ' text-anchor="end"'),
  );
  const bars = panels.flatMap(({ title, unit, values }, at) => {
    const left = NAMES_WIDTH + at * PANEL_WIDTH;
    return [
      text(left, 15, title, ' font-weight="600"'),
      text(left, 33, unit, ' font-size="12"'),
      ...values.flatMap((value, row) => {
        const length = Math.round((LONGEST_BAR * value) / Math.max(...values));
        const fill = rows[row].isOurs ? OURS : PEER;
        return [
          `<rect x="${left}" y="${topOf(row)}" width="${length}" height="16" rx="2" fill="${fill}"/>`,
          text(left + length + 6, topOf(row) + 13, value.toFixed(2)),
        ];
      }),
    ];
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img" font-family="system-ui, sans-serif" font-size="14" fill="${INK}">`,
    `<title>${panels.map(({ title }) => title).join(". ")}. Shorter is cheaper.</title>`,
    ...names,
    ...bars,
    "</svg>\n",
  ].join("\n");
}

function text(x: number, y: number, words: string, attributes = "") {
  return `<text x="${x}" y="${y}"${attributes}>${words}</text>`;
}
