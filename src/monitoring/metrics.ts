import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { CallRecord } from "../hetzner/transport.js";
import { SECOND } from "../units/duration.js";
import { READINGS } from "./gauges.js";
import type { Status } from "./status.js";

const PREFIX = "hetzner_autoscaler_";

/** The process's metrics. The hooks count what happens; the rest is read off the status. */
export class Metrics {
  readonly #registry = new Registry();

  readonly #readings = READINGS.map((reading) => {
    const options = this.#about(reading.name, reading.help, reading.labels);
    const metric = reading.name.endsWith("_total") ? new Counter(options) : new Gauge(options);
    return { reading, metric };
  });

  readonly #grpcCalls = new Histogram({
    ...this.#about("grpc_call_duration_seconds", "The time taken to answer a gRPC call.", [
      "method",
      "code",
    ]),
    buckets: [0.0001, 0.001, 0.01, 0.1, 1, 5],
  });

  readonly #hetznerCalls = new Counter(
    this.#about("hetzner_requests_total", "Requests to Hetzner. Status 0 is no response.", [
      "method",
      "route",
      "status",
    ]),
  );

  readonly #hetznerTimes = new Histogram({
    ...this.#about("hetzner_request_duration_seconds", "The time that Hetzner took to answer.", [
      "method",
    ]),
    buckets: [0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30],
  });

  readonly #hetznerBudget = new Gauge(
    this.#about("hetzner_requests_remaining", "What Hetzner last said is left of the rate limit."),
  );

  readonly #joins = new Histogram({
    ...this.#about("join_duration_seconds", "From the order to the working Node.", ["pool"]),
    buckets: [15, 30, 45, 60, 90, 120, 180, 300, 600, 900],
  });

  readonly #reloads = new Counter(
    this.#about("config_reloads_total", "Reloads of the config, by result.", ["result"]),
  );

  constructor() {
    // Until Hetzner has answered, a zero would read as a spent budget.
    this.#hetznerBudget.remove({});
    // A counter that is born at 1 shows no increase.
    for (const result of ["ok", "fault"]) this.#reloads.inc({ result }, 0);
  }

  readonly onGrpcCall = (method: string, code: string, durationMs: number): void => {
    this.#grpcCalls.observe({ method, code }, durationMs / SECOND);
  };

  readonly onHetznerCall = ({ method, route, status, durationMs, remaining }: CallRecord): void => {
    this.#hetznerCalls.inc({ method, route, status });
    this.#hetznerTimes.observe({ method }, durationMs / SECOND);
    if (remaining !== undefined) this.#hetznerBudget.set(remaining);
  };

  readonly onJoin = (pool: string, tookMs: number): void => {
    this.#joins.observe({ pool }, tookMs / SECOND);
  };

  onReload(ok: boolean): void {
    this.#reloads.inc({ result: ok ? "ok" : "fault" });
  }

  get contentType(): string {
    return this.#registry.contentType;
  }

  /** In Prometheus's text format. */
  render(status: Status): Promise<string> {
    for (const { reading, metric } of this.#readings) {
      metric.reset();
      // A metric without labels resets to a sample of zero.
      metric.remove({});
      for (const [value, ...labels] of reading.samples(status)) {
        metric.labels(...labels).inc(Number(value));
      }
    }
    return this.#registry.metrics();
  }

  #about(name: string, help: string, labelNames: readonly string[] = []) {
    return { name: PREFIX + name, help, labelNames, registers: [this.#registry] };
  }
}
