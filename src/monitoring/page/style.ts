import { html } from "./html.js";

// prettier-ignore
export const STYLE = html`<style>
:root {
  color-scheme: light dark;
  --page: #f4f5f7; --card: #fff; --line: #e1e4e9; --text: #1a202b; --muted: #5a6474;
  --accent: #2f62d9; --good: #13703c; --warn: #8f5400; --bad: #bb2530; --amber: #e39a1b;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1218; --card: #191e27; --line: #2c3340; --text: #e7eaf0; --muted: #9ba5b5;
    --accent: #7aa2ff; --good: #5fd08d; --warn: #f0b64f; --bad: #ff8585; --amber: #f0b64f;
  }
}
* { box-sizing: border-box; margin: 0; min-width: 0; }
body {
  max-width: 68rem; margin: auto; padding: 1.5rem;
  background: var(--page); color: var(--text);
  font: 0.875rem/1.45 system-ui, sans-serif; font-variant-numeric: tabular-nums;
  overflow-wrap: break-word;
}
h1 { font-size: 1.5rem; }
h2 { font-size: 0.75rem; letter-spacing: 0.06em; text-transform: uppercase; color: var(--muted); }
b { font-weight: 600; }
a { color: var(--accent); }
ul { padding: 0; list-style: none; }
small, .muted { color: var(--muted); font-size: 0.8125rem; font-weight: 400; }
header, .spread {
  display: flex; flex-wrap: wrap; gap: 0 1rem; align-items: baseline; justify-content: space-between;
}
main { display: grid; gap: 0.875rem; margin: 1rem 0; }
section, .notice {
  padding: 1rem 1.25rem; border: 1px solid var(--line); border-radius: 0.625rem;
  background: var(--card);
}
section > header { margin-bottom: 0.5rem; }
.notice { border-color: var(--bad); border-left-width: 0.375rem; font-weight: 600; white-space: pre-line; }
.note { margin-top: 0.625rem; }
.columns { display: grid; gap: 0.875rem; grid-template-columns: 1fr 1fr; }
.columns.headlines { grid-template-columns: repeat(auto-fit, minmax(14rem, 1fr)); }
.headline { font-size: 1.875rem; font-weight: 650; line-height: 1.15; }
.meters { display: grid; gap: 0.875rem 2rem; grid-template-columns: repeat(auto-fit, minmax(16rem, 1fr)); }

.plain { --tone: var(--muted); --fill: var(--accent); }
.good { --tone: var(--good); }
.warn { --tone: var(--warn); --fill: var(--amber); }
.bad { --tone: var(--bad); --fill: var(--bad); }
.toned { color: var(--tone); font-size: 0.8125rem; }
.bar { height: 0.5rem; margin: 0.375rem 0; border-radius: 1rem; background: var(--line); }
.bar > div { height: 100%; border-radius: inherit; background: var(--fill); }
.badge {
  padding: 0.0625rem 0.5rem; border-radius: 1rem; font-size: 0.75rem; font-weight: 600;
  white-space: nowrap; color: var(--tone); background: color-mix(in srgb, var(--tone) 12%, transparent);
}

/* Okabe and Ito's colours, which can be told apart with any kind of colour blindness. */
.series-0 { background: #0072b2; } .series-1 { background: #e69f00; } .series-2 { background: #009e73; }
.series-3 { background: #cc79a7; } .series-4 { background: #56b4e9; } .series-5 { background: #8a93a3; }
.legend { display: flex; flex-wrap: wrap; gap: 0 1rem; font-size: 0.8125rem; }
.legend i { display: inline-block; width: 0.625rem; height: 0.625rem; border-radius: 0.125rem; }
.scale { border-bottom: 1px dashed var(--line); }
.chart { display: flex; gap: 1.5rem; }
.chart figure { flex: 1; }
.chart figcaption { margin-top: 1.25rem; text-align: center; }
.days { display: flex; gap: 2px; height: 7.5rem; border-bottom: 1px solid var(--line); }
.days > div { flex: 1; position: relative; display: flex; flex-direction: column-reverse; }
.days > .future { background: linear-gradient(transparent calc(100% - 3px), var(--line) 0); }
.days > div::after {
  content: attr(data-label); position: absolute; top: 100%; left: 50%; translate: -50% 0.125rem;
  color: var(--muted); font-size: 0.75rem; white-space: nowrap;
}

table { width: 100%; border-collapse: collapse; }
th { color: var(--muted); font-size: 0.75rem; font-weight: 400; text-align: left; }
th, td { padding: 0.375rem 0; }
th + th, td + td { padding-left: 1rem; }
td, li + li { border-top: 1px solid var(--line); }
td small { display: block; }
td .bar { min-width: 7rem; }
.figure { text-align: right; white-space: nowrap; }
li { padding: 0.375rem 0; }
.entries li {
  display: grid; gap: 0 0.75rem; grid-template-columns: 3.75rem 10.25rem 1fr; align-items: baseline;
}
.entries .badge { justify-self: start; }

@media (max-width: 50rem) {
  body { padding: 0.875rem; }
  .columns { grid-template-columns: 1fr; }
  .chart .earlier { display: none; }
  .entries li { grid-template-columns: 3.75rem 1fr; }
  .entries li > :last-child { grid-column: 1 / -1; }
  /* Each row becomes a small block, whose figures carry their own headings. */
  table, tbody { display: block; }
  thead { display: none; }
  tr { display: flex; flex-wrap: wrap; padding: 0.5rem 0; border-top: 1px solid var(--line); }
  td, td + td { padding: 0; border: 0; }
  td.text { flex: 1 0 50%; }
  td.text:has(.bar) { flex-basis: 100%; }
  td.figure { flex: 0 0 33.3%; text-align: left; }
  td.figure::before, td:has(.bar)::before { content: attr(data-head); display: block; color: var(--muted); font-size: 0.75rem; }
}
</style>`;
