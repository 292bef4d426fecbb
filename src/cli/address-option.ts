import { InvalidArgumentError, Option } from "commander";
import { parseAddress } from "../autoscaler/grpc/address.js";

/** An address to listen on. The option's value stays the text that was typed. */
export function addressOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text) => {
    try {
      parseAddress(text);
      return text;
    } catch {
      throw new InvalidArgumentError("Write host:port, such as 127.0.0.1:9000.");
    }
  });
}
