import { openCluster, openProjectReadOnly } from "../../app/clients.js";
import { ATTEMPTS, restingAt } from "../../disruption/savings/attempts.js";
import {
  describeMove,
  largestSavingsFirst,
  monthlySavingOf,
  poolOf,
} from "../../disruption/savings/move.js";
import { findMoves } from "../../disruption/savings/search.js";
import { waitOf } from "../../disruption/savings/status.js";
import { PAUSED } from "../../disruption/status.js";
import { snapshotOf, takeReadings } from "../../fleet/readings.js";
import { listWorkloads } from "../../kubernetes/workloads.js";
import { systemClock as clock } from "../../runtime/clock.js";
import { progress } from "../../runtime/log.js";
import { runInSteps } from "../../runtime/steps.js";
import { valueIn } from "../../state/store.js";
import { counted } from "../../units/count.js";
import { formatMoney, sumOf } from "../../units/money.js";
import { printableLines } from "../../units/printable.js";
import type { PlanningOptions } from "../options.js";
import { report } from "../output.js";
import { openConfig } from "./open-config.js";

interface SavingsReport {
  estimate: true;
  enabled: boolean;
  currency: string;
  /** What all of the moves would save, a month at list prices. */
  monthly: string;
  moves: {
    pool: string;
    what: string;
    nodes: string[];
    buys: string[];
    evictions: number;
    monthly: string;
    waitsFor: string | null;
  }[];
}

/** It judges as if savings were on and every move had stood long enough. */
export async function planSavings(options: PlanningOptions): Promise<void> {
  const config = openConfig(options, { machineConfigOptional: true });
  const { kube, cluster } = await openCluster(options);
  const readings = await takeReadings(config, { hetzner: openProjectReadOnly(), cluster, clock });
  const snapshot = snapshotOf(readings);
  const workloads = await listWorkloads(kube, cluster);
  const resting = restingAt(valueIn(readings.stored, ATTEMPTS), snapshot.at);
  const moves = await runInSteps(findMoves(snapshot, workloads, { resting }), { clock });
  const standing = { since: -Infinity, savingSince: -Infinity };
  const state = { standing, paused: valueIn(readings.stored, PAUSED) };
  if (snapshot.members.length === 0)
    progress(
      "warning: none of the project's servers belongs to this config; `adopt` takes over those of another autoscaler",
    );

  const result: SavingsReport = {
    estimate: true,
    enabled: config.savings.enabled,
    currency: snapshot.catalog.pricing.currency,
    monthly: formatMoney(sumOf(moves.map(monthlySavingOf))),
    moves: largestSavingsFirst(moves).map((move) => ({
      pool: poolOf(move),
      what: describeMove(move),
      nodes: move.nodes.map(({ node }) => node.name),
      buys: move.purchases.map(({ id }) => id),
      evictions: move.evictions,
      monthly: formatMoney(monthlySavingOf(move)),
      waitsFor: waitOf(move, snapshot, state) ?? null,
    })),
  };
  report(options, result, describeSavings);
}

function describeSavings({ enabled, currency, monthly, moves }: SavingsReport): string {
  if (moves.length === 0) return "No move would save anything now.";
  return printableLines([
    ...moves.flatMap(({ what, monthly: saving, evictions, waitsFor }) => [
      `${saving} ${currency} a month: ${what}, evicting ${counted(evictions, "pod")}`,
      ...(waitsFor ? [`  It waits: ${waitsFor}`] : []),
    ]),
    "",
    `In all: ${monthly} ${currency} a month. Once these moves are made, others may follow.`,
    ...(enabled ? [] : ["Savings are off. savings.enabled turns them on."]),
  ]);
}
