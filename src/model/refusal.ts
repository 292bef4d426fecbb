/** A request that we will not carry out. The kind says whether to wait, ask for less or fix it. */
export class Refusal extends Error {
  override readonly name = "Refusal";

  constructor(
    readonly kind: "no-room" | "unknown-group" | "invalid" | "not-now" | "not-ready",
    message: string,
  ) {
    super(message);
  }
}
