import { listAll, withQuery, type KubeApi } from "./api.js";

export interface SeenEvent {
  at: number;
  reason: string;
  message: string;
}

interface EventObject {
  metadata: { creationTimestamp: string };
  involvedObject: { uid?: string };
  lastTimestamp?: string | null;
  reason?: string;
  message?: string;
}

/** The last Event that a component has recorded on each object, by the object's UID. */
export async function lastEventsOf(
  api: KubeApi,
  component: string,
): Promise<Map<string, SeenEvent>> {
  const path = withQuery("/api/v1/events", { fieldSelector: `source=${component}` });
  const events = await listAll(api, path, (event: EventObject) => {
    const { metadata, involvedObject, lastTimestamp, reason = "", message = "" } = event;
    const at = Date.parse(lastTimestamp ?? metadata.creationTimestamp);
    return [involvedObject.uid ?? "", { at, reason, message }] as const;
  });
  return new Map(events.toSorted(([, a], [, b]) => a.at - b.at));
}
