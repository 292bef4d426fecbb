/** A sandbox server, as the software that boots on it sees it. */
export interface Machine {
  id: number;
  name: string;
  serverType: string;
  cores: number;
  memoryGb: number;
  diskGb: number;
  architecture: "amd64" | "arm64";
  location: string;
  userData: string;
  /** What the image really holds, whatever its labels say. Undefined if it is not Talos. */
  talosVersion: string | undefined;
}

/** Where the sandbox's Hetzner project meets its cluster. */
export interface Machines {
  onMachine(listener: (machine: Machine, change: "booted" | "stopped" | "deleted") => void): void;
}
