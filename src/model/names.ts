// The labels, annotations, taints and namespaces that more than one part of the program relies on.

export const OUR_DOMAIN = "hetzner-autoscaler";
export const CLUSTER_LABEL = `${OUR_DOMAIN}/cluster`;
export const CLUSTER_UID_LABEL = `${OUR_DOMAIN}/cluster-uid`;
export const POOL_LABEL = `${OUR_DOMAIN}/pool`;
/** Other tools know autoscaled servers and Nodes by this label. */
export const NODE_GROUP_LABEL = "hcloud/node-group";

export const REGION_LABEL = "topology.kubernetes.io/region";
export const ZONE_LABEL = "topology.kubernetes.io/zone";
export const BETA_REGION_LABEL = "failure-domain.beta.kubernetes.io/region";
export const BETA_ZONE_LABEL = "failure-domain.beta.kubernetes.io/zone";
export const INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type";
export const HOSTNAME_LABEL = "kubernetes.io/hostname";
export const CSI_LOCATION_LABEL = "csi.hetzner.cloud/location";
export const CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane";
export const TAG_PREFIX = "tag.geass.dev/";
export const GEASS_NAMESPACE = "geass-system";

/** CA 1.31 to 1.36 counts a node with a taint under this prefix as still starting. */
export const STARTUP_TAINT_PREFIX = "startup-taint.cluster-autoscaler.kubernetes.io/";
export const STARTUP_TAINT = `${STARTUP_TAINT_PREFIX}${OUR_DOMAIN}`;
/** The kubelet sets it, and a CCM such as Hetzner's 1.35 lifts it in the write that sets region and zone. */
export const UNINITIALIZED_TAINT = "node.cloudprovider.kubernetes.io/uninitialized";
/** Keeps pods off the server of `doctor --launch`. CA 1.31 to 1.36 ignores this prefix. */
export const TRIAL_TAINT = {
  key: `status-taint.cluster-autoscaler.kubernetes.io/${OUR_DOMAIN}-trial`,
  value: "",
  effect: "NoSchedule",
} as const;
export const CA_DELETING_TAINT = "ToBeDeletedByClusterAutoscaler";
export const SCALE_DOWN_DISABLED = "cluster-autoscaler.kubernetes.io/scale-down-disabled";

/** Marks a `scale-down-disabled` as ours. */
export const HOLD_ANNOTATION = `${OUR_DOMAIN}/holds-scale-down`;

/** When a ReplicaSet scales in, the pods with the lowest cost go first. */
export const POD_DELETION_COST = "controller.kubernetes.io/pod-deletion-cost";
