/** Resolves on the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function untilInterrupted(): Promise<void> {
  return new Promise((resolve) => {
    const interrupted = (): void => {
      process.off("SIGINT", interrupted).off("SIGTERM", interrupted);
      resolve();
    };
    process.on("SIGINT", interrupted).on("SIGTERM", interrupted);
  });
}
