// The cheapest fleet that holds a burst, exactly. It shares no code with the planner.
import loadHighs from "highs";
import { moneyToNumber } from "../../src/units/money.js";
import { MIB } from "../../src/units/quantity.js";

const highs = await loadHighs();
const RESOURCES = ["cpu", "memory"];

/**
 * `sizes` are `{ cpu, memory, count }`, with `apart` if no two may share a node. `offered` are
 * `{ cpu, memory, pods, price }`, after their DaemonSets.
 *
 * Small pods fill a node in too many ways to list, so at first they count only by their sum. That
 * can only flatter a fleet: once one of those fleets holds every pod, it is the optimum.
 */
export function optimumOf(sizes, offered) {
  const beats = (a, b) => a.price < b.price && RESOURCES.every((key) => a[key] >= b[key]);
  const types = offered.filter((type) => !offered.some((other) => beats(other, type)));
  const bulk = (size) => Math.max(...RESOURCES.map((key) => size[key] / types[0][key]));
  const largestFirst = sizes.toSorted((a, b) => bulk(b) - bulk(a));
  for (let listed = 1; ; listed++) {
    const fleet = cheapestFleet(largestFirst, listed, types);
    if (listed === sizes.length || holds(fleet, sizes)) return fleet;
  }
}

/** A variable counts the nodes of a type that are filled in one way with the first sizes. */
function cheapestFleet(sizes, listed, types) {
  const ways = types.flatMap((type) =>
    fillings(sizes.slice(0, listed), type).map((pods) => ({ pods, type })),
  );
  const sum = (factor) => ways.map((way, at) => `${factor(way)} n${at}`).join(" + ");
  const ofType = (type) => ways.flatMap((way, at) => (way.type === type ? `n${at}` : []));
  const wanted = (key) => sizes.reduce((total, size) => total + size.count * size[key], 0);
  const rows = [
    ...sizes.slice(0, listed).map(({ count }, at) => `${sum(({ pods }) => pods[at])} >= ${count}`),
    ...RESOURCES.map(
      (key) => `${types.map((type, at) => `${type[key]} t${at}`).join(" + ")} >= ${wanted(key)}`,
    ),
    ...types.map((type, at) => `${ofType(type).join(" + ")} - t${at} = 0`),
  ];
  const price = types.map((type, at) => `${type.price} t${at}`).join(" + ");
  const { Status, Columns } = solve(price, rows, { mip_rel_gap: 0 });
  if (Status !== "Optimal") throw new Error(`HiGHS ended with ${Status}`);
  return types.flatMap((type, at) => Array(Math.round(Columns[`t${at}`].Primal)).fill(type));
}

/** It may give up and say no, which only costs another round. */
function holds(fleet, sizes) {
  const onNode = (node, factor) =>
    sizes.map((size, at) => `${factor(size)} n${node}_${at}`).join(" + ");
  const rows = [
    ...sizes.map(
      ({ count }, at) => `${fleet.map((_, node) => `n${node}_${at}`).join(" + ")} = ${count}`,
    ),
    ...fleet.flatMap((type, node) => [
      ...RESOURCES.map((key) => `${onNode(node, (size) => size[key])} <= ${type[key]}`),
      `${onNode(node, () => 1)} <= ${type.pods}`,
      ...sizes.flatMap(({ apart }, at) => (apart ? `n${node}_${at} <= 1` : [])),
    ]),
  ];
  return solve("0 n0_0", rows, { mip_max_nodes: 100 }).Status === "Optimal";
}

function solve(objective, rows, options) {
  const integers = [...new Set(rows.join(" ").match(/[nt]\d\w*/g))];
  const program = ["Minimize", objective, "Subject To", ...rows, "General", ...integers, "End"];
  return highs.solve(program.join("\n"), options);
}

/** Those that leave no room for another of the pods. */
function fillings(sizes, type) {
  const most = (size) => (size.apart ? 1 : size.count);
  const copies = (size, free) =>
    Math.min(most(size), free.pods, ...RESOURCES.map((key) => Math.floor(free[key] / size[key])));
  function extend(pods, free) {
    const size = sizes[pods.length];
    if (!size)
      return sizes.every((it, at) => pods[at] === most(it) || copies(it, free) === 0) ? [pods] : [];
    return Array.from({ length: copies(size, free) + 1 }).flatMap((_, n) =>
      extend([...pods, n], {
        cpu: free.cpu - n * size.cpu,
        memory: free.memory - n * size.memory,
        pods: free.pods - n,
      }),
    );
  }
  return extend([], type);
}

/** A batch as a size. Memory is in MiB, since the solver is less exact with large numbers. */
export function sizeOf({ pod: { requests }, count }) {
  return { cpu: requests.millicores, memory: requests.memoryBytes / MIB, count };
}

/** A node group as a type, less what a DaemonSet requests. */
export function typeOf({ serverType, template: { allocatable }, price }, daemon?) {
  return {
    name: serverType,
    cpu: allocatable.millicores - (daemon?.millicores ?? 0),
    memory: (allocatable.memoryBytes - (daemon?.memoryBytes ?? 0)) / MIB,
    pods: allocatable.pods - (daemon ? 1 : 0),
    price: moneyToNumber(price.monthly),
  };
}

export function priceOf(fleet) {
  return fleet.reduce((sum, { price }) => sum + price, 0);
}
