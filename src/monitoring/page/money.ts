import type { LimitName } from "../../model/limits.js";
import type { CeilingStatus, LeaderStatus, PoolStatus } from "../status.js";
import { cents, RUN_RATE_NOTE, statesOf, STOCK_WORDS, useOf } from "../wording.js";
import { html, type Html } from "./html.js";
import { badge, bar, card, empty, NEARLY_FULL, table } from "./parts.js";

/** In the order shown. */
const CEILING_TITLES: Record<LimitName, string> = {
  maxMonthlyCost: "Monthly run rate",
  maxNodesTotal: "Nodes in the cluster",
  serverLimit: "Servers in the project",
  maxCores: "Cores",
  maxMemory: "Memory",
  maxDisk: "Disk",
};

export function ceilings(status: LeaderStatus): Html {
  const set = Object.keys(CEILING_TITLES).flatMap((wanted) =>
    status.ceilings.filter(({ name, limit }) => name === wanted && limit !== undefined),
  );
  if (set.length === 0) return card("Ceilings", empty("None is set, apart from each pool's max."));
  const meters = set.map((ceiling) => ceilingMeter(ceiling, status.currency));
  return card("Ceilings", html`<div class="meters">${meters}</div>`);
}

function ceilingMeter(ceiling: CeilingStatus, currency: string): Html {
  const { name, holdsBack } = ceiling;
  const [used, limit] = [Number(ceiling.used), Number(ceiling.limit)];
  const reached = holdsBack.length > 0 || used >= limit;
  const nearly = used >= NEARLY_FULL * limit ? "warn" : "plain";
  return html`<div>
    <p class="spread"><b>${CEILING_TITLES[name]}</b> <small>${name}</small></p>
    ${bar(CEILING_TITLES[name], used, limit, reached ? "bad" : nearly)}
    <p>${useOf(ceiling, currency)}</p>
    ${holdsBack.length > 0 && html`<p class="bad toned">Holds back ${holdsBack.join(", ")}</p>`}
  </div>`;
}

export function costByPool({ pools, cost, month, currency }: LeaderStatus): Html {
  const months = new Map(month.pools.map((it) => [it.name, it]));
  const rows = pools.map((pool) => [
    poolTitle(pool),
    sizeOf(pool),
    bar(`${pool.name}: share of the run rate`, Number(pool.cost.monthly), Number(cost.monthly)),
    cents(pool.cost.monthly),
    html`<b>${cents(months.get(pool.name)?.spent ?? "0")}</b>`,
    cents(months.get(pool.name)?.forecast ?? "0"),
    pool.cost.billedHours.toLocaleString("en"),
    cents(pool.cost.billed),
  ]);
  const figures = ["Run rate", "This month", "Forecast", "Hours billed", "Billed in all"];
  const heads = ["Pool", "Servers", "Share of run rate", ...figures];
  const content = rows.length > 0 ? table(heads, rows, 3) : empty("The config has no pools.");
  return card(
    "Cost by pool",
    html`${content}
      <p class="muted note">${RUN_RATE_NOTE}</p>`,
    html`<span class="muted">${currency}</span>`,
  );
}

function sizeOf(pool: PoolStatus): Html {
  const { size, max, configured, short } = pool;
  return html`<span>${size} ${configured ? `of ${max}` : "left"}</span>
    <small class="${short !== undefined && "bad toned"}">${statesOf(pool)}</small>`;
}

function poolTitle({ name, configured, groups }: PoolStatus): Html {
  const shown = groups.filter((it, rank) => rank === 0 || it.size > 0 || it.stock === "soldOut");
  const offerings = shown.map(
    ({ serverType, location, stock }) =>
      html`<small>
        ${serverType} in ${location} ${stock === "soldOut" && badge(STOCK_WORDS[stock], "warn")}
      </small>`,
  );
  return html`<b>${name}</b> ${!configured && badge("removed")} ${offerings}`;
}
