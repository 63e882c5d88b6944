# SPDX-License-Identifier: MIT
# For "promtool test rules". Each alert must fire for the node "bad", and not for "good".
rule_files: [../../system/ibat-alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'ibat_up{instance="bad",service="ibatd"}', values: '1 0x30'}
      - {series: 'ibat_up{instance="good",service="ibatd"}', values: '1 0 1x30'}
    alert_rule_test:
      - alertname: IbatDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {service: ibatd, instance: bad, severity: critical}
            exp_annotations:
              summary: ibatd does not answer on bad.

  - interval: 1m
    input_series:
      - {series: 'ibat_adapter_up{instance="bad",adapter="ib0"}', values: '0x30'}
      - {series: 'ibat_adapter_state{instance="bad",adapter="ib0",state="interface-down"}', values: '0x30'}
      - {series: 'ibat_adapter_up{instance="good",adapter="ib0"}', values: '0x30'}
      - {series: 'ibat_adapter_state{instance="good",adapter="ib0",state="interface-down"}', values: '1x30'}
    alert_rule_test:
      - alertname: IbatAdapterDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {adapter: ib0, instance: bad, severity: critical}
            exp_annotations:
              summary: ib0 is down on bad. Run ibatctl doctor there.

  - interval: 1m
    input_series:
      - {series: 'ibat_adapter_rate_bytes_per_second{instance="bad",adapter="ib0"}', values: '12500000000 3125000000x30'}
      - {series: 'ibat_adapter_up{instance="bad",adapter="ib0"}', values: '1x30'}
      - {series: 'ibat_adapter_rate_bytes_per_second{instance="good",adapter="ib0"}', values: '12500000000 0x30'}
      - {series: 'ibat_adapter_up{instance="good",adapter="ib0"}', values: '1 0x30'}
    alert_rule_test:
      - alertname: IbatLinkSlowed
        eval_time: 10m
        exp_alerts:
          - exp_labels: {adapter: ib0, instance: bad, severity: warning}
            exp_annotations:
              summary: The link of ib0 on bad is slower than it was.

  - interval: 1m
    input_series:
      - {series: 'ibat_sa_reachable{instance="bad",port="mlx5_0/1"}', values: '0x30'}
      - {series: 'ibat_port_active{instance="bad",port="mlx5_0/1"}', values: '1x30'}
      - {series: 'ibat_sa_reachable{instance="good",port="mlx5_0/1"}', values: '0x30'}
      - {series: 'ibat_port_active{instance="good",port="mlx5_0/1"}', values: '0x30'}
    alert_rule_test:
      - alertname: IbatSaUnreachable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {port: mlx5_0/1, instance: bad, severity: critical}
            exp_annotations:
              summary: The SA does not answer port mlx5_0/1 of bad.

  - interval: 1m
    input_series:
      - {series: 'ibat_sa_latency_seconds_bucket{instance="bad",port="mlx5_0/1",le="1"}', values: '0+5x30'}
      - {series: 'ibat_sa_latency_seconds_bucket{instance="bad",port="mlx5_0/1",le="2.5"}', values: '0+20x30'}
      - {series: 'ibat_sa_latency_seconds_bucket{instance="bad",port="mlx5_0/1",le="+Inf"}', values: '0+20x30'}
      - {series: 'ibat_sa_latency_seconds_bucket{instance="good",port="mlx5_0/1",le="1"}', values: '0+19x30'}
      - {series: 'ibat_sa_latency_seconds_bucket{instance="good",port="mlx5_0/1",le="2.5"}', values: '0+20x30'}
      - {series: 'ibat_sa_latency_seconds_bucket{instance="good",port="mlx5_0/1",le="+Inf"}', values: '0+20x30'}
    alert_rule_test:
      - alertname: IbatSaSlow
        eval_time: 20m
        exp_alerts:
          - exp_labels: {port: mlx5_0/1, instance: bad, severity: warning}
            exp_annotations:
              summary: The SA takes over a second to answer port mlx5_0/1 of bad.

  - interval: 1m
    input_series:
      - {series: 'ibat_ibacm_enabled{instance="bad",service="ibatd"}', values: '1x30'}
      - {series: 'ibat_ibacm_serving{instance="bad",service="ibatd"}', values: '0x30'}
      - {series: 'ibat_ibacm_enabled{instance="good",service="ibatd"}', values: '0x30'}
      - {series: 'ibat_ibacm_serving{instance="good",service="ibatd"}', values: '0x30'}
    alert_rule_test:
      - alertname: IbatNotServingIbacm
        eval_time: 10m
        exp_alerts:
          - exp_labels: {service: ibatd, instance: bad, severity: warning}
            exp_annotations:
              summary: ServeIbacm is set on bad, but ibatd is not standing in for ibacm.

  - interval: 1m
    input_series:
      - {series: 'ibat_kernel_paths_enabled{instance="bad",service="ibatd"}', values: '1x30'}
      - {series: 'ibat_kernel_paths_serving{instance="bad",service="ibatd"}', values: '0x30'}
      - {series: 'ibat_kernel_paths_enabled{instance="good",service="ibatd"}', values: '1x30'}
      - {series: 'ibat_kernel_paths_serving{instance="good",service="ibatd"}', values: '1x30'}
    alert_rule_test:
      - alertname: IbatNotServingKernel
        eval_time: 10m
        exp_alerts:
          - exp_labels: {service: ibatd, instance: bad, severity: warning}
            exp_annotations:
              summary: ServeKernel is set on bad, but ibatd is not answering the kernel.

  - interval: 1m
    input_series:
      - {series: 'ibat_table_entries{instance="bad",adapter="ib0",table="peers"}', values: '60000x30'}
      - {series: 'ibat_table_limit{instance="bad",adapter="ib0",table="peers"}', values: '65536x30'}
      - {series: 'ibat_table_entries{instance="good",adapter="ib0",table="peers"}', values: '500x30'}
      - {series: 'ibat_table_limit{instance="good",adapter="ib0",table="peers"}', values: '65536x30'}
      - {series: 'ibat_table_entries{instance="good",adapter="ib0",table="paths"}', values: '131072x30'}
      - {series: 'ibat_table_limit{instance="good",adapter="ib0",table="paths"}', values: '131072x30'}
    alert_rule_test:
      - alertname: IbatTableNearlyFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {adapter: ib0, table: peers, instance: bad, severity: warning}
            exp_annotations:
              summary: A table of peers on bad is over 90% full.

  - interval: 1m
    input_series:
      - {series: 'ibat_limit_reached{instance="bad",service="ibatd",limit="groups",finding="error"}', values: '0x8 1x5'}
      - {series: 'ibat_limit_reached{instance="good",service="ibatd",limit="groups",finding="error"}', values: '0x30'}
      - {series: 'ibat_limit_reached{instance="good",service="ibatd",limit="held-frames",finding="advice"}', values: '1x30'}
    alert_rule_test:
      - alertname: IbatLimitReached
        eval_time: 10m
        exp_alerts:
          - exp_labels: {service: ibatd, limit: groups, finding: error, instance: bad, severity: warning}
            exp_annotations:
              summary: ibatd has reached its limit groups on bad. Run ibatctl doctor there.

  - interval: 1m
    input_series:
      - {series: 'ibat_settings_valid{instance="bad",service="ibatd"}', values: '1x30'}
      - {series: 'ibat_settings_current{instance="bad",service="ibatd"}', values: '0x30'}
      - {series: 'ibat_settings_valid{instance="good",service="ibatd"}', values: '1x30'}
      - {series: 'ibat_settings_current{instance="good",service="ibatd"}', values: '0x5 1x25'}
    alert_rule_test:
      - alertname: IbatSettingsUnsafe
        eval_time: 20m
        exp_alerts:
          - exp_labels: {service: ibatd, instance: bad, severity: warning}
            exp_annotations:
              summary: The settings file on bad is faulty or is not what runs.
