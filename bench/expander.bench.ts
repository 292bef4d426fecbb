import protobuf from "protobufjs";
import { expect, it, onTestFinished } from "vitest";
import { connect } from "../src/autoscaler/grpc/connection.js";
import { encodePod } from "../src/autoscaler/grpc/kubernetes.js";
import { EXPANDER } from "../src/autoscaler/grpc/protocol.js";
import { GIB } from "../src/units/quantity.js";
import { median, ms, report, timed } from "./support/figures.js";
import { startLargeStage } from "./support/large-stage.js";
import { prepared } from "./support/loop.js";
import { peakResidentMiB } from "./support/usage.js";

const { BestOptions } = EXPANDER.methods;
const METADATA_TAG = (1 << 3) | 2;

it("an expander request", async () => {
  const stage = await startLargeStage(100);
  const { child, addresses, logs } = await stage.serve();
  const connection = connect(addresses.expander, { ca: stage.ca }, 60_000);
  onTestFinished(() => connection.close());
  const podBytes = Array.from({ length: 5000 }, (_, index) => podOf2KiB(index));
  // The last needs the fewest nodes, and so wastes the least.
  const options = stage.document.pools.map(({ name }, at) => ({
    nodeGroupId: name,
    nodeCount: 500 - at,
    podBytes,
  }));
  const send = prepared(BestOptions, { options });

  const times = [];
  for (let round = 0; round < 5; round++) {
    const ask = async () => BestOptions.responseDeserialize(await send(connection)).options;
    times.push(
      await timed(async () => expect(await ask()).toMatchObject([{ nodeGroupId: "pool-9" }])),
    );
  }
  await expect.poll(logs).toContainEqual(expect.objectContaining({ group: "pool-9", pods: 5000 }));
  report({
    measure: "an expander request of 5,000 pods and 10 options (100 MiB)",
    target: "≤ 2.5 s, half of CA's deadline",
    result: `${ms(median(times))}; ${Math.round(peakResidentMiB(child))} MiB at the peak`,
    held: median(times) <= 2500,
  });
});

function podOf2KiB(index) {
  const requests = { millicores: 100 + (index % 50) * 10, memoryBytes: GIB, storageBytes: 0 };
  const metadata = protobuf.Writer.create().uint32(METADATA_TAG).bytes(Buffer.alloc(2020));
  return Buffer.concat([metadata.finish(), encodePod(requests)]);
}
