groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: absent(up{job="weir"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of weir answers, so its rules are skipped, or fail where failurePolicy is Fail.
      - alert: WeirCertificateExpiring
        expr: min by (namespace, certificate) (weir_certificate_expiry_timestamp_seconds{job="weir"}) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: weir's {{ $labels.certificate }} certificate expires within 14 days, and has not been renewed.
      - alert: WeirCertificateErrors
        expr: sum by (namespace) (increase(weir_certificate_errors_total{job="weir"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: weir cannot load, renew or inject its certificate. Its log says why.
      - alert: WeirRejectsRequests
        expr: sum by (namespace, reason) (increase(weir_rejected_requests_total{job="weir"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Calls to weir keep ending without a verdict ({{ $labels.reason }}), so rules may be skipped.
      - alert: WeirSlowReviews
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(weir_review_duration_seconds_bucket{job="weir", rule!="blocked-delete"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: More than 1% of weir's reviews take over a second.
      - alert: WeirKeepsRefusing
        expr: sum by (namespace, rule) (increase(weir_decisions_total{job="weir", verdict="refused", rule!="stale-version"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} has been refusing writes for 30 minutes. `weir audit --verdict refused` shows whose."
      - alert: WeirAuditRecordsDropped
        expr: sum by (namespace) (increase(weir_audit_records_dropped_total{job="weir"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: weir could not write some audit records.
      - alert: WeirNoLeader
        expr: max by (namespace) (weir_leader{job="weir"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of weir holds the Lease, so crash loops and stuck deletes go unreported.
      - alert: WeirReconcilerErrors
        expr: sum by (namespace, action) (increase(weir_reconciler_errors_total{job="weir"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: weir's reconciler keeps failing ({{ $labels.action }}). Its log says why.
      - alert: WeirCannotReachJobManagers
        expr: >-
          sum by (namespace) (increase(weir_jobmanager_probes_total{job="weir", outcome!="answered"}[30m])) > 0
          unless sum by (namespace) (increase(weir_jobmanager_probes_total{job="weir", outcome="answered"}[30m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: No JobManager that weir asked has answered, so blocked-delete cannot see unmanaged jobs.
      - alert: FlinkJobManagerCrashLoop
        expr: max by (namespace) (weir_findings{job="weir", rule="crash-loop"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A JobManager is crash-looping. `weir scan` names it and the cause.
      - alert: FlinkDeletionStuck
        expr: max by (namespace) (weir_findings{job="weir", rule="stuck-delete"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The delete of a Flink resource is stuck. `weir scan` names it and what blocks it.
