# Each alert is first quiet and then fires. Run: promtool test rules alerts.test.yaml
rule_files:
  - alerts.yaml
tests:
  - name: HetznerAutoscalerNoLeader
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_leader
        values: 1x20 0x30
    alert_rule_test:
      - alertname: HetznerAutoscalerNoLeader
        eval_time: 29m
      - alertname: HetznerAutoscalerNoLeader
        eval_time: 35m
        exp_alerts:
          - exp_labels:
              severity: critical
            exp_annotations:
              summary: No provider leads, so no server is bought or removed.
              runbook: docs/troubleshooting.md#hetznerautoscalernoleader

  - name: HetznerAutoscalerNotCalled
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_leader
        values: 1x60
      - series: hetzner_autoscaler_grpc_call_duration_seconds_count{method="Refresh",code="OK"}
        values: 0+6x30 180x29
    alert_rule_test:
      - alertname: HetznerAutoscalerNotCalled
        eval_time: 40m
      - alertname: HetznerAutoscalerNotCalled
        eval_time: 50m
        exp_alerts:
          - exp_labels:
              severity: critical
            exp_annotations:
              summary: The cluster-autoscaler does not call, so Pending pods get no servers.
              runbook: docs/troubleshooting.md#hetznerautoscalernotcalled

  - name: HetznerAutoscalerExpanderUnused
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_certificate_expiry_timestamp_seconds{port="expander"}
        values: 7776000x60
      - series: hetzner_autoscaler_grpc_call_duration_seconds_count{method="NodeGroupIncreaseSize",code="OK"}
        values: _x10 1x50
      - series: hetzner_autoscaler_grpc_call_duration_seconds_count{method="BestOptions",code="OK"}
        values: _x30 1x30
    alert_rule_test:
      - alertname: HetznerAutoscalerExpanderUnused
        eval_time: 9m
      - alertname: HetznerAutoscalerExpanderUnused
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: The cluster-autoscaler buys servers without asking our expander.
              runbook: docs/troubleshooting.md#hetznerautoscalerexpanderunused
      - alertname: HetznerAutoscalerExpanderUnused
        eval_time: 35m

  - name: HetznerAutoscalerStandstill
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_standstill{cause="hetzner"}
        values: 1x30
      - series: hetzner_autoscaler_standstill{cause="enabled"}
        values: 1x30
    alert_rule_test:
      - alertname: HetznerAutoscalerStandstill
        eval_time: 9m
      - alertname: HetznerAutoscalerStandstill
        eval_time: 15m
        exp_alerts:
          - exp_labels:
              severity: critical
              cause: hetzner
            exp_annotations:
              summary: Nothing is created or deleted, for lack of fresh data from hetzner.
              runbook: docs/troubleshooting.md#hetznerautoscalerstandstill

  - name: HetznerAutoscalerPoolStopped
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_pool_blocked{pool="web",limit="quota"}
        values: 1x3 stale
      - series: hetzner_autoscaler_pool_blocked{pool="blip",limit="settings"}
        values: 1 stale
      - series: hetzner_autoscaler_pool_blocked{pool="full",limit="max"}
        values: 1x30
    alert_rule_test:
      - alertname: HetznerAutoscalerPoolStopped
        eval_time: 10m
      - alertname: HetznerAutoscalerPoolStopped
        eval_time: 12m
        exp_alerts:
          - exp_labels:
              severity: warning
              pool: web
              limit: quota
            exp_annotations:
              summary: Pool web cannot buy servers (quota).
              runbook: docs/troubleshooting.md#hetznerautoscalerpoolstopped

  - name: HetznerAutoscalerCeilingReached
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_pool_blocked{pool="web",limit="maxMonthlyCost"}
        values: 1x40
      - series: hetzner_autoscaler_pool_blocked{pool="full",limit="max"}
        values: 1x40
    alert_rule_test:
      - alertname: HetznerAutoscalerCeilingReached
        eval_time: 29m
      - alertname: HetznerAutoscalerCeilingReached
        eval_time: 35m
        exp_alerts:
          - exp_labels:
              severity: warning
              pool: web
              limit: maxMonthlyCost
            exp_annotations:
              summary: The ceiling maxMonthlyCost keeps pool web from growing.
              runbook: docs/troubleshooting.md#hetznerautoscalerceilingreached

  - name: HetznerAutoscalerRunRateNearCeiling
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_ceiling_used{ceiling="maxMonthlyCost"}
        values: 130x70 140x70
      - series: hetzner_autoscaler_ceiling_limit{ceiling="maxMonthlyCost"}
        values: 150x140
      - series: hetzner_autoscaler_ceiling_used{ceiling="maxCores"}
        values: 64x140
      - series: hetzner_autoscaler_ceiling_limit{ceiling="maxCores"}
        values: 64x140
    alert_rule_test:
      - alertname: HetznerAutoscalerRunRateNearCeiling
        eval_time: 70m
      - alertname: HetznerAutoscalerRunRateNearCeiling
        eval_time: 135m
        exp_alerts:
          - exp_labels:
              severity: info
              ceiling: maxMonthlyCost
            exp_annotations:
              summary: The run rate is over 90% of maxMonthlyCost.
              runbook: docs/troubleshooting.md#hetznerautoscalerrunratenearceiling

  - name: HetznerAutoscalerBillOutrunsCeiling
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_billed_cost_total{pool="web",currency="EUR"}
        values: 0+0.004x1500 6.01+0.01x600
      - series: hetzner_autoscaler_ceiling_limit{ceiling="maxMonthlyCost"}
        values: 150x2100
    alert_rule_test:
      - alertname: HetznerAutoscalerBillOutrunsCeiling
        eval_time: 25h
      - alertname: HetznerAutoscalerBillOutrunsCeiling
        eval_time: 34h
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: The last day's bill is over a twentieth of maxMonthlyCost.
              runbook: docs/troubleshooting.md#hetznerautoscalerbilloutrunsceiling

  - name: HetznerAutoscalerBudgetNearlySpent
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_month_spent{pool="web",currency="EUR"}
        values: 109x2 110x2
      - series: hetzner_autoscaler_month_spent{pool="db",currency="EUR"}
        values: 50x5
      - series: hetzner_autoscaler_budget_monthly{currency="EUR"}
        values: 200x5
    alert_rule_test:
      - alertname: HetznerAutoscalerBudgetNearlySpent
        eval_time: 2m
      - alertname: HetznerAutoscalerBudgetNearlySpent
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              severity: info
            exp_annotations:
              summary: 80% of this month's budget is spent.
              runbook: docs/troubleshooting.md#hetznerautoscalerbudgetnearlyspent

  - name: HetznerAutoscalerBudgetForecastOver
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_month_forecast{pool="web",currency="EUR"}
        values: 150x2 151x2
      - series: hetzner_autoscaler_month_forecast{pool="db",currency="EUR"}
        values: 50x5
      - series: hetzner_autoscaler_budget_monthly{currency="EUR"}
        values: 200x5
    alert_rule_test:
      - alertname: HetznerAutoscalerBudgetForecastOver
        eval_time: 2m
      - alertname: HetznerAutoscalerBudgetForecastOver
        eval_time: 3m
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: The servers of this moment will cost more than this month's budget.
              runbook: docs/troubleshooting.md#hetznerautoscalerbudgetforecastover

  - name: HetznerAutoscalerSoldOut
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_group_sold_out{pool="web",location="fsn1"}
        values: 1x30
      - series: hetzner_autoscaler_group_sold_out{pool="bridged",location="fsn1"}
        values: 1x30
      - series: hetzner_autoscaler_group_sold_out{pool="bridged",location="nbg1"}
        values: "0x30"
    alert_rule_test:
      - alertname: HetznerAutoscalerSoldOut
        eval_time: 14m
      - alertname: HetznerAutoscalerSoldOut
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              severity: warning
              pool: web
            exp_annotations:
              summary: Every offering of pool web is sold out.
              runbook: docs/troubleshooting.md#hetznerautoscalersoldout

  - name: HetznerAutoscalerPoolBelowMin
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_pool_servers{pool="web",state="ready"}
        values: 1x40
      - series: hetzner_autoscaler_pool_servers{pool="web",state="starting"}
        values: 1x40
      - series: hetzner_autoscaler_pool_min_servers{pool="web"}
        values: 2x40
      - series: hetzner_autoscaler_pool_servers{pool="db",state="ready"}
        values: 2x40
      - series: hetzner_autoscaler_pool_min_servers{pool="db"}
        values: 2x40
    alert_rule_test:
      - alertname: HetznerAutoscalerPoolBelowMin
        eval_time: 29m
      - alertname: HetznerAutoscalerPoolBelowMin
        eval_time: 35m
        exp_alerts:
          - exp_labels:
              severity: warning
              pool: web
            exp_annotations:
              summary: Pool web has fewer ready nodes than its min.
              runbook: docs/troubleshooting.md#hetznerautoscalerpoolbelowmin

  - name: HetznerAutoscalerDeleteStuck
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_pool_servers{pool="web",state="deleting"}
        values: 1x40
      - series: hetzner_autoscaler_pool_servers{pool="db",state="deleting"}
        values: 1x2 0x38
    alert_rule_test:
      - alertname: HetznerAutoscalerDeleteStuck
        eval_time: 29m
      - alertname: HetznerAutoscalerDeleteStuck
        eval_time: 35m
        exp_alerts:
          - exp_labels:
              severity: warning
              pool: web
              state: deleting
            exp_annotations:
              summary: A server of pool web cannot be deleted, and is still billed.
              runbook: docs/troubleshooting.md#hetznerautoscalerdeletestuck

  - name: HetznerAutoscalerRolloutBlocked
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_rollout_state{state="blocked"}
        values: 0x40 1x40
      - series: hetzner_autoscaler_rollout_state{state="running"}
        values: 1x40 0x40
    alert_rule_test:
      - alertname: HetznerAutoscalerRolloutBlocked
        eval_time: 40m
      - alertname: HetznerAutoscalerRolloutBlocked
        eval_time: 75m
        exp_alerts:
          - exp_labels:
              severity: warning
              state: blocked
            exp_annotations:
              summary: Recycling is blocked.
              runbook: docs/troubleshooting.md#hetznerautoscalerrolloutblocked

  - name: HetznerAutoscalerRequestsFailing
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_hetzner_requests_total{status="200"}
        values: 0+4x70
      - series: hetzner_autoscaler_hetzner_requests_total{status="404"}
        values: 0+4x70
      - series: hetzner_autoscaler_hetzner_requests_total{status="503"}
        values: 0x30 8+8x40
    alert_rule_test:
      - alertname: HetznerAutoscalerRequestsFailing
        eval_time: 30m
      - alertname: HetznerAutoscalerRequestsFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: Over a quarter of the requests to Hetzner fail.
              runbook: docs/troubleshooting.md#hetznerautoscalerrequestsfailing

  - name: HetznerAutoscalerRequestBudgetLow
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_hetzner_requests_remaining
        values: 720x20 100x30
    alert_rule_test:
      - alertname: HetznerAutoscalerRequestBudgetLow
        eval_time: 20m
      - alertname: HetznerAutoscalerRequestBudgetLow
        eval_time: 40m
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: The Hetzner project's rate limit is nearly used up.
              runbook: docs/troubleshooting.md#hetznerautoscalerrequestbudgetlow

  - name: HetznerAutoscalerConfigFaulty
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_config_faulty
        values: 0x10 1x20
    alert_rule_test:
      - alertname: HetznerAutoscalerConfigFaulty
        eval_time: 10m
      - alertname: HetznerAutoscalerConfigFaulty
        eval_time: 20m
        exp_alerts:
          - exp_labels:
              severity: warning
            exp_annotations:
              summary: The config file has a fault, so its last good version stays in force.
              runbook: docs/troubleshooting.md#hetznerautoscalerconfigfaulty

  - name: HetznerAutoscalerCertificateExpiring
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_certificate_expiry_timestamp_seconds{port="expander"}
        values: 1211400x60
      - series: hetzner_autoscaler_certificate_expiry_timestamp_seconds{port="provider"}
        values: 7776000x60
    alert_rule_test:
      - alertname: HetznerAutoscalerCertificateExpiring
        eval_time: 29m
      - alertname: HetznerAutoscalerCertificateExpiring
        eval_time: 45m
        exp_alerts:
          - exp_labels:
              severity: warning
              port: expander
            exp_annotations:
              summary: The certificate of the expander port expires within 14 days.
              runbook: docs/troubleshooting.md#hetznerautoscalercertificateexpiring

  - name: HetznerAutoscalerNeedsAttention
    interval: 1m
    input_series:
      - series: hetzner_autoscaler_conditions{reason="StrayServers"}
        values: 1x70
      - series: hetzner_autoscaler_conditions{reason="CeilingReached",pool="web"}
        values: 1x70
    alert_rule_test:
      - alertname: HetznerAutoscalerNeedsAttention
        eval_time: 59m
      - alertname: HetznerAutoscalerNeedsAttention
        eval_time: 65m
        exp_alerts:
          - exp_labels:
              severity: info
              reason: StrayServers
            exp_annotations:
              summary: StrayServers has stood for an hour.
              runbook: docs/troubleshooting.md#hetznerautoscalerneedsattention
