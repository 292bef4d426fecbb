{{/* What `hetzner-autoscaler render autoscaler-flags` prints, as a YAML list. A test keeps them equal. */}}
{{- define "hetzner-autoscaler.autoscaler.flags" -}}
{{- $config := include "hetzner-autoscaler.config.root" . | fromJson -}}
{{- $joinMs := include "hetzner-autoscaler.config.milliseconds" (list "joinTimeout" (dig "jointimeout" "15m" $config)) -}}
- --cloud-provider=externalgrpc
- --cloud-config=/etc/hetzner-autoscaler/ca/cloud-config.yaml
- --expander={{ include "hetzner-autoscaler.autoscaler.expanders" $config }}
- --grpc-expander-url=127.0.0.1:8088
- --grpc-expander-cert=/etc/hetzner-autoscaler/expander/tls.crt
- --node-info-cache-expire-time=1m
- --startup-taint=node.cloudprovider.kubernetes.io/uninitialized
{{- range include "hetzner-autoscaler.autoscaler.startupTaints" . | fromJsonArray }}
- --startup-taint={{ . }}
{{- end }}
- --max-node-provision-time={{ include "hetzner-autoscaler.config.duration" (add $joinMs 300000) }}
{{- if include "hetzner-autoscaler.config.inAnyPool" (list $config "servertypes" "locations") }}
- --frequent-loops-enabled=true
{{- end }}
{{- if hasKey $config "scaledownunneededtime" }}
{{- $unneededMs := include "hetzner-autoscaler.config.milliseconds" (list "scaleDownUnneededTime" $config.scaledownunneededtime) }}
- --scale-down-unneeded-time={{ include "hetzner-autoscaler.config.duration" $unneededMs }}
{{- end }}
{{- if hasKey $config "scaledownutilizationthreshold" }}
- --scale-down-utilization-threshold={{ include "hetzner-autoscaler.config.share" $config.scaledownutilizationthreshold }}
{{- end }}
{{- if eq (include "hetzner-autoscaler.config.toggle" $config.ignoredaemonsetsutilization) "true" }}
- --ignore-daemonsets-utilization=true
{{- end }}
{{- if hasKey $config "skipnodeswithlocalstorage" }}
- --skip-nodes-with-local-storage={{ include "hetzner-autoscaler.config.toggle" $config.skipnodeswithlocalstorage }}
{{- end }}
{{- if hasKey $config "skipnodeswithsystempods" }}
- --skip-nodes-with-system-pods={{ include "hetzner-autoscaler.config.toggle" $config.skipnodeswithsystempods }}
{{- end }}
{{- if eq (include "hetzner-autoscaler.config.toggle" $config.capacitybuffers) "true" }}
- --capacity-buffer-controller-enabled=true
- --capacity-buffer-pod-injection-enabled=true
- --kube-api-content-type=application/json
{{- end }}
{{- end -}}

{{/* Ours, then the nearest built-in chain. The autoscaler allows nothing after `random`. */}}
{{- define "hetzner-autoscaler.autoscaler.expanders" -}}
{{- $builtIn := dict "leastnodes" (list "most-pods" "least-nodes") "leastwaste" (list "least-waste") "price" (list "price") "spread" (list) "random" (list "random") -}}
{{- $stated := .expander | default list -}}
{{- if kindIs "string" $stated }}{{ $stated = splitList "," (trim $stated) }}{{ end -}}
{{- $chain := list "grpc" -}}
{{- if include "hetzner-autoscaler.config.inAnyPool" (list . "servertypes" "locations") }}{{ $chain = append $chain "price" }}{{ end -}}
{{- range compact $stated | default (list "LeastWaste") -}}
  {{- $name := include "hetzner-autoscaler.config.fold" . -}}
  {{- if and $name (not (hasKey $builtIn $name)) -}}
    {{- fail (printf "config.expander: %q is not one of LeastNodes, LeastWaste, Price, Spread, Random" .) -}}
  {{- end -}}
  {{- if and $name (not (has "random" $chain)) }}{{ $chain = concat $chain (get $builtIn $name) }}{{ end -}}
{{- end -}}
{{- uniq $chain | join "," -}}
{{- end -}}

{{/*
The stated keys, and those in the worker configs that end in not-ready, as a JSON list. A search of
the text finds a taint in each of Talos's spellings. Kubernetes's own key is there only as a toleration.
*/}}
{{- define "hetzner-autoscaler.autoscaler.startupTaints" -}}
{{- $keys := .Values.autoscaler.startupTaints | default list -}}
{{- range .Values.secretFiles -}}
  {{- range (lookup "v1" "Secret" $.Release.Namespace .).data -}}
    {{- $text := regexReplaceAll "(?m)(^|\\s)#.*" (b64dec .) "" -}}
    {{- range regexFindAll "[\\w./-]*not-ready[\\w./-]*" $text -1 -}}
      {{- if and (hasSuffix "not-ready" .) (not (contains "kubernetes.io/" .)) }}{{ $keys = append $keys . }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- uniq $keys | sortAlpha | toJson -}}
{{- end -}}
