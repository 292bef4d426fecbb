import type { Size } from "../model/allocatable.js";
import { LIMIT_NAMES, type LimitName, type Limits, type Room } from "../model/limits.js";
import { formatMoney, type Money } from "../units/money.js";
import { formatBytes, GIB } from "../units/quantity.js";

/** How much of each limit something takes, in that limit's unit: a count, money or bytes. */
export type Footprint = Record<LimitName, bigint>;

export const NO_FOOTPRINT: Readonly<Footprint> = {
  maxNodesTotal: 0n,
  serverLimit: 0n,
  maxMonthlyCost: 0n,
  maxCores: 0n,
  maxMemory: 0n,
  maxDisk: 0n,
};

export function footprintOf(size: Size, monthlyPrice: Money): Footprint {
  return {
    maxNodesTotal: 1n,
    serverLimit: 1n,
    maxMonthlyCost: monthlyPrice,
    maxCores: BigInt(size.cores),
    maxMemory: BigInt(Math.ceil(size.memoryGb * GIB)),
    maxDisk: BigInt(Math.ceil(size.diskGb * GIB)),
  };
}

export function addFootprint(total: Footprint, each: Footprint, count = 1): Footprint {
  const sum = { ...total };
  for (const name of LIMIT_NAMES) sum[name] += each[name] * BigInt(count);
  return sum;
}

/** The limits that are set, each in its own unit. */
export function ceilingsOf(limits: Limits): { name: LimitName; ceiling: bigint }[] {
  const byName = { ...limits, maxMemory: limits.maxMemoryBytes, maxDisk: limits.maxDiskBytes };
  return LIMIT_NAMES.flatMap((name) => {
    const ceiling = byName[name];
    return ceiling === undefined ? [] : [{ name, ceiling: BigInt(ceiling) }];
  });
}

/** The room under each limit that is set, for servers of one footprint. */
export function roomUnder(limits: Limits, used: Footprint, each: Footprint): Room[] {
  return ceilingsOf(limits)
    .filter(({ name }) => each[name] > 0n)
    .map(({ name, ceiling }) => {
      const show = (amount: bigint): string => formatAmount(name, amount);
      const perServer = each[name] === 1n ? "" : ` and each server adds ${show(each[name])}`;
      const count = Math.max(0, Number((ceiling - used[name]) / each[name]));
      const needed = count === 0 ? ` to ${show(used[name] + each[name])}` : "";
      const reason =
        `limits.${name} is ${show(ceiling)}, with ${show(used[name])} in use${perServer}; ` +
        `raise it${needed} to allow more`;
      return { count, limit: name, reason };
    });
}

/** A tie gives every reason, since lifting only one of them would not help. */
export function tightest(first: Room, ...others: Room[]): Room {
  return others.reduce((least, room) => {
    if (room.count !== least.count) return room.count < least.count ? room : least;
    return { ...least, reason: `${least.reason}. Also, ${room.reason}` };
  }, first);
}

export function formatAmount(name: LimitName, amount: bigint): string {
  if (name === "maxMonthlyCost") return formatMoney(amount);
  return name === "maxMemory" || name === "maxDisk" ? formatBytes(Number(amount)) : String(amount);
}
