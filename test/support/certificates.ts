import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as x509 from "@peculiar/x509";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY = 86_400_000;

x509.cryptoProvider.set(webcrypto);

/** Whole seconds, as a certificate stores them. */
function daysFromNow(days: number) {
  return new Date(Math.floor(Date.now() / 1000) * 1000 + days * DAY);
}

function newKeys() {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}

/** A certificate authority. Its leaves are PEM, and serve as client or as server on loopback. */
export async function createAuthority({ days = 365 } = {}) {
  const keys = await newKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    name: `CN=test authority ${webcrypto.randomUUID()}`,
    notBefore: daysFromNow(-2),
    notAfter: daysFromNow(days),
    signingAlgorithm: ALGORITHM,
    keys,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const ca = `${authority.toString("pem")}\n`;

  async function issue({ days: leafDays = 30, ip = "127.0.0.1" } = {}) {
    const leafKeys = await newKeys();
    const leaf = await x509.X509CertificateGenerator.create({
      subject: "CN=localhost",
      issuer: authority.subject,
      notBefore: daysFromNow(-2),
      notAfter: daysFromNow(leafDays),
      signingAlgorithm: ALGORITHM,
      publicKey: leafKeys.publicKey,
      signingKey: keys.privateKey,
      extensions: [
        new x509.SubjectAlternativeNameExtension([
          { type: "dns", value: "localhost" },
          { type: "ip", value: ip },
        ]),
        new x509.ExtendedKeyUsageExtension([
          x509.ExtendedKeyUsage.serverAuth,
          x509.ExtendedKeyUsage.clientAuth,
        ]),
      ],
    });
    return {
      ca,
      cert: `${leaf.toString("pem")}\n`,
      key: String(KeyObject.from(leafKeys.privateKey).export({ type: "pkcs8", format: "pem" })),
      expiresAt: leaf.notAfter.getTime(),
    };
  }

  return { ca, expiresAt: authority.notAfter.getTime(), issue };
}

/** Writes a leaf under the names that a Kubernetes TLS Secret uses, and gives the paths. */
export function writeCertificates(directory: string, leaf: { ca; cert; key }) {
  const paths = {
    cert: join(directory, "tls.crt"),
    key: join(directory, "tls.key"),
    clientCa: join(directory, "ca.crt"),
  };
  mkdirSync(directory, { recursive: true });
  writeFileSync(paths.cert, leaf.cert);
  writeFileSync(paths.key, leaf.key);
  writeFileSync(paths.clientCa, leaf.ca);
  return paths;
}
