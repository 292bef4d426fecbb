# Prometheus alert rules, for one cluster. docs/troubleshooting.md has a section for each.
groups:
  - name: hetzner-autoscaler
    rules:
      - alert: HetznerAutoscalerNoLeader
        expr: absent(hetzner_autoscaler_leader == 1)
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No provider leads, so no server is bought or removed.
          runbook: docs/troubleshooting.md#hetznerautoscalernoleader

      - alert: HetznerAutoscalerNotCalled
        expr: |-
          max(hetzner_autoscaler_leader) == 1 unless
            sum(rate(hetzner_autoscaler_grpc_call_duration_seconds_count{method="Refresh"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: The cluster-autoscaler does not call, so Pending pods get no servers.
          runbook: docs/troubleshooting.md#hetznerautoscalernotcalled

      - alert: HetznerAutoscalerExpanderUnused
        expr: |-
          count(hetzner_autoscaler_certificate_expiry_timestamp_seconds{port="expander"})
            and sum(hetzner_autoscaler_grpc_call_duration_seconds_count{method="NodeGroupIncreaseSize"}) > 0
            unless sum(hetzner_autoscaler_grpc_call_duration_seconds_count{method="BestOptions"}) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The cluster-autoscaler buys servers without asking our expander.
          runbook: docs/troubleshooting.md#hetznerautoscalerexpanderunused

      - alert: HetznerAutoscalerStandstill
        expr: hetzner_autoscaler_standstill{cause!="enabled"} == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Nothing is created or deleted, for lack of fresh data from {{ $labels.cause }}.
          runbook: docs/troubleshooting.md#hetznerautoscalerstandstill

      - alert: HetznerAutoscalerPoolStopped
        # A refusal pauses a pool for only 3 minutes, and the window bridges the gaps.
        expr: max_over_time(hetzner_autoscaler_pool_blocked{limit=~"settings|token|quota|price|backoff"}[10m])
        for: 11m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} cannot buy servers ({{ $labels.limit }}).
          runbook: docs/troubleshooting.md#hetznerautoscalerpoolstopped

      - alert: HetznerAutoscalerCeilingReached
        expr: hetzner_autoscaler_pool_blocked{limit=~"max.+|serverLimit|network|budget"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The ceiling {{ $labels.limit }} keeps pool {{ $labels.pool }} from growing.
          runbook: docs/troubleshooting.md#hetznerautoscalerceilingreached

      - alert: HetznerAutoscalerRunRateNearCeiling
        expr: hetzner_autoscaler_ceiling_used / hetzner_autoscaler_ceiling_limit{ceiling="maxMonthlyCost"} > 0.9
        for: 1h
        labels:
          severity: info
        annotations:
          summary: The run rate is over 90% of maxMonthlyCost.
          runbook: docs/troubleshooting.md#hetznerautoscalerrunratenearceiling

      - alert: HetznerAutoscalerBillOutrunsCeiling
        # A server's hourly price reaches its monthly price in about 26 days.
        expr: |-
          sum(increase(hetzner_autoscaler_billed_cost_total[1d]))
            > max(hetzner_autoscaler_ceiling_limit{ceiling="maxMonthlyCost"}) / 20
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: The last day's bill is over a twentieth of maxMonthlyCost.
          runbook: docs/troubleshooting.md#hetznerautoscalerbilloutrunsceiling

      - alert: HetznerAutoscalerBudgetNearlySpent
        expr: sum(hetzner_autoscaler_month_spent) / max(hetzner_autoscaler_budget_monthly) >= 0.8
        labels:
          severity: info
        annotations:
          summary: 80% of this month's budget is spent.
          runbook: docs/troubleshooting.md#hetznerautoscalerbudgetnearlyspent

      - alert: HetznerAutoscalerBudgetForecastOver
        expr: sum(hetzner_autoscaler_month_forecast) > max(hetzner_autoscaler_budget_monthly)
        labels:
          severity: warning
        annotations:
          summary: The servers of this moment will cost more than this month's budget.
          runbook: docs/troubleshooting.md#hetznerautoscalerbudgetforecastover

      - alert: HetznerAutoscalerSoldOut
        expr: min by (pool) (hetzner_autoscaler_group_sold_out) == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Every offering of pool {{ $labels.pool }} is sold out.
          runbook: docs/troubleshooting.md#hetznerautoscalersoldout

      - alert: HetznerAutoscalerPoolBelowMin
        expr: |-
          sum without (state) (hetzner_autoscaler_pool_servers{state="ready"})
            < hetzner_autoscaler_pool_min_servers
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Pool {{ $labels.pool }} has fewer ready nodes than its min.
          runbook: docs/troubleshooting.md#hetznerautoscalerpoolbelowmin

      - alert: HetznerAutoscalerDeleteStuck
        expr: hetzner_autoscaler_pool_servers{state="deleting"} > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: A server of pool {{ $labels.pool }} cannot be deleted, and is still billed.
          runbook: docs/troubleshooting.md#hetznerautoscalerdeletestuck

      - alert: HetznerAutoscalerRolloutBlocked
        expr: hetzner_autoscaler_rollout_state{state="blocked"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: Recycling is blocked.
          runbook: docs/troubleshooting.md#hetznerautoscalerrolloutblocked

      - alert: HetznerAutoscalerRequestsFailing
        expr: |-
          sum(rate(hetzner_autoscaler_hetzner_requests_total{status=~"0|401|403|429|5.."}[10m]))
            / sum(rate(hetzner_autoscaler_hetzner_requests_total[10m])) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Over a quarter of the requests to Hetzner fail.
          runbook: docs/troubleshooting.md#hetznerautoscalerrequestsfailing

      - alert: HetznerAutoscalerRequestBudgetLow
        expr: hetzner_autoscaler_hetzner_requests_remaining < 360
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The Hetzner project's rate limit is nearly used up.
          runbook: docs/troubleshooting.md#hetznerautoscalerrequestbudgetlow

      - alert: HetznerAutoscalerConfigFaulty
        expr: hetzner_autoscaler_config_faulty == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The config file has a fault, so its last good version stays in force.
          runbook: docs/troubleshooting.md#hetznerautoscalerconfigfaulty

      - alert: HetznerAutoscalerCertificateExpiring
        expr: hetzner_autoscaler_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The certificate of the {{ $labels.port }} port expires within 14 days.
          runbook: docs/troubleshooting.md#hetznerautoscalercertificateexpiring

      - alert: HetznerAutoscalerNeedsAttention
        expr: hetzner_autoscaler_conditions{reason=~"StrayServers|TypeDeprecated|SnapshotMissing|ProviderIdMismatch|PlacementFailing|ScaleDownStuck"} > 0
        for: 1h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.reason }} has stood for an hour."
          runbook: docs/troubleshooting.md#hetznerautoscalerneedsattention
