# SPDX-License-Identifier: GPL-2.0
# Alert rules for Prometheus, on the metrics of srpctl(8).
groups:
  - name: srp
    rules:
      - alert: SrpCritical
        expr: srp_problem{level="critical"}
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }} on {{ $labels.subject }}"
          description: I/O fails, hangs or is at risk. Run 'srpctl health' there for the next step.

      - alert: SrpWarning
        expr: srp_problem{level="warning"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.kind }} on {{ $labels.subject }}"
          description: A path is lost, slow or changed. Run 'srpctl health' there for the next step.

      - alert: SrpCommandsTimedOut
        expr: increase(srp_host_aborts_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: commands to {{ $labels.target }} have timed out"
          description: The stall may be over. Read the target's log for that time.

      - alert: SrpMetricsStale
        expr: time() - srp_check_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the SRP metrics are over 5 minutes old"
          description: Run 'systemctl status srp-metrics.timer srp-metrics.service' there.

      - alert: SrpMetricsMissing
        expr: last_over_time(srp_check_timestamp_seconds[1d]) unless srp_check_timestamp_seconds
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the SRP metrics are gone"
          description: Check the node exporter there, and that it finds the file srp.prom.
