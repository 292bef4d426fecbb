import { minorsAhead, parseVersion } from "../units/version.js";
import type { Findings } from "../yaml/findings.js";
import { entriesOf, textOf } from "../yaml/tree.js";
import { isTrue, type Documents } from "./documents.js";

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** Talos 1.14: pkg/machinery/kubelet/kubelet.go. */
const PROTECTED_KEYS = words(`
  apiVersion authentication authorization cgroupRoot kind kubeletCgroups port protectKernelDefaults
  resolvConf rotateCertificates seccompDefault staticPodPath systemCgroups`);

/** Talos 1.14: controllers/k8s/kubelet_spec.go. `talosctl validate` lets these pass. */
const PROTECTED_FLAGS = words(`
  bootstrap-kubeconfig cert-dir config container-runtime container-runtime-endpoint kubeconfig`);

const KEYS_AS_OF = "v1.36.0";

/** The rest of KubeletConfiguration. `talosctl validate` lets any key pass, but the node does not. */
const OPEN_KEYS = words(`
  address allowedUnsafeSysctls cgroupDriver cgroupsPerQOS clusterDNS clusterDomain
  configMapAndSecretChangeDetectionStrategy containerLogMaxFiles containerLogMaxSize
  containerLogMaxWorkers containerLogMonitorInterval containerRuntimeEndpoint contentType
  cpuCFSQuota cpuCFSQuotaPeriod cpuManagerPolicy cpuManagerPolicyOptions cpuManagerReconcilePeriod
  crashLoopBackOff enableContentionProfiling enableControllerAttachDetach enableDebugFlagsHandler
  enableDebuggingHandlers enableProfilingHandler enableServer enableSystemLogHandler
  enableSystemLogQuery enforceNodeAllocatable eventBurst eventRecordQPS evictionHard
  evictionMaxPodGracePeriod evictionMinimumReclaim evictionPressureTransitionPeriod evictionSoft
  evictionSoftGracePeriod failCgroupV1 failSwapOn featureGates fileCheckFrequency hairpinMode
  healthzBindAddress healthzPort httpCheckFrequency imageGCHighThresholdPercent
  imageGCLowThresholdPercent imageMaximumGCAge imageMinimumGCAge
  imagePullCredentialsVerificationPolicy imageServiceEndpoint iptablesDropBit
  iptablesMasqueradeBit kernelMemcgNotification kubeAPIBurst kubeAPIQPS kubeReserved
  kubeReservedCgroup localStorageCapacityIsolation logging makeIPTablesUtilChains maxOpenFiles
  maxParallelImagePulls maxPods memoryManagerPolicy memoryReservationPolicy memorySwap
  memoryThrottlingFactor mergeDefaultEvictionSettings nodeLeaseDurationSeconds nodeStatusMaxImages
  nodeStatusReportFrequency nodeStatusUpdateFrequency oomScoreAdj podCIDR podLogsDir podPidsLimit
  podsPerCore preloadedImagesVerificationAllowlist providerID qosReserved readOnlyPort
  registerNode registerWithTaints registryBurst registryPullQPS reservedMemory reservedSystemCPUs
  runOnce runtimeRequestTimeout serializeImagePulls serverTLSBootstrap showHiddenMetricsForVersion
  shutdownGracePeriod shutdownGracePeriodByPodPriority shutdownGracePeriodCriticalPods
  singleProcessOOMKill staticPodURL staticPodURLHeader streamingConnectionIdleTimeout
  syncFrequency systemReserved systemReservedCgroup tlsCertFile tlsCipherSuites
  tlsCurvePreferences tlsMinVersion tlsPrivateKeyFile topologyManagerPolicy
  topologyManagerPolicyOptions topologyManagerScope tracing userNamespaces volumePluginDir
  volumeStatsAggPeriod`);

/** Reports the settings with which Talos starts no kubelet, or the kubelet makes no Node. */
export function checkKubeletSettings(documents: Documents, findings: Findings): void {
  const ownedByTalos = "Talos sets this itself, and starts no kubelet if it is stated; remove it";
  for (const [flag, { at }] of entriesOf(documents.get("args"))) {
    if (PROTECTED_FLAGS.has(flag)) findings.fault(at, ownedByTalos);
  }

  const { version = KEYS_AS_OF } = parseKubeletImage(textOf(documents.get("image")));
  const mayKnowMore = (minorsAhead(version, KEYS_AS_OF) ?? 0) > 0;
  for (const [key, { at }] of entriesOf(documents.get("config"))) {
    if (PROTECTED_KEYS.has(key)) {
      findings.fault(at, ownedByTalos);
    } else if (!OPEN_KEYS.has(key)) {
      findings[mayKnowMore ? "warn" : "fault"](
        at,
        `is no kubelet setting as of ${KEYS_AS_OF}, and Talos starts no kubelet with a key that it ` +
          "does not know; check its spelling",
      );
    }
  }

  const skip = documents.get("skipRegistration");
  const register =
    documents.get("args", "register-node") ?? documents.get("config", "registerNode");
  const off = isTrue(skip) ? skip : /^(false|f|0)$/i.test(textOf(register) ?? "") && register;
  if (off) findings.fault(off.at, "keeps the kubelet from making its Node; remove it");
}

const DEFAULT_REPOSITORY = "ghcr.io/siderolabs/kubelet";

interface KubeletImage {
  repository: string;
  version: string | undefined;
  /** `-fat`, `-slim` or nothing. It follows the version in the tag. */
  flavour: string;
}

export function parseKubeletImage(reference = DEFAULT_REPOSITORY): KubeletImage {
  const [named = ""] = reference.split("@");
  const colon = named.lastIndexOf(":");
  const tagged = colon > named.lastIndexOf("/");
  const tag = tagged ? named.slice(colon + 1) : "";
  const flavour = /-(fat|slim)$/.exec(tag)?.[0] ?? "";
  return {
    repository: tagged ? named.slice(0, colon) : named,
    version: parseVersion(tag.slice(0, tag.length - flavour.length)),
    flavour,
  };
}
