groups:
  - name: weir
    rules:
      - alert: WeirDown
        expr: absent(up{job="weir"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          runbook_url: docs/runbook.md#weir-seems-to-do-nothing
          summary: No replica of weir answers, so its rules are skipped, or fail where failurePolicy is Fail.
      - alert: WeirUnreachable
        expr: max by (namespace) (weir_reachable{job="weir"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          runbook_url: docs/runbook.md#the-api-server-cannot-reach-weir
          summary: The API server cannot call weir, so its rules are skipped, or fail where failurePolicy is Fail. Its log says more.
      - alert: WeirRegistrationIncomplete
        expr: min by (namespace) (weir_registration_complete{job="weir"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          runbook_url: docs/runbook.md#weir-seems-to-do-nothing
          summary: weir's webhooks are not what its configuration calls for, so rules may be skipped. `weir scan` names the difference.
      - alert: WeirCertificateExpiring
        expr: min by (namespace, certificate) (weir_certificate_expiry_timestamp_seconds{job="weir"}) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: weir's {{ $labels.certificate }} certificate expires within 14 days, and has not been renewed.
      - alert: WeirCertificateErrors
        expr: sum by (namespace) (increase(weir_certificate_errors_total{job="weir"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: weir cannot load, renew or inject its certificate. Its log says why.
      - alert: WeirRejectsRequests
        expr: sum by (namespace, reason) (increase(weir_rejected_requests_total{job="weir"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: Calls to weir keep ending without a verdict ({{ $labels.reason }}), so rules may be skipped.
      - alert: WeirSlowReviews
        expr: histogram_quantile(0.99, sum by (namespace, le) (rate(weir_review_duration_seconds_bucket{job="weir", rule!="blocked-delete"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: More than 1% of weir's reviews take over a second.
      - alert: WeirKeepsRefusing
        expr: sum by (namespace, rule) (increase(weir_decisions_total{job="weir", verdict="refused", rule!="stale-version"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#a-write-was-refused
          summary: "{{ $labels.rule }} has been refusing writes for 30 minutes. `weir audit --verdict refused` shows whose."
      - alert: WeirStateLoss
        expr: sum by (namespace) (increase(weir_state_losses_total{job="weir"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: An admitted write lost or risked a job's state. `weir audit --rule state-loss` names the job, and `weir restore` gives the way back.
      - alert: WeirAuditRecordsDropped
        expr: sum by (namespace) (increase(weir_audit_records_dropped_total{job="weir"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: weir could not write some audit records.
      - alert: WeirAuditHistoryErrors
        expr: sum by (namespace) (increase(weir_audit_history_errors_total{job="weir"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: weir cannot save its audit history, so a restart would lose records. Its log says why.
      - alert: WeirNoLeader
        expr: max by (namespace) (weir_leader{job="weir"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: No replica of weir holds the Lease, so crash loops and stuck deletes go unreported.
      - alert: WeirReconcilerErrors
        expr: sum by (namespace, action) (increase(weir_reconciler_errors_total{job="weir"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: weir's reconciler keeps failing ({{ $labels.action }}). Its log says why.
      - alert: WeirCannotReachJobManagers
        expr: >-
          sum by (namespace) (increase(weir_jobmanager_probes_total{job="weir", outcome!="answered"}[30m])) > 0
          unless sum by (namespace) (increase(weir_jobmanager_probes_total{job="weir", outcome="answered"}[30m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          runbook_url: docs/runbook.md#weir-raises-an-alert-about-itself
          summary: No JobManager that weir asked has answered, so blocked-delete cannot see unmanaged jobs.
      # These fire for each resource that weir_finding names, with that resource's namespace, which Prometheus renames
      # to exported_namespace if the target has one too. One alert without a name stands for all the others.
      - alert: FlinkJobManagerCrashLoop
        expr: >-
          max by (namespace, name) (label_replace(weir_finding{job="weir", rule="crash-loop"}, "namespace", "$1", "exported_namespace", "(.+)")) > 0
          or max by (namespace) (weir_findings{job="weir", rule="crash-loop"}) > scalar(count(weir_finding{job="weir", rule="crash-loop"} > 0) or vector(0))
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#a-jobmanager-keeps-restarting
          summary: >-
            {{ if $labels.name }}The JobManager of {{ $labels.namespace }}/{{ $labels.name }} is crash-looping.
            `weir explain flinkdeployment/{{ $labels.name }} -n {{ $labels.namespace }}` says why.
            {{- else }}A JobManager is crash-looping. `weir scan` names it and the cause.{{ end }}
      - alert: FlinkJobNotRunning
        expr: >-
          max by (namespace, name) (label_replace(weir_finding{job="weir", rule="not-running"}, "namespace", "$1", "exported_namespace", "(.+)")) > 0
          or max by (namespace) (weir_findings{job="weir", rule="not-running"}) > scalar(count(weir_finding{job="weir", rule="not-running"} > 0) or vector(0))
        for: 5m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#a-job-is-not-running
          summary: >-
            {{ if $labels.name }}{{ $labels.namespace }}/{{ $labels.name }} is not running.
            `weir explain flinkdeployment/{{ $labels.name }} -n {{ $labels.namespace }}` says why.
            {{- else }}A Flink job is not running. `weir scan` names it and the cause.{{ end }}
      - alert: FlinkDeletionStuck
        expr: >-
          max by (namespace, name) (label_replace(weir_finding{job="weir", rule="stuck-delete"}, "namespace", "$1", "exported_namespace", "(.+)")) > 0
          or max by (namespace) (weir_findings{job="weir", rule="stuck-delete"}) > scalar(count(weir_finding{job="weir", rule="stuck-delete"} > 0) or vector(0))
        for: 15m
        labels: {severity: warning}
        annotations:
          runbook_url: docs/runbook.md#a-session-cluster-wont-go-away
          summary: >-
            {{ if $labels.name }}The delete of {{ $labels.namespace }}/{{ $labels.name }} is stuck.
            `weir explain flinkdeployment/{{ $labels.name }} -n {{ $labels.namespace }}` says why.
            {{- else }}The delete of a Flink resource is stuck. `weir scan` names it and what blocks it.{{ end }}
