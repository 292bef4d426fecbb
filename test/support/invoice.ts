import { IPV4_PRICE } from "../../src/sandbox/hetzner/catalogue.js";

/**
 * What the sandbox's project would charge for the pools' servers, from its own creates and deletes.
 * It walks hour by hour and shares no code with the product's formula. Gives totals by month.
 */
export function startInvoicing({ project, clock }) {
  const deletedAt = new Map();
  project.onServer((server, change) => {
    if (!("hetzner-autoscaler/pool" in server.labels)) return;
    deletedAt.set(server, change === "deleted" ? clock.now() : undefined);
  });
  return () => {
    const totals: Record<string, number> = {};
    for (const [{ createdAt, type, site, publicIPv4 }, end = clock.now()] of deletedAt) {
      const hours: Record<string, number> = {};
      for (let start = createdAt; start <= end; start += 3_600_000) {
        const month = new Date(start).toISOString().slice(0, 7);
        hours[month] = (hours[month] ?? 0) + 1;
      }
      const { price } = type.offerings.find(({ location }) => location.name === site.name);
      for (const { hourly, monthly } of publicIPv4 ? [price, IPV4_PRICE] : [price]) {
        for (const [month, count] of Object.entries(hours)) {
          totals[month] = (totals[month] ?? 0) + Math.min(monthly, count * hourly);
        }
      }
    }
    return totals;
  };
}
