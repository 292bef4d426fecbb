import { rolloutStatus } from "../disruption/status.js";
import { SECOND } from "../units/duration.js";
import { SERVER_STATES, type LeaderStatus, type PoolStatus, type Status } from "./status.js";

/** A value, and then its labels' values in the order of their names. */
type Sample = [value: number | string | boolean, ...labels: string[]];

/** A metric that is read off the status at each scrape. A name ending in `_total` is a counter. */
interface Reading {
  name: string;
  help: string;
  labels?: readonly string[];
  samples: (status: Status) => Sample[];
}

/** A process that does not lead knows nothing of the fleet, which is not the same as zero. */
function ofFleet(samples: (status: LeaderStatus) => Sample[]): Reading["samples"] {
  return (status) => (status.leading ? samples(status) : []);
}

function ofPools(samples: (pool: PoolStatus, currency: string) => Sample[]): Reading["samples"] {
  return ofFleet(({ pools, currency }) => pools.flatMap((pool) => samples(pool, currency)));
}

export const READINGS: readonly Reading[] = [
  {
    name: "leader",
    help: "1 while this process holds the Lease and has loaded the servers.",
    samples: ({ leading }) => [[leading]],
  },
  {
    name: "config_faulty",
    help: "1 while the config file has a fault, and an earlier one is in force.",
    samples: ({ configFaulty }) => [[configFaulty]],
  },
  {
    name: "certificate_expiry_timestamp_seconds",
    help: "When TLS handshakes on a port will begin to fail.",
    labels: ["port"],
    samples: ({ certificates }) =>
      certificates.map(({ port, expiresAt }) => [Date.parse(expiresAt) / SECOND, port]),
  },
  {
    name: "pool_servers",
    help: "A pool's servers, by state.",
    labels: ["pool", "state"],
    samples: ofPools(({ name, servers }) => SERVER_STATES.map((s) => [servers[s], name, s])),
  },
  {
    name: "pool_min_servers",
    help: "A pool's min, as its schedules have it now.",
    labels: ["pool"],
    samples: ofPools(({ name, min }) => [[min, name]]),
  },
  {
    name: "pool_max_servers",
    help: "A pool's max, as its schedules have it now.",
    labels: ["pool"],
    samples: ofPools(({ name, max }) => [[max, name]]),
  },
  {
    name: "pool_spare_missing_pods",
    help: "How many of a pool's spare pods would have to wait for a server.",
    labels: ["pool"],
    samples: ofPools(({ name, spare }) => (spare ? [[spare.pods - spare.room, name]] : [])),
  },
  {
    name: "pool_blocked",
    help: "1 while none of a pool's groups has room, with what stops its first choice.",
    labels: ["pool", "limit"],
    samples: ofPools(({ name, blockedBy }) => (blockedBy ? [[1, name, blockedBy]] : [])),
  },
  {
    name: "group_room_servers",
    help: "How many more servers a node group may buy now.",
    labels: ["pool", "group"],
    samples: ofPools(({ name, groups }) => groups.map(({ id, room }) => [room.count, name, id])),
  },
  {
    name: "group_sold_out",
    help: "1 if Hetzner refused the last create for lack of stock, within the last 30 minutes.",
    labels: ["pool", "server_type", "location"],
    samples: ofPools(({ name, groups }) =>
      groups.map((it) => [it.recentlySoldOut ?? false, name, it.serverType, it.location]),
    ),
  },
  {
    name: "ceiling_limit",
    help: "A ceiling that is set: a count, bytes, or money a month.",
    labels: ["ceiling"],
    samples: ofFleet(({ ceilings }) =>
      ceilings.flatMap(({ name, limit }) => (limit === undefined ? [] : [[limit, name]])),
    ),
  },
  {
    name: "ceiling_used",
    help: "What counts against a ceiling, whether or not it is set.",
    labels: ["ceiling"],
    samples: ofFleet(({ ceilings }) => ceilings.map(({ name, used }) => [used, name])),
  },
  {
    name: "monthly_run_rate",
    help: "What a pool's servers of this moment would cost in a full month, net.",
    labels: ["pool", "currency"],
    samples: ofPools(({ name, cost }, currency) => [[cost.monthly, name, currency]]),
  },
  {
    name: "month_spent",
    help: "What a pool has been billed in this calendar month, net.",
    labels: ["pool", "currency"],
    samples: ofFleet(({ month, currency }) =>
      month.pools.map((it) => [it.spent, it.name, currency]),
    ),
  },
  {
    name: "month_forecast",
    help: "What that will be at the month's end, if its servers of this moment stay.",
    labels: ["pool", "currency"],
    samples: ofFleet(({ month, currency }) =>
      month.pools.map((it) => [it.forecast, it.name, currency]),
    ),
  },
  {
    name: "month_lower_bound",
    help: "1 if this month's spend was rebuilt, and may lack servers that were deleted.",
    samples: ofFleet(({ month }) => [[month.lowerBound]]),
  },
  {
    name: "budget_monthly",
    help: "budget.monthly, if it is set.",
    labels: ["currency"],
    samples: ofFleet(({ month: { budget }, currency }) =>
      budget ? [[budget.monthly, currency]] : [],
    ),
  },
  {
    name: "budget_committed",
    help: "What is spent of it, and set aside for the servers that stay.",
    labels: ["currency"],
    samples: ofFleet(({ month: { budget }, currency }) =>
      budget ? [[budget.committed, currency]] : [],
    ),
  },
  {
    name: "savings_monthly",
    help: "What this month's moves have taken off the run rate (made), and what others would (open).",
    labels: ["state", "currency"],
    samples: ofFleet(({ savings, currency }) =>
      savings
        ? [
            [savings.made.monthly, "made", currency],
            [savings.openMonthly, "open", currency],
          ]
        : [],
    ),
  },
  {
    name: "billed_hours_total",
    help: "The started hours of a pool's servers, deleted ones included.",
    labels: ["pool"],
    samples: ofPools(({ name, cost }) => [[cost.billedHours, name]]),
  },
  {
    name: "billed_cost_total",
    help: "What those started hours cost, net.",
    labels: ["pool", "currency"],
    samples: ofPools(({ name, cost }, currency) => [[cost.billed, name, currency]]),
  },
  {
    name: "nodes",
    help: "The cluster's Nodes, static ones too, by site and version.",
    labels: ["site", "os", "kubernetes"],
    samples: ofFleet(({ nodes }) =>
      nodes.map((it) => [it.autoscaled + it.static, it.site, it.os, it.kubernetes]),
    ),
  },
  {
    name: "rollout_state",
    help: "1 for the state that recycling is in, and 0 for the others.",
    labels: ["state"],
    samples: ofFleet(({ rollout }) =>
      rolloutStatus.shape.state.options.map((state) => [state === rollout.state, state]),
    ),
  },
  {
    name: "rollout_remaining_servers",
    help: "The servers that recycling has yet to replace or remove.",
    samples: ofFleet(({ rollout }) => [[rollout.remaining]]),
  },
  {
    name: "standstill",
    help: "1 while nothing is created or deleted, with the cause.",
    labels: ["cause"],
    samples: ofFleet(({ standstill }) => (standstill ? [[1, standstill.limit]] : [])),
  },
  {
    name: "conditions",
    help: "What stands in the way now, counted by Event reason.",
    labels: ["reason", "pool"],
    samples: ofFleet(({ conditions }) => conditions.map((it) => [1, it.reason, it.pool ?? ""])),
  },
  {
    name: "data_age_seconds",
    help: "The time since the servers, the Nodes or the catalog were last read.",
    labels: ["data"],
    samples: ofFleet(({ at, readAt }) =>
      Object.entries(readAt).map(([data, time]) => [
        (Date.parse(at) - Date.parse(time)) / SECOND,
        data,
      ]),
    ),
  },
];
