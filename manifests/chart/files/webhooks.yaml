# Generated; do not edit. To update: cargo xtask manifests
builtIn:
- kind: ValidatingWebhookConfiguration
  serves:
    stale-status:
    - stale-status
    - default
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!has(oldObject.metadata.deletionTimestamp) && (((has(oldObject.status) && has(oldObject.status.observedGeneration) && type(oldObject.status.observedGeneration) == int) && !((has(object.status) && has(object.status.observedGeneration) && type(object.status.observedGeneration) == int) && object.status.observedGeneration >= oldObject.status.observedGeneration) && oldObject.status.observedGeneration <= oldObject.metadata.generation) || ((has(object.status) && has(object.status.observedGeneration) && type(object.status.observedGeneration) == int) && object.status.observedGeneration > oldObject.metadata.generation && !(has(oldObject.status) && has(oldObject.status.observedGeneration) && oldObject.status.observedGeneration == object.status.observedGeneration)) || (!(has(object.status) && has(object.status.reconciliationStatus) && type(object.status.reconciliationStatus) == map && has(object.status.reconciliationStatus.lastReconciledSpec) && object.status.reconciliationStatus.lastReconciledSpec != null && object.status.reconciliationStatus.lastReconciledSpec != '') && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string) && !oldObject.status.reconciliationStatus.lastReconciledSpec.endsWith('\"firstDeployment\":true}}')) || (!(has(object.status) && has(object.status.reconciliationStatus) && type(object.status.reconciliationStatus) == map && has(object.status.reconciliationStatus.lastStableSpec) && object.status.reconciliationStatus.lastStableSpec != null && object.status.reconciliationStatus.lastStableSpec != '') && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastStableSpec) && oldObject.status.reconciliationStatus.lastStableSpec != null && oldObject.status.reconciliationStatus.lastStableSpec != '')) || (!(has(object.status) && has(object.status.reconciliationStatus) && type(object.status.reconciliationStatus) == map && has(object.status.reconciliationStatus.reconciliationTimestamp) && object.status.reconciliationStatus.reconciliationTimestamp != 0 && object.status.reconciliationStatus.reconciliationTimestamp != null) && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.reconciliationTimestamp) && type(oldObject.status.reconciliationStatus.reconciliationTimestamp) == int) && oldObject.status.reconciliationStatus.reconciliationTimestamp != 0))"
      name: stale-status
    name: flink.stale-status.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - flinkdeployments/status
      - flinksessionjobs/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    stale-status:
    - stale-status
    - default
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!has(oldObject.metadata.deletionTimestamp) && (((!(has(object.status) && has(object.status.currentState) && type(object.status.currentState) == map && has(object.status.currentState.currentStateSummary) && object.status.currentState.currentStateSummary != null && object.status.currentState.currentStateSummary != '') && (has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.currentStateSummary) && oldObject.status.currentState.currentStateSummary != null && oldObject.status.currentState.currentStateSummary != '')) || (!(has(object.status) && has(object.status.stateTransitionHistory) && type(object.status.stateTransitionHistory) == map && size(object.status.stateTransitionHistory) > 0) && (has(oldObject.status) && has(oldObject.status.stateTransitionHistory) && type(oldObject.status.stateTransitionHistory) == map && size(oldObject.status.stateTransitionHistory) > 0))) || ((has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.currentStateSummary) && oldObject.status.currentState.currentStateSummary != null && oldObject.status.currentState.currentStateSummary != '') && (has(object.status) && has(object.status.currentState)) && (has(object.status) && has(object.status.stateTransitionHistory) && type(object.status.stateTransitionHistory) == map) && (size(object.status.stateTransitionHistory) > 1000 || [string(([-1] + object.status.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max())].exists(newest, newest in object.status.stateTransitionHistory && object.status.stateTransitionHistory[newest] != object.status.currentState))) || ((has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.currentStateSummary) && oldObject.status.currentState.currentStateSummary != null && oldObject.status.currentState.currentStateSummary != '') && (has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.lastTransitionTime)) && (has(object.status) && has(object.status.currentState) && type(object.status.currentState) == map && has(object.status.currentState.lastTransitionTime)) && !([object.status.currentState.lastTransitionTime, oldObject.status.currentState.lastTransitionTime].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(object.status.currentState.lastTransitionTime) > timestamp(oldObject.status.currentState.lastTransitionTime)) && (has(oldObject.status) && has(oldObject.status.stateTransitionHistory) && type(oldObject.status.stateTransitionHistory) == map) && (has(object.status) && has(object.status.stateTransitionHistory) && type(object.status.stateTransitionHistory) == map) && (size(oldObject.status.stateTransitionHistory) > 1000 || size(object.status.stateTransitionHistory) > 1000 || [([-1] + object.status.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max() - ([-1] + oldObject.status.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max()].exists(rise, rise < 0 || (rise == 0 && object.status.currentState.lastTransitionTime != oldObject.status.currentState.lastTransitionTime)))) || ((has(oldObject.status) && has(oldObject.status.currentAttemptSummary) && type(oldObject.status.currentAttemptSummary) == map && has(oldObject.status.currentAttemptSummary.attemptInfo) && type(oldObject.status.currentAttemptSummary.attemptInfo) == map && has(oldObject.status.currentAttemptSummary.attemptInfo.id) && type(oldObject.status.currentAttemptSummary.attemptInfo.id) == int) && (has(object.status) && has(object.status.currentAttemptSummary) && type(object.status.currentAttemptSummary) == map && has(object.status.currentAttemptSummary.attemptInfo) && type(object.status.currentAttemptSummary.attemptInfo) == map && has(object.status.currentAttemptSummary.attemptInfo.id) && type(object.status.currentAttemptSummary.attemptInfo.id) == int) && object.status.currentAttemptSummary.attemptInfo.id < oldObject.status.currentAttemptSummary.attemptInfo.id && (has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.currentStateSummary) && oldObject.status.currentState.currentStateSummary != null && oldObject.status.currentState.currentStateSummary != '') && (has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.lastTransitionTime)) && (has(object.status) && has(object.status.currentState) && type(object.status.currentState) == map && has(object.status.currentState.lastTransitionTime)) && !([object.status.currentState.lastTransitionTime, oldObject.status.currentState.lastTransitionTime].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(object.status.currentState.lastTransitionTime) > timestamp(oldObject.status.currentState.lastTransitionTime))) || ((has(oldObject.status) && has(oldObject.status.currentState) && type(oldObject.status.currentState) == map && has(oldObject.status.currentState.currentStateSummary) && oldObject.status.currentState.currentStateSummary != null && oldObject.status.currentState.currentStateSummary != '') && (has(oldObject.status) && has(oldObject.status.stateTransitionHistory) && type(oldObject.status.stateTransitionHistory) == map) && (has(object.status) && has(object.status.stateTransitionHistory) && type(object.status.stateTransitionHistory) == map) && (size(oldObject.status.stateTransitionHistory) > 1000 || size(object.status.stateTransitionHistory) > 1000 || [([-1] + object.status.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max() - ([-1] + oldObject.status.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max()].exists(rise, rise <= -2))))"
      name: stale-status
    name: apache-spark.stale-status.weir.dev
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - sparkclusters/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    stale-status:
    - stale-status
    - default
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!has(oldObject.metadata.deletionTimestamp) && ((!(has(object.status) && has(object.status.applicationState) && type(object.status.applicationState) == map && has(object.status.applicationState.state) && object.status.applicationState.state != null && object.status.applicationState.state != '') && (has(oldObject.status) && has(oldObject.status.applicationState) && type(oldObject.status.applicationState) == map && has(oldObject.status.applicationState.state) && oldObject.status.applicationState.state != null && oldObject.status.applicationState.state != '')) || ((has(oldObject.status) && has(oldObject.status.applicationState) && type(oldObject.status.applicationState) == map && has(oldObject.status.applicationState.state) && oldObject.status.applicationState.state in ['COMPLETED', 'FAILED']) && (has(object.status) && has(object.status.applicationState) && type(object.status.applicationState) == map && has(object.status.applicationState.state) && object.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && object.status.applicationState.state != oldObject.status.applicationState.state && !(object.status.applicationState.state == 'PENDING_RERUN' && ((has(object.status) && has(object.status.executionAttempts) && object.status.executionAttempts != null) ? object.status.executionAttempts : 0) == 0 && ((has(object.status) && has(object.status.submissionAttempts) && object.status.submissionAttempts != null) ? object.status.submissionAttempts : 0) == 0 && (((has(object.status) && has(object.status.submissionID) && object.status.submissionID != null) ? object.status.submissionID : '') == ((has(oldObject.status) && has(oldObject.status.submissionID) && oldObject.status.submissionID != null) ? oldObject.status.submissionID : '')))) || ((has(oldObject.status) && has(oldObject.status.executionAttempts) && type(oldObject.status.executionAttempts) == int) && ((has(object.status) && has(object.status.executionAttempts) && type(object.status.executionAttempts) == int) ? object.status.executionAttempts : 0) < oldObject.status.executionAttempts && (has(oldObject.status) && has(oldObject.status.applicationState) && type(oldObject.status.applicationState) == map && has(oldObject.status.applicationState.state) && oldObject.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (has(object.status) && has(object.status.applicationState) && type(object.status.applicationState) == map && has(object.status.applicationState.state) && object.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUSPENDED']) && !(object.status.applicationState.state == 'PENDING_RERUN' && ((has(object.status) && has(object.status.executionAttempts) && object.status.executionAttempts != null) ? object.status.executionAttempts : 0) == 0 && ((has(object.status) && has(object.status.submissionAttempts) && object.status.submissionAttempts != null) ? object.status.submissionAttempts : 0) == 0 && (((has(object.status) && has(object.status.submissionID) && object.status.submissionID != null) ? object.status.submissionID : '') == ((has(oldObject.status) && has(oldObject.status.submissionID) && oldObject.status.submissionID != null) ? oldObject.status.submissionID : '')))) || (!(((has(object.status) && has(object.status.submissionID) && object.status.submissionID != null) ? object.status.submissionID : '') == ((has(oldObject.status) && has(oldObject.status.submissionID) && oldObject.status.submissionID != null) ? oldObject.status.submissionID : '')) && (has(oldObject.status) && has(oldObject.status.applicationState) && type(oldObject.status.applicationState) == map && has(oldObject.status.applicationState.state) && oldObject.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (has(object.status) && has(object.status.applicationState) && type(object.status.applicationState) == map && has(object.status.applicationState.state) && object.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && !(oldObject.status.applicationState.state in ['PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED'] && (object.status.applicationState.state in ['SUBMITTED', 'SUBMISSION_FAILED'] || object.status.applicationState.state == oldObject.status.applicationState.state))) || ((has(oldObject.status) && has(oldObject.status.applicationState) && type(oldObject.status.applicationState) == map && has(oldObject.status.applicationState.state) && oldObject.status.applicationState.state in ['SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (has(object.status) && has(object.status.applicationState) && type(object.status.applicationState) == map && has(object.status.applicationState.state) && object.status.applicationState.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING']) && object.status.applicationState.state != oldObject.status.applicationState.state && (((has(object.status) && has(object.status.submissionID) && object.status.submissionID != null) ? object.status.submissionID : '') == ((has(oldObject.status) && has(oldObject.status.submissionID) && oldObject.status.submissionID != null) ? oldObject.status.submissionID : ''))) || ((has(oldObject.status) && has(oldObject.status.lastRun) && type(oldObject.status.lastRun) == string) && !(has(object.status) && has(object.status.lastRun) && (object.status.lastRun == oldObject.status.lastRun || ([object.status.lastRun, oldObject.status.lastRun].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(object.status.lastRun) >= timestamp(oldObject.status.lastRun))))))"
      name: stale-status
    name: kubeflow-spark.stale-status.weir.dev
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - scheduledsparkapplications/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    blocked-delete:
    - blocked-delete
    - default
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']) && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.metadata) && has(oldObject.metadata.finalizers) && 'flinkdeployments.flink.apache.org/finalizer' in oldObject.metadata.finalizers) && !(((has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string) && oldObject.status.reconciliationStatus.lastReconciledSpec.startsWith('{\"spec\":{\"job\":{')) || (!(has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && oldObject.status.reconciliationStatus.lastReconciledSpec != null && oldObject.status.reconciliationStatus.lastReconciledSpec != '') && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job) == map)))"
      name: blocked-delete
    name: flink.blocked-delete.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - flinkdeployments
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    terminating-cluster: []
    state-loss:
    - state-loss
    invalid-spec:
    - invalid-spec
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        oldObject == null || has(object.spec) != has(oldObject.spec) ||
        (has(object.spec) && object.spec != oldObject.spec)
      name: specs
    name: flink.specs.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - flinkdeployments
      - flinksessionjobs
      - flinkstatesnapshots
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    state-loss:
    - state-loss
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "((has(oldObject.spec) && has(oldObject.spec.replicas) && oldObject.spec.replicas != null) ? oldObject.spec.replicas : 0) != ((has(object.spec) && has(object.spec.replicas) && object.spec.replicas != null) ? object.spec.replicas : 0)"
      name: scale
    name: flink.scale.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - flinkdeployments/scale
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    state-loss:
    - state-loss
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']) && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job) == map) && !(!(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']) && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.metadata) && has(oldObject.metadata.finalizers) && 'flinkdeployments.flink.apache.org/finalizer' in oldObject.metadata.finalizers) && !(((has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string) && oldObject.status.reconciliationStatus.lastReconciledSpec.startsWith('{\"spec\":{\"job\":{')) || (!(has(oldObject.status) && has(oldObject.status.reconciliationStatus) && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && oldObject.status.reconciliationStatus.lastReconciledSpec != null && oldObject.status.reconciliationStatus.lastReconciledSpec != '') && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job) == map))))"
      name: application-deletes
    name: flink.application-deletes.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - flinkdeployments
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    state-loss:
    - state-loss
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']) && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job) == map)"
      name: session-job-deletes
    name: flink.session-job-deletes.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - flinksessionjobs
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves: {}
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    name: probe.weir.dev
    objectSelector:
      matchLabels:
        weir.dev/probe: "true"
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - events
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves:
    stale-version: []
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: flink.stale-version.weir.dev
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - flinkdeployments/status
      - flinksessionjobs/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves:
    stale-version: []
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: apache-spark.stale-version.weir.dev
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - sparkclusters/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves:
    stale-version: []
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: kubeflow-spark.stale-version.weir.dev
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - scheduledsparkapplications/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves:
    adaptive-scheduler: []
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        oldObject == null || (!has(oldObject.metadata.deletionTimestamp) &&
        ((has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
        oldObject.spec)) || (!has(object.metadata.annotations) ||
        !has(oldObject.metadata.annotations) || !('weir.dev/adaptive-scheduler' in object.metadata.annotations)) ||
        ('weir.dev/added-scheduler' in object.metadata.annotations) ||
        (['weir.dev/adaptive-scheduler', 'weir.dev/adaptive-scheduler-reason', 'weir.dev/added-scheduler',
        'weir.dev/observed-scheduler'].exists(k, (k in object.metadata.annotations) != (k in
        oldObject.metadata.annotations) || (k in object.metadata.annotations &&
        object.metadata.annotations[k] != oldObject.metadata.annotations[k]))) ||
        (object.metadata.annotations.map(k, size(k) + size(bytes(object.metadata.annotations[k]))).sum() >
        262144)))
      name: adaptive-scheduler
    name: flink.adaptive-scheduler.weir.dev
    reinvocationPolicy: IfNeeded
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - flinkdeployments
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves: {}
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    name: probe.weir.dev
    objectSelector:
      matchLabels:
        weir.dev/probe: "true"
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - events
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
forEachResource:
- kind: ValidatingWebhookConfiguration
  serves:
    stale-status:
    - stale-status
    - default
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "!has(oldObject.metadata.deletionTimestamp) && (<fields>)"
      name: stale-status
    name: <resource>.<group>.stale-status.weir.dev
    rules:
    - apiGroups:
      - <group>
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - <resource>/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  serves:
    stale-version: []
  path: /mutate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: <resource>.<group>.stale-version.weir.dev
    rules:
    - apiGroups:
      - <group>
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - <resource>/status
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
fieldFilters:
  guard: type(<parent>) == map && '<key>' in <parent>
  child: <parent>['<key>']
  neverFalls: >-
    ((has(oldObject.status) && <stored exists>) && (has(object.status) && <sent
    exists>) && <sent> != <stored> && (((type(<sent>) == int || type(<sent>) == double)
    && (type(<stored>) == int || type(<stored>) == double) && <sent> < <stored>) ||
    (type(<sent>) == string && !([<sent>, <stored>].all(time, type(time) == string &&
    time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(<sent>) >= timestamp(<stored>)))))
  neverCleared: >-
    (!(has(object.status) && <sent exists> && <sent> != null && <sent> != '' &&
    <sent> != [] && <sent> != {}) && (has(oldObject.status) && <stored exists> &&
    <stored> != null && <stored> != '' && <stored> != [] && <stored> != {}))
  observedGenerationNeverFalls: >-
    ((has(oldObject.status) && type(oldObject.status) == map &&
    'observedGeneration' in oldObject.status) && (has(object.status) && type(object.status) == map &&
    'observedGeneration' in object.status) && object.status['observedGeneration'] !=
    oldObject.status['observedGeneration'] &&
    (((type(object.status['observedGeneration']) == int || type(object.status['observedGeneration']) == double) &&
    (type(oldObject.status['observedGeneration']) == int ||
    type(oldObject.status['observedGeneration']) == double) && object.status['observedGeneration'] <
    oldObject.status['observedGeneration'] && !(type(oldObject.status['observedGeneration']) == int &&
    oldObject.status['observedGeneration'] > oldObject.metadata.generation)) ||
    (type(object.status['observedGeneration']) == string &&
    !([object.status['observedGeneration'], oldObject.status['observedGeneration']].all(time, type(time) == string &&
    time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(object.status['observedGeneration']) >= timestamp(oldObject.status['observedGeneration'])))))
