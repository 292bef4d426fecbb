import type { Command } from "commander";

export function addCertificateCommand(program: Command): void {
  program
    .command("certificate")
    .description("write a self-signed certificate for an expander on loopback")
    .requiredOption("--output-dir <folder>", "where tls.crt and tls.key are written or replaced")
    .action(async ({ outputDir }: { outputDir: string }) =>
      (await import("../autoscaler/grpc/self-signed.js")).writeSelfSigned(outputDir, Date.now()),
    );
}
