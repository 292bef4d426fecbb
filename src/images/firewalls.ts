// The builder asks for no firewall, but one that selects servers by label applies itself to it.
import type { Firewall, FirewallRule } from "../hetzner/resources.js";
import { matchesAny } from "../hetzner/selector.js";
import type { Owner } from "../model/server.js";
import { BUILDER_LABEL, builderLabels } from "./leftovers.js";

const SSH = 22;
const HTTPS = 443;

interface Obstacle {
  /** False if it depends on the address that this process connects from. */
  certain: boolean;
  problem: string;
  fix: string;
}

/** The rules of a server's firewalls add up. Nothing else comes in, and with a rule for it, goes out. */
export function firewallObstacleOf(all: readonly Firewall[], owner: Owner): Obstacle | undefined {
  const firewalls = all.filter(({ selectors }) => matchesAny(selectors, builderLabels(owner)));
  if (firewalls.length === 0) return undefined;
  const names = firewalls.map(({ name }) => `"${name}"`).join(" with ");
  const obstacle = (certain: boolean, effect: string): Obstacle => ({
    certain,
    problem: `the firewall ${names} selects the snapshot builder by its labels, and ${effect}`,
    fix: `Open that port, or add ",!${BUILDER_LABEL}" to the firewall's label selector`,
  });

  const rules = firewalls.flatMap((firewall) => firewall.rules);
  const outbound = rules.filter(({ direction }) => direction === "out");
  const ssh = rules.filter((rule) => rule.direction === "in" && opens(rule, SSH));
  const sources = ssh.flatMap(({ sourceIps }) => sourceIps);
  if (ssh.length === 0) return obstacle(true, `lets nothing in on TCP port ${SSH}`);
  if (outbound.length > 0 && !outbound.some((rule) => opens(rule, HTTPS))) {
    return obstacle(true, `lets nothing out to TCP port ${HTTPS}, where the image comes from`);
  }
  if (sources.includes("0.0.0.0/0")) return undefined;
  return obstacle(false, `lets SSH in on port ${SSH} only from ${sources.join(", ")}`);
}

function opens({ protocol, port }: FirewallRule, wanted: number): boolean {
  const [first = 0, last = first] = port === "any" ? [0, Infinity] : port.split("-").map(Number);
  return protocol === "tcp" && first <= wanted && wanted <= last;
}
