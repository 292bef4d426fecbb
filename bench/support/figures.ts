import { expect, TestRunner } from "vitest";

interface Figure {
  measure: string;
  result: string;
  /** A figure without a target is only reported. */
  target?: string;
  held?: boolean;
}

/** Adds a row to the table. A miss fails the run, but the benchmark goes on. */
export function report(figure: Figure) {
  const { meta } = TestRunner.getCurrentTest();
  meta.figures = [...(meta.figures ?? []), figure];
  expect.soft(figure.held, `missed: ${figure.measure}`).not.toBe(false);
}

export function percentile(values: number[], share: number) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export function median(values: number[]) {
  return percentile(values, 0.5);
}

/** How many milliseconds the work takes. */
export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export function ms(durationMs: number) {
  return `${durationMs.toFixed(durationMs < 100 ? 1 : 0)} ms`;
}

export function seconds(durationMs: number) {
  return `${(durationMs / 1000).toFixed(durationMs < 10_000 ? 2 : 0)} s`;
}
