import { counted, firstFew } from "../../units/count.js";
import type { LeaderStatus } from "../status.js";
import { ageOf, cents, coverageOf, leftOf, monthName, savingsOf } from "../wording.js";
import { html, type Content, type Html } from "./html.js";
import { bar, card, NEARLY_FULL, table } from "./parts.js";

const POOLS_SHOWN = 5;
const PURCHASES_SHOWN = 5;
const MOVES_SHOWN = 5;

export function headlines(status: LeaderStatus): Html {
  const { month, cost, currency, servers } = status;
  const ready = servers.filter(({ state }) => state === "ready").length;
  const fleet = `${counted(servers.length, "server")}, ${ready} ready`;
  const spent = html`${month.lowerBound && html`<small>at least</small>`} ${cents(month.spent)}`;
  return html`<div class="columns headlines">
    ${headline(`Spent in ${monthName(month.period)}`, spent, currency, coverageOf(month) ?? "Every started hour, deleted servers included")}
    ${headline("Forecast", cents(month.forecast), currency, "At the month's end, if the servers of this moment stay")}
    ${budget(status)}
    ${headline("Run rate", cents(cost.monthly), currency, `a month, or ${cost.hourly} an hour, for ${fleet}`)}
  </div>`;
}

function budget({ month, currency }: LeaderStatus): Content {
  if (!month.budget) return false;
  const [spent, monthly] = [Number(month.spent), Number(month.budget.monthly)];
  const nearly = spent >= NEARLY_FULL * monthly ? "warn" : "plain";
  const over = Number(month.forecast) > monthly;
  const detail = html`${bar("Budget spent", spent, monthly, over ? "bad" : nearly)}
    <p>${Math.floor((100 * spent) / monthly)}% spent, ${leftOf(month.budget)}</p>
    ${over && html`<p class="bad toned">The forecast is over it</p>`}`;
  return headline("Budget", cents(month.budget.monthly), currency, detail);
}

export function savings({ savings: status, currency }: LeaderStatus): Content {
  if (!status) return false;
  const { made, open } = savingsOf(status, currency);
  const moves = status.open.slice(0, MOVES_SHOWN).map(
    ({ what, monthly, waitsFor }) =>
      html`<li>
        <p class="spread"><span>${what}</span> <b>${cents(monthly)}</b></p>
        <small>${waitsFor}</small>
      </li>`,
  );
  const more = status.open.length > MOVES_SHOWN && html`<li class="muted">and smaller ones</li>`;
  return card(
    "Savings",
    html`<ul>
      <li class="spread">
        <span><b>Made:</b> ${made}</span> <span><b>Open:</b> ${open}</span>
      </li>
      ${moves} ${more}
    </ul>`,
  );
}

export function purchases(status: LeaderStatus): Content {
  const rows = status.purchases.slice(0, PURCHASES_SHOWN).map(
    ({ at, pool, count, serverType, location, boughtFor }) =>
      html`<li>
        <time class="muted" datetime="${at}" title="${at}">${ageOf(at, status)} ago</time>
        <b>${pool}</b>
        <span>${count} ${serverType} in ${location}, for ${boughtFor}</span>
      </li>`,
  );
  return (
    rows.length > 0 &&
    card(
      "Recent purchases",
      html`<ul class="entries">
        ${rows}
      </ul>`,
    )
  );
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
