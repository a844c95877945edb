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
    - expression: "(!((object.?status.?observedGeneration == oldObject.?status.?observedGeneration || object.?status.?observedGeneration.orValue(null) == oldObject.metadata.generation) && (object.?status.?reconciliationStatus == oldObject.?status.?reconciliationStatus || (type(object.?status.?reconciliationStatus.orValue(null)) == map && optional.ofNonZeroValue(object.status.reconciliationStatus.?lastReconciledSpec.orValue(null)).hasValue() && optional.ofNonZeroValue(object.status.reconciliationStatus.?lastStableSpec.orValue(null)).hasValue() && optional.ofNonZeroValue(object.status.reconciliationStatus.?reconciliationTimestamp.orValue(null)).hasValue()))) && [[oldObject, object].map(it, {'observedGeneration': it.?status.?observedGeneration.orValue(null), 'lastReconciledSpec': (type(it.?status.?reconciliationStatus.orValue(null)) == map ? it.status.reconciliationStatus.?lastReconciledSpec.orValue(null) : null), 'lastStableSpec': (type(it.?status.?reconciliationStatus.orValue(null)) == map ? it.status.reconciliationStatus.?lastStableSpec.orValue(null) : null), 'reconciliationTimestamp': (type(it.?status.?reconciliationStatus.orValue(null)) == map ? it.status.reconciliationStatus.?reconciliationTimestamp.orValue(null) : null)})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent, ((type(stored.observedGeneration) == int) && !((type(sent.observedGeneration) == int) && sent.observedGeneration >= stored.observedGeneration) && stored.observedGeneration <= oldObject.metadata.generation) || ((type(sent.observedGeneration) == int) && sent.observedGeneration > oldObject.metadata.generation && !(stored.observedGeneration == sent.observedGeneration)) || (!(sent.lastReconciledSpec != null && sent.lastReconciledSpec != '') && (type(stored.lastReconciledSpec) == string) && !stored.lastReconciledSpec.endsWith('\"firstDeployment\":true}}')) || (!(sent.lastStableSpec != null && sent.lastStableSpec != '') && (stored.lastStableSpec != null && stored.lastStableSpec != '')) || (!(sent.reconciliationTimestamp != 0 && sent.reconciliationTimestamp != null) && (type(stored.reconciliationTimestamp) == int) && stored.reconciliationTimestamp != 0))))) && !has(oldObject.metadata.deletionTimestamp)"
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
    - expression: "([[oldObject, object].map(it, {'currentState': it.?status.?currentState.orValue(null), 'currentStateSummary': (type(it.?status.?currentState.orValue(null)) == map ? it.status.currentState.?currentStateSummary.orValue(null) : null), 'lastTransitionTime': (type(it.?status.?currentState.orValue(null)) == map ? it.status.currentState.?lastTransitionTime.orValue(null) : null), 'stateTransitionHistory': it.?status.?stateTransitionHistory.orValue(null), 'id': (type((type(it.?status.?currentAttemptSummary.orValue(null)) == map ? it.status.currentAttemptSummary.?attemptInfo.orValue(null) : null)) == map ? it.status.currentAttemptSummary.attemptInfo.?id.orValue(null) : null)})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent, ((!(sent.currentStateSummary != null && sent.currentStateSummary != '') && (stored.currentStateSummary != null && stored.currentStateSummary != '')) || (!(type(sent.stateTransitionHistory) == map && size(sent.stateTransitionHistory) > 0) && (type(stored.stateTransitionHistory) == map && size(stored.stateTransitionHistory) > 0))) || ((stored.currentStateSummary != null && stored.currentStateSummary != '') && (sent.currentState != null) && (type(sent.stateTransitionHistory) == map) && (size(sent.stateTransitionHistory) > 1000 || [string(([-1] + sent.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max())].exists(newest, newest in sent.stateTransitionHistory && sent.stateTransitionHistory[newest] != sent.currentState))) || ((stored.currentStateSummary != null && stored.currentStateSummary != '') && (stored.lastTransitionTime != null) && (sent.lastTransitionTime != null) && !([sent.lastTransitionTime, stored.lastTransitionTime].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(sent.lastTransitionTime) > timestamp(stored.lastTransitionTime)) && (type(stored.stateTransitionHistory) == map) && (type(sent.stateTransitionHistory) == map) && (size(stored.stateTransitionHistory) > 1000 || size(sent.stateTransitionHistory) > 1000 || [([-1] + sent.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max() - ([-1] + stored.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max()].exists(rise, rise < 0 || (rise == 0 && sent.lastTransitionTime != stored.lastTransitionTime)))) || ((type(stored.id) == int) && (type(sent.id) == int) && sent.id < stored.id && (stored.currentStateSummary != null && stored.currentStateSummary != '') && (stored.lastTransitionTime != null) && (sent.lastTransitionTime != null) && !([sent.lastTransitionTime, stored.lastTransitionTime].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(sent.lastTransitionTime) > timestamp(stored.lastTransitionTime))) || ((stored.currentStateSummary != null && stored.currentStateSummary != '') && (type(stored.stateTransitionHistory) == map) && (type(sent.stateTransitionHistory) == map) && (size(stored.stateTransitionHistory) > 1000 || size(sent.stateTransitionHistory) > 1000 || [([-1] + sent.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max() - ([-1] + stored.stateTransitionHistory.map(key, key.matches('^(0|[1-9][0-9]{0,17})$'), int(key))).max()].exists(rise, rise <= -2))))))) && !has(oldObject.metadata.deletionTimestamp)"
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
    - expression: "(!(object.?status.?applicationState == oldObject.?status.?applicationState && object.?status.?submissionID == oldObject.?status.?submissionID && object.?status.?executionAttempts == oldObject.?status.?executionAttempts && object.?status.?lastRun == oldObject.?status.?lastRun) && [[oldObject, object].map(it, {'state': (type(it.?status.?applicationState.orValue(null)) == map ? it.status.applicationState.?state.orValue(null) : null), 'submissionID': it.?status.?submissionID.orValue(null), 'executionAttempts': it.?status.?executionAttempts.orValue(null), 'submissionAttempts': it.?status.?submissionAttempts.orValue(null), 'lastRun': it.?status.?lastRun.orValue(null)})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent, (!(sent.state != null && sent.state != '') && (stored.state != null && stored.state != '')) || ((stored.state in ['COMPLETED', 'FAILED']) && (sent.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && sent.state != stored.state && !(sent.state == 'PENDING_RERUN' && ((sent.executionAttempts != null) ? sent.executionAttempts : 0) == 0 && ((sent.submissionAttempts != null) ? sent.submissionAttempts : 0) == 0 && (((sent.submissionID != null) ? sent.submissionID : '') == ((stored.submissionID != null) ? stored.submissionID : '')))) || ((type(stored.executionAttempts) == int) && ((type(sent.executionAttempts) == int) ? sent.executionAttempts : 0) < stored.executionAttempts && (stored.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (sent.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUSPENDED']) && !(sent.state == 'PENDING_RERUN' && ((sent.executionAttempts != null) ? sent.executionAttempts : 0) == 0 && ((sent.submissionAttempts != null) ? sent.submissionAttempts : 0) == 0 && (((sent.submissionID != null) ? sent.submissionID : '') == ((stored.submissionID != null) ? stored.submissionID : '')))) || (!(((sent.submissionID != null) ? sent.submissionID : '') == ((stored.submissionID != null) ? stored.submissionID : '')) && (stored.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (sent.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && !(stored.state in ['PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED'] && (sent.state in ['SUBMITTED', 'SUBMISSION_FAILED'] || sent.state == stored.state))) || ((stored.state in ['SUCCEEDING', 'FAILING', 'COMPLETED', 'FAILED', 'INVALIDATING', 'SUSPENDING', 'PENDING_RERUN', 'RESUMING', 'SUBMISSION_FAILED', 'SUSPENDED']) && (sent.state in ['SUBMITTED', 'RUNNING', 'UNKNOWN', 'SUCCEEDING', 'FAILING']) && sent.state != stored.state && (((sent.submissionID != null) ? sent.submissionID : '') == ((stored.submissionID != null) ? stored.submissionID : ''))) || ((type(stored.lastRun) == string) && !((sent.lastRun == stored.lastRun || ([sent.lastRun, stored.lastRun].all(time, type(time) == string && time.matches('^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$')) && timestamp(sent.lastRun) >= timestamp(stored.lastRun))))))))) && !has(oldObject.metadata.deletionTimestamp)"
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
    state-loss:
    - state-loss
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
        oldObject == null || object.?spec != oldObject.?spec || ['weir.dev/override',
        'weir.dev/protect-state', 'weir.dev/accept-state-loss',
        'weir.dev/ignore-checks'].exists(k, object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])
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
  serves:
    invalid-spec:
    - invalid-spec
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: oldObject == null || object.?spec != oldObject.?spec
      name: specs
    name: apache-spark.specs.weir.dev
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - sparkapplications
      - sparkclusters
      scope: "*"
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: ValidatingWebhookConfiguration
  serves:
    invalid-spec:
    - invalid-spec
  path: /validate
  webhook:
    admissionReviewVersions:
    - v1
    matchConditions:
    - expression: "oldObject == null && request.userInfo.username.startsWith('system:serviceaccount:') ? !object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == 'ScheduledSparkApplication') : oldObject == null || object.?spec != oldObject.?spec"
      name: specs
    name: kubeflow-spark.specs.weir.dev
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - "*"
      operations:
      - CREATE
      - UPDATE
      resources:
      - sparkapplications
      - scheduledsparkapplications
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
        object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion) &&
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
        object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion) &&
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
        object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion) &&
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
    - expression: "oldObject == null || (!has(oldObject.metadata.deletionTimestamp) && ((!has(object.metadata.annotations) || !has(oldObject.metadata.annotations) || !('weir.dev/adaptive-scheduler' in object.metadata.annotations)) || ('weir.dev/added-scheduler' in object.metadata.annotations) || (['weir.dev/adaptive-scheduler', 'weir.dev/adaptive-scheduler-reason', 'weir.dev/added-scheduler', 'weir.dev/observed-scheduler'].exists(k, object.metadata.annotations[?k] != oldObject.metadata.annotations[?k])) || (object.metadata.annotations.map(k, size(k) + size(bytes(object.metadata.annotations[k]))).sum() > 262144) || (object.?spec != oldObject.?spec && ((((has(object.spec) && has(object.spec.mode) && object.spec.mode != null) ? object.spec.mode : null) != ((has(oldObject.spec) && has(oldObject.spec.mode) && oldObject.spec.mode != null) ? oldObject.spec.mode : null)) || (((has(object.spec) && has(object.spec.flinkVersion) && object.spec.flinkVersion != null) ? object.spec.flinkVersion : null) != ((has(oldObject.spec) && has(oldObject.spec.flinkVersion) && oldObject.spec.flinkVersion != null) ? oldObject.spec.flinkVersion : null)) || (((has(object.spec) && has(object.spec.podTemplate) && object.spec.podTemplate != null) ? object.spec.podTemplate : null) != ((has(oldObject.spec) && has(oldObject.spec.podTemplate) && oldObject.spec.podTemplate != null) ? oldObject.spec.podTemplate : null)) || (((has(object.spec) && has(object.spec.jobManager) && type(object.spec.jobManager) == map && has(object.spec.jobManager.podTemplate) && object.spec.jobManager.podTemplate != null) ? object.spec.jobManager.podTemplate : null) != ((has(oldObject.spec) && has(oldObject.spec.jobManager) && type(oldObject.spec.jobManager) == map && has(oldObject.spec.jobManager.podTemplate) && oldObject.spec.jobManager.podTemplate != null) ? oldObject.spec.jobManager.podTemplate : null)) || ('weir.dev/formerly-added-scheduler' in object.metadata.annotations || (object.metadata.annotations['weir.dev/adaptive-scheduler'] == 'true' && !(has(object.spec) && has(object.spec.flinkConfiguration) && type(object.spec.flinkConfiguration) == map && 'jobmanager.scheduler' in object.spec.flinkConfiguration && type(object.spec.flinkConfiguration['jobmanager.scheduler']) == string))) || (((has(object.spec) && has(object.spec.image) && type(object.spec.image) == string) ? object.spec.image.find('^(.*/)?[^:@]*') : '') != ((has(oldObject.spec) && has(oldObject.spec.image) && type(oldObject.spec.image) == string) ? oldObject.spec.image.find('^(.*/)?[^:@]*') : '')) || (((has(object.spec) && has(object.spec.flinkConfiguration) && object.spec.flinkConfiguration != null) ? object.spec.flinkConfiguration : null) != ((has(oldObject.spec) && has(oldObject.spec.flinkConfiguration) && oldObject.spec.flinkConfiguration != null) ? oldObject.spec.flinkConfiguration : null) && (!(has(object.spec) && has(object.spec.flinkConfiguration) && type(object.spec.flinkConfiguration) == map) || !(has(oldObject.spec) && has(oldObject.spec.flinkConfiguration) && type(oldObject.spec.flinkConfiguration) == map) || [[object.spec.flinkConfiguration, oldObject.spec.flinkConfiguration], [oldObject.spec.flinkConfiguration, object.spec.flinkConfiguration]].exists(p, size(p[0]) > 1000 || p[0].exists(k, p[0][?k] != p[1][?k] && (type(p[0][k]) == map || k.matches('scheduler|entry|env[.]|image|inplace'))))))))))"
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
    - expression: (<fields>) && !has(oldObject.metadata.deletionTimestamp)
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
        object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion) &&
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
