import { BlockList, isIPv6 } from "node:net";

interface Address {
  /** An IPv6 address keeps its brackets. */
  host: string;
  port: number;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

/** Reads `host:port`. As in Go programs, `:port` means every interface. */
export function parseAddress(text: string): Address {
  const [, host, port] = /^(\[[\da-f:.]+\]|[\w.-]*):(\d{1,5})$/i.exec(text.trim()) ?? [];
  if (host === undefined || Number(port) > 65_535) {
    throw new Error(`cannot listen on "${text}": write host:port, such as 127.0.0.1:8086`);
  }
  return { host: host.toLowerCase() || "0.0.0.0", port: Number(port) };
}

export function isLoopback({ host }: Address): boolean {
  const ip = host.replace(/^\[|\]$/g, "");
  return host === "localhost" || LOOPBACK.check(ip, isIPv6(ip) ? "ipv6" : "ipv4");
}
