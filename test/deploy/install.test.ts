import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, describe, expect, it, vi } from "vitest";
import { connectProvider } from "../../src/autoscaler/grpc/client.js";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const read = (path) => readFileSync(join(ROOT, path), "utf8");
const manifest = JSON.parse(read("package.json"));
const scratch = mkdtempSync(join(tmpdir(), "install-"));
afterAll(() => rm(scratch, { recursive: true }));

/** npm asks its registry only for what installing this checkout did not leave in its cache. */
const ENV = {
  ...process.env,
  // `npm test` puts the checkout's own programs on the PATH.
  PATH: process.env.PATH.split(":")
    .filter((entry) => !entry.startsWith(ROOT))
    .join(":"),
  NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS || undefined,
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
};

async function sh(command, cwd, env = ENV) {
  const { stdout } = await promisify(execFile)("sh", ["-c", command], { cwd, env }).catch(
    (error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    },
  );
  return stdout.trim();
}

function folder(...path) {
  mkdirSync(join(scratch, ...path), { recursive: true });
  return join(scratch, ...path);
}

/** The project's sources, with nothing built or installed. */
function freshCheckout(name) {
  const skipped = /^(\.git|\.tools|node_modules|dist|test)$/;
  for (const entry of readdirSync(ROOT).filter((each) => !skipped.test(each))) {
    cpSync(join(ROOT, entry), join(folder(name), entry), {
      recursive: true,
      verbatimSymlinks: true,
    });
  }
  return folder(name);
}

async function gitUrl(name) {
  const checkout = freshCheckout(name);
  const git = "git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false";
  await sh(`git init --quiet && git add . && ${git} commit --quiet --message=Snapshot`, checkout);
  return `git+${pathToFileURL(checkout).href}`;
}

/** Follows the Dockerfile, with a folder for each stage's file system. Gives the last stage. */
async function replay(dockerfile, context) {
  const stages = new Map();
  let stage;
  for (const [, instruction, rest] of dockerfile.matchAll(/^([A-Z]+) (.*)$/gm)) {
    const words = rest.split(" ");
    if (instruction === "FROM") {
      stage = { root: folder(`stage-${stages.size}`), env: { ...ENV } };
      stages.set(words[2], stage);
    } else if (instruction === "WORKDIR") {
      stage.workdir = join(stage.root, rest);
      mkdirSync(stage.workdir);
    } else if (instruction === "COPY") {
      const from = words[0].startsWith("--from=")
        ? stages.get(words.shift().slice(7)).root
        : context;
      const to = join(stage.workdir, words.pop());
      for (const source of words.map((word) => join(from, word))) {
        const target = statSync(source).isDirectory() ? to : join(to, basename(source));
        await sh(`mkdir -p "${dirname(target)}" && cp -R "${source}" "${target}"`);
      }
    } else if (instruction === "RUN") {
      await sh(rest, stage.workdir, stage.env);
    } else if (instruction === "ENV") {
      for (const [name, value] of words.map((word) => word.split("="))) {
        stage.env[name] = value.replace(/^\//, `${stage.root}/`).replace("$PATH", ENV.PATH);
      }
    } else {
      stage[instruction] = rest;
    }
  }
  return stage;
}

/** Installs into a new project, and gives that project's folder. */
async function installFrom(source, name) {
  const project = folder(name);
  // The locked versions of our dependencies are the ones in npm's cache.
  const { packages } = JSON.parse(read("package-lock.json"));
  const locked = Object.entries(packages).filter(([path, { dev }]) => path && !dev);
  const lock = { lockfileVersion: 3, packages: { "": {}, ...Object.fromEntries(locked) } };
  writeFileSync(join(project, "package.json"), "{}");
  writeFileSync(join(project, "package-lock.json"), JSON.stringify(lock));
  await sh(`npm install --omit=optional "${source}"`, project);
  return project;
}

/** Serving loads the dependencies and the .proto files, which `--version` would not. */
async function expectToServe(program, cwd, env = ENV) {
  const config = `--config=${join(ROOT, "examples/config.yaml")}`;
  const args = ["serve", "--sandbox", config, "--listen=127.0.0.1:0", "--http-listen=127.0.0.1:0"];
  const child = spawn(program, args, { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(child, "exit");
  let log = "";
  child.stderr.on("data", (text) => (log += text));
  try {
    await vi.waitFor(() => expect(log).toContain('"msg":"ready"'), { timeout: 60_000 });
    const client = connectProvider(/"provider":"(.+?)"/.exec(log)[1]);
    const groups = await client.nodeGroups().finally(() => client.close());
    expect(groups.map(({ id }) => id)).toEqual(["autoscale-cx43", "autoscale-cx53"]);
  } finally {
    child.kill("SIGTERM");
  }
  expect(await exited).toEqual([0, null]);
}

describe.concurrent("outside the checkout", { timeout: 300_000 }, () => {
  it("the image runs, without development dependencies and not as root", async () => {
    const context = folder("context");
    for (const [, allowed] of read(".dockerignore").matchAll(/^!(.*)$/gm)) {
      cpSync(join(ROOT, allowed), join(context, allowed), { recursive: true });
    }
    const image = await replay(read("Dockerfile"), context);
    await expectToServe(JSON.parse(image.ENTRYPOINT)[0], image.workdir, image.env);
    expect(image.USER).toMatch(/^[1-9]\d*(:|$)/);
    const present = (name) => existsSync(join(image.workdir, "node_modules", name));
    expect(["typescript", "vitest", "oxlint", "yaml"].filter(present)).toEqual(["yaml"]);
  });

  it("the package from npm pack runs, and has what its README links to", async () => {
    const checkout = freshCheckout("packed");
    symlinkSync(join(ROOT, "node_modules"), join(checkout, "node_modules"));
    await sh("npm pack", checkout);
    const tarball = join(checkout, `${manifest.name}-${manifest.version}.tgz`);
    const project = await installFrom(tarball, "from-pack");
    await expectToServe("node_modules/.bin/hetzner-autoscaler", project);
    const links = [...read("README.md").matchAll(/(?:\]\(|src=")(?!https?:)([^)"#]+)/g)];
    const installed = (path) => existsSync(join(project, "node_modules", manifest.name, path));
    expect(links.map(([, path]) => path).filter((path) => !installed(path))).toEqual([]);
  });
});

// Each installs the development dependencies, builds, and installs again, which takes minutes.
describe.skipIf(!process.env.TEST_GLOBAL_INSTALL)(
  "the package from a git URL (needs TEST_GLOBAL_INSTALL)",
  { timeout: 1_800_000 },
  () => {
    it("builds itself and runs", async () => {
      const project = await installFrom(await gitUrl("repository"), "from-git");
      await expectToServe("node_modules/.bin/hetzner-autoscaler", project);
    });

    // A global install has no lock file, so npm asks its registry about every dependency.
    it("installs globally", async () => {
      const [prefix, source] = [folder("global"), await gitUrl("global-source")];
      await sh(`npm install --global --prefix="${prefix}" "${source}"`, prefix);
      await expectToServe("bin/hetzner-autoscaler", prefix);
    });
  },
);
