// Hetzner's offer of mid 2026, in net euros. Prices outside Germany are approximations.

export const LOCATIONS = (
  [
    ["fsn1", "Falkenstein", "DE", "eu-central", 50.48, 12.37],
    ["nbg1", "Nuremberg", "DE", "eu-central", 49.45, 11.08],
    ["hel1", "Helsinki", "FI", "eu-central", 60.17, 24.94],
    ["ash", "Ashburn, VA", "US", "us-east", 39.05, -77.49],
    ["hil", "Hillsboro, OR", "US", "us-west", 45.54, -122.95],
    ["sin", "Singapore", "SG", "ap-southeast", 1.28, 103.83],
  ] as const
).map(([name, city, country, network_zone, latitude, longitude], index) => ({
  id: index + 1,
  name: name as string,
  description: city,
  country,
  city,
  latitude,
  longitude,
  network_zone: network_zone as string,
}));

export type Location = (typeof LOCATIONS)[number];

const EU = ["fsn1", "nbg1", "hel1"];
const US = ["ash", "hil"];
const EU_SIN = [...EU, "sin"];
const ALL = [...EU, ...US, "sin"];

type Row = [
  id: number,
  name: string,
  cores: number,
  memoryGb: number,
  diskGb: number,
  hourly: number,
  monthly: number,
  locations: string[],
];

const ROWS: Row[] = [
  [22, "cpx11", 2, 2, 40, 0.028, 17.49, US],
  [23, "cpx21", 3, 4, 80, 0.0513, 31.99, US],
  [24, "cpx31", 4, 8, 160, 0.1001, 62.49, US],
  [25, "cpx41", 8, 16, 240, 0.1931, 120.49, US],
  [26, "cpx51", 16, 32, 360, 0.3814, 237.99, US],
  [45, "cax11", 2, 4, 40, 0.0096, 5.99, EU],
  [93, "cax21", 4, 8, 80, 0.0168, 10.49, EU],
  [94, "cax31", 8, 16, 160, 0.0336, 20.99, EU],
  [95, "cax41", 16, 32, 320, 0.0657, 40.99, EU],
  [96, "ccx13", 2, 8, 80, 0.0689, 42.99, ALL],
  [97, "ccx23", 4, 16, 160, 0.1378, 85.99, ALL],
  [98, "ccx33", 8, 32, 240, 0.2219, 138.49, ALL],
  [99, "ccx43", 16, 64, 360, 0.4423, 275.99, ALL],
  [100, "ccx53", 32, 128, 600, 0.855, 533.49, ALL],
  [101, "ccx63", 48, 192, 960, 1.3678, 853.49, ALL],
  [108, "cpx12", 1, 2, 40, 0.0184, 11.49, ["hel1", "sin"]],
  [109, "cpx22", 2, 4, 80, 0.0312, 19.49, EU_SIN],
  [110, "cpx32", 4, 8, 160, 0.0569, 35.49, EU_SIN],
  [111, "cpx42", 8, 16, 320, 0.1114, 69.49, EU_SIN],
  [112, "cpx52", 12, 24, 480, 0.161, 100.49, EU_SIN],
  [113, "cpx62", 16, 32, 640, 0.2083, 129.99, EU_SIN],
  [114, "cx23", 2, 4, 40, 0.0088, 5.49, EU],
  [115, "cx33", 4, 8, 80, 0.0136, 8.49, EU],
  [116, "cx43", 8, 16, 160, 0.0256, 15.99, EU],
  [117, "cx53", 16, 32, 320, 0.0473, 29.49, EU],
];

const HELSINKI_FACTOR = 0.85;

export interface Price {
  hourly: number;
  monthly: number;
}

export const IPV4_PRICE: Price = { hourly: 0.0008, monthly: 0.5 };

/** One server type in one location. */
export interface Offering {
  location: Location;
  price: Price | undefined;
  /** How many more creates succeed. */
  stock: number;
  /** What the catalogue says about the stock, which need not be true. */
  flaggedAvailable: boolean;
  deprecation?: { announcedAt: number; unavailableAfter: number };
}

export interface CatalogueType {
  id: number;
  name: string;
  cores: number;
  memoryGb: number;
  diskGb: number;
  architecture: "amd64" | "arm64";
  dedicated: boolean;
  /** No longer listed or sold, though servers of it still run. */
  retired: boolean;
  offerings: Offering[];
}

export function fullCatalogue(): CatalogueType[] {
  return ROWS.map(([id, name, cores, memoryGb, diskGb, hourly, monthly, where]) => ({
    id,
    name,
    cores,
    memoryGb,
    diskGb,
    architecture: name.startsWith("cax") ? "arm64" : "amd64",
    dedicated: name.startsWith("ccx"),
    retired: false,
    offerings: LOCATIONS.filter((location) => where.includes(location.name)).map((location) => {
      const factor = location.name === "hel1" && /^c[pc]x/.test(name) ? HELSINKI_FACTOR : 1;
      const price = {
        hourly: Math.round(hourly * factor * 10_000) / 10_000,
        monthly: Math.round(monthly * factor * 100) / 100,
      };
      return { location, price, stock: Infinity, flaggedAvailable: true };
    }),
  }));
}
