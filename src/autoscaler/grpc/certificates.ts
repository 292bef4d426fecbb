import { createPrivateKey, X509Certificate } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { experimental, type ServerCredentials } from "@grpc/grpc-js";
import { whyUnreadable } from "../../runtime/files.js";
import { messageOf } from "../../runtime/log.js";
import { startLoop, type Scope } from "../../runtime/loop.js";
import { SECOND } from "../../units/duration.js";

/** Paths of PEM files. With `clientCa`, a client must show a certificate that it signed. */
export interface TlsFiles {
  cert: string;
  key: string;
  clientCa?: string;
}

interface Certificates {
  credentials: ServerCredentials;
  /** When handshakes will begin to fail, in milliseconds since the epoch. */
  expiry(): number;
}

interface Bundle {
  cert: Buffer;
  key: Buffer;
  clientCa: Buffer | undefined;
  expiresAt: number;
}

const RELOAD_INTERVAL_MS = 5 * SECOND;
const PEM_CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;

/**
 * Serves the files as they change. grpc-js has a watcher too, but it drops every connection while
 * a file is missing or half written; this one keeps the last good set.
 */
export async function watchCertificates(scope: Scope, files: TlsFiles): Promise<Certificates> {
  let bundle = await readBundle(files);
  let fault: string | undefined;
  const subscribers = new Map<object, () => void>();
  const subscribe = (listener: object, notify: () => void): void => {
    subscribers.set(listener, notify);
    // grpc-js misses an update that comes while it is still subscribing.
    process.nextTick(notify);
  };
  const source: experimental.CertificateProvider = {
    addIdentityCertificateListener: (listener) =>
      subscribe(listener, () => listener({ certificate: bundle.cert, privateKey: bundle.key })),
    addCaCertificateListener: (listener) =>
      subscribe(listener, () =>
        listener(bundle.clientCa ? { caCertificate: bundle.clientCa } : null),
      ),
    removeIdentityCertificateListener: (listener) => subscribers.delete(listener),
    removeCaCertificateListener: (listener) => subscribers.delete(listener),
  };

  async function reload(): Promise<void> {
    try {
      const next = await readBundle(files);
      fault = undefined;
      if (contentOf(next) === contentOf(bundle)) return;
      bundle = next;
      for (const notify of subscribers.values()) notify();
      const expires = new Date(next.expiresAt).toISOString();
      scope.log.info({ cert: files.cert, expires }, "certificates reloaded");
    } catch (error) {
      if (messageOf(error) === fault) return;
      fault = messageOf(error);
      scope.log.warn({ error: fault }, "keeping the last good certificates");
    }
  }
  startLoop(scope, { name: "certificate reload", intervalMs: RELOAD_INTERVAL_MS, pass: reload });

  const mutual = files.clientCa !== undefined;
  return {
    credentials: experimental.createCertificateProviderServerCredentials(
      source,
      mutual ? source : null,
      mutual,
    ),
    expiry: () => bundle.expiresAt,
  };
}

async function readBundle(files: TlsFiles): Promise<Bundle> {
  const cert = await readCertificates(files.cert);
  const key = await explaining(`cannot read the TLS key ${files.key}`, () => readFile(files.key));
  const ca = files.clientCa === undefined ? undefined : await readCertificates(files.clientCa);
  await explaining(`${files.key} is not a usable key for ${files.cert}`, () => {
    createSecureContext({ cert: cert.pem, key });
    // OpenSSL compares the two only when they are of one algorithm.
    if (!cert.chain[0]?.checkPrivateKey(createPrivateKey(key))) throw new Error("they differ");
  });
  const ends = ({ validTo }: X509Certificate): number => Date.parse(validTo);
  // A chain needs all of its links, but any one authority will do.
  const trustEnds = ca ? Math.max(...ca.chain.map(ends)) : Infinity;
  const expiresAt = Math.min(trustEnds, ...cert.chain.map(ends));
  return { cert: cert.pem, key, clientCa: ca?.pem, expiresAt };
}

function readCertificates(path: string): Promise<{ pem: Buffer; chain: X509Certificate[] }> {
  return explaining(`cannot read the TLS certificate ${path}`, async () => {
    const pem = await readFile(path);
    const blocks = pem.toString().match(PEM_CERTIFICATE);
    if (!blocks) throw new Error("it holds no PEM certificate");
    return { pem, chain: blocks.map((block) => new X509Certificate(block)) };
  });
}

async function explaining<T>(what: string, work: () => T | Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw new Error(`${what}: ${whyUnreadable(error)}`, { cause: error });
  }
}

function contentOf({ cert, key, clientCa }: Bundle): string {
  return [cert, key, clientCa].join("\n");
}
