import { monthStart } from "../../cost/billing.js";
import { dayOf, monthOf } from "../../cost/spend.js";
import { DAY } from "../../units/duration.js";
import type { LeaderStatus, PeriodStatus } from "../status.js";
import { cents, monthName } from "../wording.js";
import { html, type Html } from "./html.js";
import { card, empty } from "./parts.js";

/** More colours than this cannot be told apart, so the other pools share the last. */
const COLOURS = 6;
const LABELLED_DAYS = new Set([1, 8, 15, 22, 29]);

interface Series {
  name: string;
  pools: ReadonlySet<string>;
}

/** A stacked column for each day of this month, and of the last one beside it. */
export function spendByDay(status: LeaderStatus): Html {
  const { spend, currency } = status;
  const name = "Spend by day";
  if (spend.days.length === 0) return card(name, empty("No server has been billed yet."));
  const series = seriesOf(spend.days);
  const highest = Math.max(...spend.days.map(({ spent }) => Number(spent)));
  const days = new Map(spend.days.map((day) => [day.period, day]));
  const today = status.at.slice(0, 10);

  function column(time: number): Html {
    const date = dayOf(time);
    const day = days.get(date);
    const parts = series.map((it) => ({ name: it.name, cost: costOf(day, it) }));
    const shares = parts.map(
      ({ cost }, index) =>
        cost > 0 &&
        html`<i
          class="series-${index}"
          style="height: ${((100 * cost) / highest).toFixed(1)}%"
        ></i>`,
    );
    const details = parts.flatMap((it) => (it.cost > 0 ? `${it.name} ${it.cost.toFixed(2)}` : []));
    const title = [`${date}: ${cents(day?.spent ?? "0")} ${currency}`, ...details].join(", ");
    const number = new Date(time).getUTCDate();
    const label = LABELLED_DAYS.has(number) && number;
    return date > today
      ? html`<div class="future" data-label="${label}"></div>`
      : html`<div role="img" aria-label="${title}" title="${title}" data-label="${label}">
          ${shares}
        </div>`;
  }

  const months = [-1, 0].flatMap((offset) => {
    const start = monthStart(Date.parse(status.at), offset);
    const period = monthOf(start);
    if (offset < 0 && !spend.months.some((it) => it.period === period)) return [];
    const length = (monthStart(start, 1) - start) / DAY;
    return html`<figure class="${offset < 0 && "earlier"}">
      <div class="days">${Array.from({ length }, (_, day) => column(start + day * DAY))}</div>
      <figcaption class="muted">${monthName(period)}</figcaption>
    </figure>`;
  });
  const legend = series.map(
    (it, index) => html`<span><i class="series-${index}"></i> ${it.name}</span>`,
  );
  return card(
    name,
    html`<p class="scale muted">${highest.toFixed(2)} ${currency}</p>
      <div class="chart">${months}</div>`,
    html`<p class="legend">${legend}</p>`,
  );
}

/** The dearest pools first. Floats will do, as they only size the columns. */
function seriesOf(days: readonly PeriodStatus[]): Series[] {
  const totals = new Map<string, number>();
  for (const { name, spent } of days.flatMap(({ pools }) => pools)) {
    totals.set(name, (totals.get(name) ?? 0) + Number(spent));
  }
  const names = [...totals].toSorted(([, a], [, b]) => b - a).map(([name]) => name);
  const rest = names.length > COLOURS ? names.splice(COLOURS - 1) : [];
  const series = names.map((name) => ({ name, pools: new Set([name]) }));
  if (rest.length > 0) series.push({ name: `${rest.length} other pools`, pools: new Set(rest) });
  return series;
}

function costOf(day: PeriodStatus | undefined, { pools }: Series): number {
  const own = day?.pools.filter(({ name }) => pools.has(name)) ?? [];
  return own.reduce((sum, { spent }) => sum + Number(spent), 0);
}
