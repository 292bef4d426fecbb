import { counted, firstFew } from "../../units/count.js";
import type { LeaderStatus } from "../status.js";
import { cents, coverageOf, monthName } from "../wording.js";
import { html, type Content, type Html } from "./html.js";
import { card, table } from "./parts.js";

const POOLS_SHOWN = 5;

export function headlines(status: LeaderStatus): Html {
  const { month, cost, currency, servers } = status;
  const ready = servers.filter(({ state }) => state === "ready").length;
  const fleet = `${counted(servers.length, "autoscaled server")}, ${ready} ready`;
  const spent = html`${month.lowerBound && html`<small>at least</small>`} ${cents(month.spent)}`;
  return html`<div class="columns headlines">
    ${headline(`Spent in ${monthName(month.period)}`, spent, currency, coverageOf(month) ?? "Every started hour, deleted servers included")}
    ${headline("Forecast", cents(month.forecast), currency, "At the month's end, if the servers of this moment stay")}
    ${headline("Run rate", cents(cost.monthly), `${currency} a month`, `${cost.hourly} ${currency} an hour for ${fleet}`)}
  </div>`;
}

function headline(name: string, figure: Content, unit: string, detail: Content): Html {
  return card(
    name,
    html`<p class="headline">${figure} <small>${unit}</small></p>
      <div class="muted">${detail}</div>`,
  );
}

export function earlierMonths({ month, spend, currency }: LeaderStatus): Content {
  const rows = spend.months
    .filter(({ period }) => period < month.period)
    .toReversed()
    .map(({ period, spent, lowerBound, pools }) => {
      const dearest = pools.toSorted((a, b) => Number(b.spent) - Number(a.spent));
      const shares = dearest.map((pool) => `${pool.name} ${cents(pool.spent)}`);
      return [
        html`<b>${monthName(period)}</b> <small>${firstFew(shares, POOLS_SHOWN)}</small>`,
        html`${lowerBound && "at least"} <b>${cents(spent)}</b>`,
      ];
    });
  const unit = html`<span class="muted">${currency}</span>`;
  return rows.length > 0 && card("Earlier months", table(["Month", "Spent"], rows, 1), unit);
}
