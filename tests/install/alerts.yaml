# Input for `promtool test rules`.
rule_files: [../../manifests/chart/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one replica is enough
    interval: 1m
    input_series:
      - series: 'up{job="weir", namespace="weir-system", pod="a"}'
        values: 0x40
      - series: 'up{job="weir", namespace="weir-system", pod="b"}'
        values: 1x20 0x20
    alert_rule_test:
      - {alertname: WeirDown, eval_time: 20m, exp_alerts: []}
      - alertname: WeirDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of weir answers, so its rules are skipped, or fail where failurePolicy is Fail.
  - name: the certificate has 14 days and 30 minutes left at the start
    interval: 1m
    input_series:
      - series: 'weir_certificate_expiry_timestamp_seconds{job="weir", namespace="weir-system", certificate="serving"}'
        values: 1211400x60
      - series: 'weir_certificate_expiry_timestamp_seconds{job="weir", namespace="weir-system", certificate="ca"}'
        values: 90000000x60
    alert_rule_test:
      - {alertname: WeirCertificateExpiring, eval_time: 29m, exp_alerts: []}
      - alertname: WeirCertificateExpiring
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system, certificate: serving}
            exp_annotations:
              summary: weir's serving certificate expires within 14 days, and has not been renewed.
  - name: one failure passes, a lasting one does not
    interval: 1m
    input_series:
      - series: 'weir_certificate_errors_total{job="weir", namespace="weir-system"}'
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {alertname: WeirCertificateErrors, eval_time: 17m, exp_alerts: []}
      - alertname: WeirCertificateErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: weir cannot load, renew or inject its certificate. Its log says why.
  - name: a delete may wait for a JobManager, a status write may not
    interval: 1m
    input_series:
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="blocked-delete", le="0.1"}'
        values: 0x60
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="blocked-delete", le="5.0"}'
        values: 0+50x60
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="blocked-delete", le="+Inf"}'
        values: 0+50x60
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="stale-status", le="0.1"}'
        values: 0+50x30 1500x30
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="stale-status", le="5.0"}'
        values: 0+50x60
      - series: 'weir_review_duration_seconds_bucket{job="weir", namespace="weir-system", rule="stale-status", le="+Inf"}'
        values: 0+50x60
    alert_rule_test:
      - {alertname: WeirSlowReviews, eval_time: 29m, exp_alerts: []}
      - alertname: WeirSlowReviews
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: More than 1% of weir's reviews take over a second.
  - name: conflicts and a single refusal are normal
    interval: 1m
    input_series:
      - series: 'weir_decisions_total{job="weir", namespace="weir-system", rule="stale-version", verdict="refused"}'
        values: 0+5x90
      - series: 'weir_decisions_total{job="weir", namespace="weir-system", rule="stale-status", verdict="allowed"}'
        values: 0+5x90
      - series: 'weir_decisions_total{job="weir", namespace="weir-system", rule="blocked-delete", verdict="refused"}'
        values: 0 1x44 2+1x45
    alert_rule_test:
      - {alertname: WeirKeepsRefusing, eval_time: 40m, exp_alerts: []}
      - alertname: WeirKeepsRefusing
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system, rule: blocked-delete}
            exp_annotations:
              summary: blocked-delete has been refusing writes for 30 minutes. `weir audit --verdict refused` shows whose.
  - name: one dropped record is enough
    interval: 1m
    input_series:
      - series: 'weir_audit_records_dropped_total{job="weir", namespace="weir-system"}'
        values: 0x20 1x20
    alert_rule_test:
      - {alertname: WeirAuditRecordsDropped, eval_time: 20m, exp_alerts: []}
      - alertname: WeirAuditRecordsDropped
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: weir could not write some audit records.
  - name: a follower is fine, two are not
    interval: 1m
    input_series:
      - series: 'weir_leader{job="weir", namespace="weir-system", pod="a"}'
        values: 0x40
      - series: 'weir_leader{job="weir", namespace="weir-system", pod="b"}'
        values: 1x20 0x20
    alert_rule_test:
      - {alertname: WeirNoLeader, eval_time: 20m, exp_alerts: []}
      - alertname: WeirNoLeader
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: No replica of weir holds the Lease, so crash loops and stuck deletes go unreported.
  - name: a short outage passes, a lasting one does not
    interval: 1m
    input_series:
      - series: 'weir_reconciler_errors_total{job="weir", namespace="weir-system", action="watch"}'
        values: 0+1x5 5x39 6+1x45
    alert_rule_test:
      - {alertname: WeirReconcilerErrors, eval_time: 35m, exp_alerts: []}
      - alertname: WeirReconcilerErrors
        eval_time: 85m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system, action: watch}
            exp_annotations:
              summary: weir's reconciler keeps failing (watch). Its log says why.
  - name: one JobManager that answers clears the network
    interval: 1m
    input_series:
      - series: 'weir_jobmanager_probes_total{job="weir", namespace="weir-system", probe="jobs", outcome="timeout"}'
        values: 0+1x200
      - series: 'weir_jobmanager_probes_total{job="weir", namespace="weir-system", probe="scheduler", outcome="answered"}'
        values: 0+1x80 80x120
    alert_rule_test:
      - {alertname: WeirCannotReachJobManagers, eval_time: 80m, exp_alerts: []}
      - alertname: WeirCannotReachJobManagers
        eval_time: 190m
        exp_alerts:
          - exp_labels: {severity: info, namespace: weir-system}
            exp_annotations:
              summary: No JobManager that weir asked has answered, so blocked-delete cannot see unmanaged jobs.
  - name: only the leader reports a crash loop
    interval: 1m
    input_series:
      - series: 'weir_findings{job="weir", namespace="weir-system", rule="crash-loop", pod="a"}'
        values: 0x30
      - series: 'weir_findings{job="weir", namespace="weir-system", rule="crash-loop", pod="b"}'
        values: 0x15 1x15
      - series: 'weir_findings{job="weir", namespace="weir-system", rule="stuck-delete", pod="b"}'
        values: 1x30
    alert_rule_test:
      - {alertname: FlinkJobManagerCrashLoop, eval_time: 15m, exp_alerts: []}
      - alertname: FlinkJobManagerCrashLoop
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: A JobManager is crash-looping. `weir scan` names it and the cause.
  - name: a delete that ends soon raises nothing
    interval: 1m
    input_series:
      - series: 'weir_findings{job="weir", namespace="weir-system", rule="stuck-delete"}'
        values: 1x10 0x10 2x20
    alert_rule_test:
      - {alertname: FlinkDeletionStuck, eval_time: 16m, exp_alerts: []}
      - alertname: FlinkDeletionStuck
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              summary: The delete of a Flink resource is stuck. `weir scan` names it and what blocks it.
  - name: a stray connection passes, an API server that cannot shake hands does not
    interval: 1m
    input_series:
      - series: 'weir_rejected_requests_total{job="weir", namespace="weir-system", reason="handshake"}'
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {alertname: WeirRejectsRequests, eval_time: 17m, exp_alerts: []}
      - alertname: WeirRejectsRequests
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system, reason: handshake}
            exp_annotations:
              summary: Calls to weir keep ending without a verdict (handshake), so rules may be skipped.
