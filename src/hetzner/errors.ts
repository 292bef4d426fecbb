/** Named for what the caller should do about it. */
export type ErrorClass = "out-of-stock" | "quota" | "transient" | "configuration" | "credentials";

export interface ErrorFacts {
  errorClass: ErrorClass;
  /** Hetzner's code, or ours for a fault on the way. */
  code: string;
  /** Some attempt of this write got no clear answer, so it may have taken effect or may yet. */
  outcomeUnknown?: boolean;
}

/** Its message holds no token and no user data. */
export class HetznerError extends Error {
  override readonly name = "HetznerError";
  readonly errorClass: ErrorClass;
  readonly code: string;
  readonly outcomeUnknown: boolean;

  constructor(message: string, facts: ErrorFacts) {
    super(message);
    this.errorClass = facts.errorClass;
    this.code = facts.code;
    this.outcomeUnknown = facts.outcomeUnknown ?? false;
  }
}
