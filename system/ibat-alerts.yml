# SPDX-License-Identifier: MIT
# Prometheus alert rules for "ibatctl stats --prometheus". See docs/monitoring.md.
groups:
  - name: ibat
    rules:
      - alert: IbatDown
        expr: ibat_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "ibatd does not answer on {{ $labels.instance }}."

      - alert: IbatAdapterDown
        # The state may change while the adapter stays down, so it is not a label of the alert.
        expr: ibat_adapter_up == 0 unless ignoring(state) ibat_adapter_state{state="interface-down"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.adapter }} is down on {{ $labels.instance }}. Run ibatctl doctor there."

      - alert: IbatLinkSlowed
        expr: >-
          ibat_adapter_rate_bytes_per_second < max_over_time(ibat_adapter_rate_bytes_per_second[1d])
          and ibat_adapter_up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The link of {{ $labels.adapter }} on {{ $labels.instance }} is slower than it was."

      - alert: IbatSaUnreachable
        expr: ibat_sa_reachable == 0 and ibat_port_active == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The SA does not answer port {{ $labels.port }} of {{ $labels.instance }}."

      - alert: IbatSaSlow
        expr: histogram_quantile(0.9, rate(ibat_sa_latency_seconds_bucket[10m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The SA takes over a second to answer port {{ $labels.port }} of {{ $labels.instance }}."

      - alert: IbatNotServingIbacm
        expr: ibat_ibacm_enabled > ibat_ibacm_serving
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ServeIbacm is set on {{ $labels.instance }}, but ibatd is not standing in for ibacm."

      - alert: IbatNotServingKernel
        expr: ibat_kernel_paths_enabled > ibat_kernel_paths_serving
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ServeKernel is set on {{ $labels.instance }}, but ibatd is not answering the kernel."

      - alert: IbatTableNearlyFull
        # Expired paths stay in the cache until it is full, so a healthy node fills it too.
        expr: ibat_table_entries{table!="paths"} / ibat_table_limit > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A table of {{ $labels.table }} on {{ $labels.instance }} is over 90% full."

      - alert: IbatLimitReached
        expr: ibat_limit_reached{finding="error"} == 1
        labels: {severity: warning}
        annotations:
          summary: "ibatd has reached its limit {{ $labels.limit }} on {{ $labels.instance }}. Run ibatctl doctor there."

      - alert: IbatSettingsUnsafe
        expr: ibat_settings_valid * ibat_settings_current == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The settings file on {{ $labels.instance }} is faulty or is not what runs."
