# Input for `promtool test rules`.
rule_files: [../../../manifests/chart/files/alerts.yaml]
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
              runbook_url: docs/runbook.md#weir-seems-to-do-nothing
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#a-write-was-refused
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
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
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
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
              runbook_url: docs/runbook.md#a-session-cluster-wont-go-away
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
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
              summary: Calls to weir keep ending without a verdict (handshake), so rules may be skipped.
  - name: a rollout passes, a webhook that stays missing does not
    interval: 1m
    input_series:
      - series: 'weir_registration_complete{job="weir", namespace="weir-system", pod="a"}'
        values: 0x5 1x10 0x20
    alert_rule_test:
      - {alertname: WeirRegistrationIncomplete, eval_time: 12m, exp_alerts: []}
      - alertname: WeirRegistrationIncomplete
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: weir-system}
            exp_annotations:
              runbook_url: docs/runbook.md#weir-seems-to-do-nothing
              summary: weir's webhooks are not what its configuration calls for, so rules may be skipped. `weir scan` names the difference.
  - name: one loss of state is enough
    interval: 1m
    input_series:
      - series: 'weir_state_losses_total{job="weir", namespace="weir-system"}'
        values: 0x10 1x30
    alert_rule_test:
      - {alertname: WeirStateLoss, eval_time: 30m, exp_alerts: []}
      - alertname: WeirStateLoss
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
              summary: An admitted write lost or risked a job's state. `weir audit --rule state-loss` names the job, and `weir restore` gives the way back.
  - name: a replica that is starting is no outage
    interval: 1m
    input_series:
      - series: 'weir_reachable{job="weir", namespace="weir-system", pod="a"}'
        values: 0x20
      - series: 'weir_reachable{job="weir", namespace="weir-system", pod="b"}'
        values: 1x10 0x10
    alert_rule_test:
      - {alertname: WeirUnreachable, eval_time: 10m, exp_alerts: []}
      - alertname: WeirUnreachable
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, namespace: weir-system}
            exp_annotations:
              runbook_url: docs/runbook.md#the-api-server-cannot-reach-weir
              summary: The API server cannot call weir, so its rules are skipped, or fail where failurePolicy is Fail. Its log says more.
  - name: one failed save passes, lasting ones do not
    interval: 1m
    input_series:
      - series: 'weir_audit_history_errors_total{job="weir", namespace="weir-system"}'
        values: 0 1x29 2+1x30
    alert_rule_test:
      - {alertname: WeirAuditHistoryErrors, eval_time: 17m, exp_alerts: []}
      - alertname: WeirAuditHistoryErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
              summary: weir cannot save its audit history, so a restart would lose records. Its log says why.
  - name: a chronic loop hides no other, and neither does the cap on names
    interval: 1m
    input_series:
      - series: 'weir_finding{job="weir", namespace="weir-system", rule="crash-loop", exported_namespace="team-a", name="chronic"}'
        values: 1x40
      - series: 'weir_finding{job="weir", namespace="weir-system", rule="crash-loop", exported_namespace="team-b", name="new"}'
        values: _x10 1x30
      - series: 'weir_findings{job="weir", namespace="weir-system", rule="crash-loop"}'
        values: 1x9 2x10 3x20
    alert_rule_test:
      - alertname: FlinkJobManagerCrashLoop
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: team-a, name: chronic}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: The JobManager of team-a/chronic is crash-looping. `weir explain flinkdeployment/chronic -n team-a` says why.
      - alertname: FlinkJobManagerCrashLoop
        eval_time: 19m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: team-a, name: chronic}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: The JobManager of team-a/chronic is crash-looping. `weir explain flinkdeployment/chronic -n team-a` says why.
          - exp_labels: {severity: warning, namespace: team-b, name: new}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: The JobManager of team-b/new is crash-looping. `weir explain flinkdeployment/new -n team-b` says why.
      - alertname: FlinkJobManagerCrashLoop
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: team-a, name: chronic}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: The JobManager of team-a/chronic is crash-looping. `weir explain flinkdeployment/chronic -n team-a` says why.
          - exp_labels: {severity: warning, namespace: team-b, name: new}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: The JobManager of team-b/new is crash-looping. `weir explain flinkdeployment/new -n team-b` says why.
          - exp_labels: {severity: warning, namespace: weir-system}
            exp_annotations:
              runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
              summary: A JobManager is crash-looping. `weir scan` names it and the cause.
  - name: a target with no namespace of its own leaves that of the job as it is
    interval: 1m
    input_series:
      - series: 'weir_finding{job="weir", rule="not-running", namespace="team-a", name="etl"}'
        values: 1x20
      - series: 'weir_findings{job="weir", rule="not-running"}'
        values: 1x20
    alert_rule_test:
      - {alertname: FlinkJobNotRunning, eval_time: 4m, exp_alerts: []}
      - alertname: FlinkJobNotRunning
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: team-a, name: etl}
            exp_annotations:
              runbook_url: docs/runbook.md#a-job-is-not-running
              summary: team-a/etl is not running. `weir explain flinkdeployment/etl -n team-a` says why.
