import { counted } from "../../units/count.js";
import type { EntryStatus, LeaderStatus } from "../status.js";
import { ageOf } from "../wording.js";
import { html, type Content, type Html } from "./html.js";
import { badge, card, empty, table, type Tone } from "./parts.js";

const DECISIONS_SHOWN = 10;
const ROLLOUT_NODES_SHOWN = 4;

const ROLLOUT_TONES: Record<LeaderStatus["rollout"]["state"], Tone> = {
  idle: "plain",
  running: "good",
  waiting: "plain",
  paused: "warn",
  blocked: "bad",
};

export function obstacles(status: LeaderStatus): Content {
  // A standstill is at the top of the page already.
  const conditions = status.conditions.filter(({ reason }) => reason !== "Standstill");
  return conditions.length > 0 && card("In the way", entries(conditions, status));
}

export function decisions(status: LeaderStatus): Html {
  const recent = status.decisions.slice(0, DECISIONS_SHOWN);
  const none = empty("None since this process took the lead.");
  return card("Recent decisions", recent.length > 0 ? entries(recent, status) : none);
}

function entries(list: readonly EntryStatus[], status: LeaderStatus): Html {
  const items = list.map(
    ({ at, reason, message, warning }) =>
      html`<li>
        <time class="muted" datetime="${at}" title="${at}">${ageOf(at, status)} ago</time>
        ${badge(reason, warning ? "warn" : "plain")}
        <span>${message}</span>
      </li>`,
  );
  return html`<ul class="entries">
    ${items}
  </ul>`;
}

export function nodesBySite({ nodes }: LeaderStatus): Html {
  const rows = nodes.map(({ site, os, kubernetes, ...count }) => [
    html`<b>${site || "no site"}</b>`,
    html`<span>${kubernetes}</span> <small>${os}</small>`,
    count.autoscaled,
    count.static,
  ]);
  const heads = ["Site", "Version", "Autoscaled", "Static"];
  const content = rows.length > 0 ? table(heads, rows, 2) : empty("The cluster has no Nodes.");
  return card("Nodes by site and version", content);
}

export function rollout({ rollout: { state, remaining, nodes } }: LeaderStatus): Html {
  if (state === "idle") return card("Rollout", empty("No server has to be replaced."));
  const shown = nodes.slice(0, ROLLOUT_NODES_SHOWN);
  const items = shown.map(
    ({ name, step, why, detail }) =>
      html`<li>
        <p class="spread"><b>${name}</b> ${badge(step, step === "blocked" ? "bad" : "plain")}</p>
        <small>${[why, detail].filter(Boolean).join("; ")}</small>
      </li>`,
  );
  const more = remaining - shown.length;
  return card(
    "Rollout",
    html`<ul>
      ${items} ${more > 0 && html`<li class="muted">and ${more} more</li>`}
    </ul>`,
    badge(`${state}, ${counted(remaining, "server")} to go`, ROLLOUT_TONES[state]),
  );
}
