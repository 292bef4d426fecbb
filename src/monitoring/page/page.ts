import type { LeaderStatus, Status } from "../status.js";
import { ageOf, lastCallOf, noticesOf } from "../wording.js";
import { decisions, nodesBySite, obstacles, rollout } from "./activity.js";
import { spendByDay } from "./chart.js";
import { html, type Html } from "./html.js";
import { ceilings, costByPool } from "./money.js";
import { earlierMonths, headlines, purchases, savings } from "./month.js";
import { STYLE } from "./style.js";

const REFRESH_SECONDS = 15;

/** The status for a cost owner, as one document that needs no script and loads nothing. */
export function pageOf(status: Status): string {
  const { cluster, at } = status;
  return html`<!doctype html>
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <meta http-equiv="refresh" content="${REFRESH_SECONDS}" />
        <title>${cluster} · hetzner-autoscaler</title>
        <link rel="icon" href="data:," />
        ${STYLE}
      </head>
      <body>
        <header>
          <h1>${cluster} <small>hetzner-autoscaler</small></h1>
          <time class="muted" datetime="${at}">${at.slice(0, 19).replace("T", " ")} UTC</time>
        </header>
        <main>
          ${noticesOf(status).map((notice) => html`<p class="notice" role="alert">${notice}</p>`)}
          ${status.leading && fleet(status)}
        </main>
        <footer class="spread muted">
          <span>${status.leading && freshness(status)}</span>
          <span><a href="status">JSON</a> · <a href="metrics">Metrics</a></span>
        </footer>
      </body>
    </html>`.text;
}

function fleet(status: LeaderStatus): Html {
  return html`${headlines(status)} ${spendByDay(status)} ${savings(status)} ${ceilings(status)}
    ${costByPool(status)} ${obstacles(status)}
    <div class="columns">${nodesBySite(status)} ${rollout(status)}</div>
    ${purchases(status)} ${decisions(status)} ${earlierMonths(status)}`;
}

function freshness(status: LeaderStatus): string {
  const { servers, nodes, catalog } = status.readAt;
  const ago = (time: string): string => `${ageOf(time, status)} ago`;
  return `Servers read ${ago(servers)}, Nodes ${ago(nodes)}, prices ${ago(catalog)}. The cluster-autoscaler ${lastCallOf(status)}`;
}
