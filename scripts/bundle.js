// `tsc` alone builds a program that works too. This one starts sooner, because Node takes about a
// millisecond for each module that it loads, and `serve` has over 400.
import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { build } from "rolldown";

/** Nearly every command needs these. All other packages load from node_modules. */
const BUNDLED = ["commander", "yaml", "zod"];

// Rolldown's command would list some 200 chunks at each build.
await build({
  input: {
    "cli/main": "src/cli/main.ts",
    // For bench/support/caller.js.
    "autoscaler/grpc/client": "src/autoscaler/grpc/client.ts",
  },
  platform: "node",
  external: (id) => !id.startsWith(".") && !isAbsolute(id) && !BUNDLED.includes(id),
  // `packagePath` counts on this depth.
  output: {
    dir: "dist",
    chunkFileNames: "chunks/[name].js",
    cleanDir: true,
    sourcemap: true,
    sourcemapExcludeSources: true,
  },
  plugins: [
    {
      name: "licences",
      generateBundle() {
        for (const name of BUNDLED) {
          const source = readFileSync(`node_modules/${name}/LICENSE`);
          this.emitFile({ type: "asset", fileName: `licences/${name}.txt`, source });
        }
      },
    },
  ],
});
