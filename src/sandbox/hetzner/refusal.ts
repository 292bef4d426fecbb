const CODES = {
  json_error: [400, "invalid JSON"],
  unauthorized: [401, "unable to authenticate"],
  token_readonly: [401, "the token is read-only"],
  forbidden: [403, "insufficient permissions"],
  maintenance: [403, "blocked by maintenance"],
  resource_limit_exceeded: [403, "server limit exceeded"],
  not_found: [404, "not found"],
  uniqueness_error: [409, "name is already used"],
  conflict: [409, "the resource changed during the request"],
  deprecated_api_endpoint: [410, "this endpoint was removed"],
  resource_unavailable: [412, "error during placement"],
  invalid_input: [422, "invalid input"],
  no_subnet_available: [422, "the network has no free address for the server"],
  placement_error: [422, "error during placement"],
  placement_group_member_limit_reached: [422, "the placement group is full"],
  server_already_attached: [422, "server is already attached to the network"],
  service_error: [422, "error within a service"],
  locked: [423, "cannot perform operation because server is locked"],
  protected: [423, "the server is protected"],
  rate_limit_exceeded: [429, "limit of requests per hour reached"],
  server_error: [500, "internal server error"],
  bad_gateway: [502, "the backend did not answer"],
  unavailable: [503, "service unavailable"],
  timeout: [504, "the request timed out"],
} as const;

export type ErrorCode = keyof typeof CODES;

/** An error response, thrown from wherever the request is found wanting. */
export class Refusal extends Error {
  readonly status: number;
  readonly body: object;

  constructor(code: ErrorCode, message: string = CODES[code][1], details: object | null = null) {
    super(message);
    this.status = CODES[code][0];
    this.body = { error: { code, message, details } };
  }
}

export function invalidField(name: string, message: string): Refusal {
  const details = { fields: [{ name, messages: [message] }] };
  return new Refusal("invalid_input", `invalid input in field '${name}'`, details);
}

export function limitExceeded(name: string, message: string): Refusal {
  return new Refusal("resource_limit_exceeded", message, { limits: [{ name }] });
}

export function found<T>(resource: T | undefined, kind: string): T {
  if (resource === undefined) throw new Refusal("not_found", `${kind} not found`);
  return resource;
}
