import type { LimitName } from "../../model/limits.js";
import { counted } from "../../units/count.js";
import type { CeilingStatus, LeaderStatus, PoolStatus } from "../status.js";
import { cents, RUN_RATE_NOTE, statesOf, STOCK_WORDS, useOf } from "../wording.js";
import { html, type Content, type Html } from "./html.js";
import { badge, bar, card, empty, table } from "./parts.js";

const NEARLY_FULL = 0.8;

/** In the order shown. */
const CEILING_TITLES: Record<LimitName, string> = {
  maxMonthlyCost: "Monthly run rate",
  maxNodesTotal: "Nodes in the cluster",
  serverLimit: "Servers in the project",
  maxCores: "Cores",
  maxMemory: "Memory",
  maxDisk: "Disk",
};

export function headlines({ cost, currency, servers, pools }: LeaderStatus): Html {
  const ready = servers.filter(({ state }) => state === "ready").length;
  const configured = counted(pools.filter((pool) => pool.configured).length, "pool");
  const headline = (name: string, figure: Content, unit: string, detail: string): Html =>
    card(
      name,
      html`<p class="headline">${figure} <small>${unit}</small></p>
        <p class="muted">${detail}</p>`,
    );
  const hours = counted(cost.billedHours, "started hour");
  return html`<div class="columns three">
    ${headline("Run rate", cents(cost.monthly), `${currency} a month`, `${cost.hourly} ${currency} an hour`)}
    ${headline("Billed so far", cents(cost.billed), currency, `${hours}, deleted servers included`)}
    ${headline("Autoscaled servers", servers.length, `in ${configured}`, `${ready} ready`)}
  </div>`;
}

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

export function costByPool({ pools, cost, currency }: LeaderStatus): Html {
  const rows = pools.map((pool) => [
    poolTitle(pool),
    sizeOf(pool),
    bar(`${pool.name}: share of the run rate`, Number(pool.cost.monthly), Number(cost.monthly)),
    html`<b>${cents(pool.cost.monthly)}</b>`,
    pool.cost.billedHours.toLocaleString("en"),
    cents(pool.cost.billed),
  ]);
  const heads = ["Pool", "Servers", "Share of run rate", "Run rate", "Hours billed", "Billed"];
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
