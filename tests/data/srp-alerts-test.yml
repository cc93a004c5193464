# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". Each alert fires once it should, and not before.
rule_files:
  - ../../tools/srpctl/dist/alerts.yml
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: srp_problem{instance="a",level="critical",kind="no_path",subject="mpatha"}
        values: _ 1 1 stale
      - series: srp_problem{instance="a",level="warning",kind="path_failed",subject="mpathb"}
        values: _ 1x6 stale
      - series: srp_host_aborts_total{instance="a",target="t"}
        values: 0x20 1x30
      # It is written for 40 minutes, stays for 10 more, and is then gone.
      - series: srp_check_timestamp_seconds{instance="a"}
        values: 0+60x40 2400x9 stale
    promql_expr_test:
      - &firing
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - {<<: *firing, eval_time: 2m, exp_samples: [{labels: '{alertname="SrpCritical"}', value: 1}]}
      - {<<: *firing, eval_time: 5m}
      - {<<: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="SrpWarning"}', value: 1}]}
      - {<<: *firing, eval_time: 20m}
      - {<<: *firing, eval_time: 21m, exp_samples: [{labels: '{alertname="SrpCommandsTimedOut"}', value: 1}]}
      - {<<: *firing, eval_time: 45m}
      - {<<: *firing, eval_time: 46m, exp_samples: [{labels: '{alertname="SrpMetricsStale"}', value: 1}]}
      - {<<: *firing, eval_time: 55m}
      - {<<: *firing, eval_time: 57m, exp_samples: [{labels: '{alertname="SrpMetricsMissing"}', value: 1}]}
    alert_rule_test:
      - alertname: SrpCritical
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, level: critical, kind: no_path, subject: mpatha, severity: critical}
            exp_annotations:
              summary: "a: no_path on mpatha"
              description: I/O fails, hangs or is at risk. Run 'srpctl health' there for the next step.
