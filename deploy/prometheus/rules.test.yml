rule_files: [rules.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="rollcall",instance="a"}', values: 1 1 0 0 0 0 }
      - series: rollcall_cluster_condition{org="o",cluster="a",condition="Ready",status="Unknown"}
        values: 0 0 1 1 1 1
      - series: rollcall_cluster_condition{org="o",cluster="b",condition="Ready",status="Unknown"}
        values: 0 0 1 1 1 1
      - series: rollcall_cluster_condition{org="o",cluster="new",condition="Ready",status="Unknown"}
        values: 1 1 1 1 1 1
      - { series: 'rollcall_cluster_agent_not_joined{org="o",cluster="new"}', values: 1 1 1 1 1 1 }
    alert_rule_test:
      - { eval_time: 1m, alertname: RollcallDown }
      - { eval_time: 1m, alertname: RollcallClustersUnknown }
      - eval_time: 5m
        alertname: RollcallDown
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations: { summary: No Rollcall process answers. }
      - eval_time: 5m
        alertname: RollcallClustersUnknown
        exp_alerts:
          - exp_labels: { severity: critical, org: o }
            exp_annotations: { summary: The state of 2 clusters is not known. }
  - interval: 1m
    input_series:
      - series: rollcall_cluster_condition{org="o",cluster="a",condition="DNSAvailable",status="False"}
        values: 1 1 1
      - series: rollcall_cluster_condition{org="o",cluster="a",condition="Ready",status="True"}
        values: 1 1 0
    alert_rule_test:
      - eval_time: 1m
        alertname: RollcallCheckFailing
        exp_alerts:
          - exp_labels:
              { severity: warning, org: o, cluster: a, condition: DNSAvailable, status: 'False' }
            exp_annotations: { summary: a fails DNSAvailable. }
      - { eval_time: 2m, alertname: RollcallCheckFailing }
