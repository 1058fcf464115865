# Example rules. Scrape /metrics of every process under the job "rollcall", and /v1/metrics once
# per org, with a viewer's token.
groups:
  - name: rollcall
    rules:
      - alert: RollcallDown
        expr: absent(up{job="rollcall"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations: { summary: No Rollcall process answers. }
      - alert: RollcallRoundsLate
        expr: >-
          histogram_quantile(0.99, sum by (le, instance) (rate(rollcall_probe_lag_seconds_bucket{connection="kept"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: 'Rounds on {{ $labels.instance }} start late. Add a prober.' }
      - alert: RollcallProberFaults
        expr: sum by (instance) (rate(rollcall_probe_rounds_total{outcome="LocalFault"}[5m])) > 0.1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Rounds on {{ $labels.instance }} give no result. Check its open files and DNS.'
      - alert: RollcallErrors
        expr: sum by (instance, task) (rate(rollcall_errors_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'The task "{{ $labels.task }}" keeps failing on {{ $labels.instance }}. Read its log.'
      - alert: RollcallQueueBacklog
        expr: max by (queue) (rollcall_queue_depth) > 100
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'Nobody takes the jobs of {{ $labels.queue }}.' }
      - alert: RollcallAppendsSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(rollcall_append_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations: { summary: Appends take over a second. Check PostgreSQL. }
      - alert: RollcallDeliveriesStuck
        expr: max(rollcall_delivery_oldest_seconds) > 300
        for: 1m
        labels: { severity: critical }
        annotations: { summary: An alert has waited over five minutes for its receiver. }

  - name: rollcall-clusters
    rules:
      - alert: RollcallClusterNotReady
        expr: rollcall_cluster_condition{condition="Ready",status="False"} == 1
        labels: { severity: critical }
        annotations: { summary: '{{ $labels.cluster }} is not Ready.' }
      - alert: RollcallClustersUnknown
        expr: >-
          sum by (org) (rollcall_cluster_condition{condition="Ready",status="Unknown"}
          unless on (org, cluster) rollcall_cluster_agent_not_joined) > 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: 'The state of {{ $value }} clusters is not known.' }
      - alert: RollcallCredentialNotFresh
        expr: rollcall_cluster_condition{condition="CredentialFresh",status="False"} == 1
        labels: { severity: warning }
        annotations: { summary: 'The credential of {{ $labels.cluster }} needs attention.' }
      - alert: RollcallCheckFailing
        expr: >-
          rollcall_cluster_condition{condition!~"Ready|CredentialFresh",status="False"} == 1
          and on (org, cluster) rollcall_cluster_condition{condition="Ready",status="True"} == 1
        labels: { severity: warning }
        annotations: { summary: '{{ $labels.cluster }} fails {{ $labels.condition }}.' }
      - alert: RollcallSubscriptionFailing
        expr: rollcall_subscription_failing == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: 'The subscription {{ $labels.subscription }} does not deliver.' }
