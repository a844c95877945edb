# Generated; do not edit. To update: UPDATE_MANIFESTS=1 cargo test --test install generated
builtIn:
- kind: ValidatingWebhookConfiguration
  rule: stale-status
  path: /validate
  mayFail: true
  webhook:
    name: flink.stale-status.weir.dev
    admissionReviewVersions:
    - v1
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
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: stale-status
      expression: "!has(oldObject.metadata.deletionTimestamp) && (((has(oldObject.status) && has(oldObject.status.observedGeneration) && type(oldObject.status.observedGeneration) == int) && !((has(object.status) && has(object.status.observedGeneration) && type(object.status.observedGeneration) == int) && object.status.observedGeneration >= oldObject.status.observedGeneration) && oldObject.status.observedGeneration <= oldObject.metadata.generation) || ((has(object.status) && has(object.status.observedGeneration) && type(object.status.observedGeneration) == int) && object.status.observedGeneration > oldObject.metadata.generation && !(has(oldObject.status) && has(oldObject.status.observedGeneration) && oldObject.status.observedGeneration == object.status.observedGeneration)) || (!(has(object.status) && has(object.status.reconciliationStatus) && has(object.status.reconciliationStatus.lastReconciledSpec) && object.status.reconciliationStatus.lastReconciledSpec != null && object.status.reconciliationStatus.lastReconciledSpec != '') && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string) && !oldObject.status.reconciliationStatus.lastReconciledSpec.endsWith('\"firstDeployment\":true}}')) || (!(has(object.status) && has(object.status.reconciliationStatus) && has(object.status.reconciliationStatus.lastStableSpec) && object.status.reconciliationStatus.lastStableSpec != null && object.status.reconciliationStatus.lastStableSpec != '') && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && has(oldObject.status.reconciliationStatus.lastStableSpec) && oldObject.status.reconciliationStatus.lastStableSpec != null && oldObject.status.reconciliationStatus.lastStableSpec != '')) || (!(has(object.status) && has(object.status.reconciliationStatus) && has(object.status.reconciliationStatus.reconciliationTimestamp) && object.status.reconciliationStatus.reconciliationTimestamp != 0 && object.status.reconciliationStatus.reconciliationTimestamp != null) && (has(oldObject.status) && has(oldObject.status.reconciliationStatus) && has(oldObject.status.reconciliationStatus.reconciliationTimestamp) && type(oldObject.status.reconciliationStatus.reconciliationTimestamp) == int) && oldObject.status.reconciliationStatus.reconciliationTimestamp != 0))"
- kind: ValidatingWebhookConfiguration
  rule: blocked-delete
  path: /validate
  mayFail: true
  webhook:
    name: flink.blocked-delete.weir.dev
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - DELETE
      resources:
      - flinkdeployments
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: blocked-delete
      expression: "!(request.userInfo.username in ['system:serviceaccount:kube-system:namespace-controller', 'system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']) && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.metadata) && has(oldObject.metadata.finalizers) && 'flinkdeployments.flink.apache.org/finalizer' in oldObject.metadata.finalizers) && !(((has(oldObject.status) && has(oldObject.status.reconciliationStatus) && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string) && oldObject.status.reconciliationStatus.lastReconciledSpec.startsWith('{\"spec\":{\"job\":{')) || (!(has(oldObject.status) && has(oldObject.status.reconciliationStatus) && has(oldObject.status.reconciliationStatus.lastReconciledSpec) && oldObject.status.reconciliationStatus.lastReconciledSpec != null && oldObject.status.reconciliationStatus.lastReconciledSpec != '') && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job) == map)))"
- kind: ValidatingWebhookConfiguration
  rule: terminating-cluster
  path: /validate
  mayFail: false
  webhook:
    name: flink.terminating-cluster.weir.dev
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - "*"
      operations:
      - CREATE
      resources:
      - flinksessionjobs
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
- kind: MutatingWebhookConfiguration
  rule: stale-version
  path: /mutate
  mayFail: false
  webhook:
    name: flink.stale-version.weir.dev
    admissionReviewVersions:
    - v1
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
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: stale-version
      expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
- kind: MutatingWebhookConfiguration
  rule: adaptive-scheduler
  path: /mutate
  mayFail: false
  webhook:
    name: flink.adaptive-scheduler.weir.dev
    admissionReviewVersions:
    - v1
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
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: adaptive-scheduler
      expression: >-
        oldObject == null || (!has(oldObject.metadata.deletionTimestamp) &&
        ((has(object.spec) != has(oldObject.spec) || (has(object.spec) && object.spec !=
        oldObject.spec)) || (!has(object.metadata.annotations) ||
        !has(oldObject.metadata.annotations) || !('weir.dev/adaptive-scheduler' in object.metadata.annotations)) ||
        ('weir.dev/added-scheduler' in object.metadata.annotations) ||
        (['weir.dev/adaptive-scheduler', 'weir.dev/adaptive-scheduler-reason',
        'weir.dev/observed-scheduler'].exists(k, (k in object.metadata.annotations) != (k in oldObject.metadata.annotations)
        || (k in object.metadata.annotations && object.metadata.annotations[k] !=
        oldObject.metadata.annotations[k])))))
forEachResource:
- kind: ValidatingWebhookConfiguration
  rule: stale-status
  path: /validate
  mayFail: true
  webhook:
    name: <resource>.<group>.stale-status.weir.dev
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - <group>
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - <resource>/status
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: stale-status
      expression: "!has(oldObject.metadata.deletionTimestamp) && (<fields>)"
- kind: MutatingWebhookConfiguration
  rule: stale-version
  path: /mutate
  mayFail: false
  webhook:
    name: <resource>.<group>.stale-version.weir.dev
    admissionReviewVersions:
    - v1
    rules:
    - apiGroups:
      - <group>
      apiVersions:
      - "*"
      operations:
      - UPDATE
      resources:
      - <resource>/status
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchConditions:
    - name: stale-version
      expression: >-
        has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion != oldObject.metadata.resourceVersion &&
        (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion) ||
        (size(object.metadata.resourceVersion) ==
        size(oldObject.metadata.resourceVersion) && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
fieldFilters:
  neverFalls:
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status) && (has(object.status) && type(object.status) == map && '<key0>' in
    object.status) && object.status['<key0>'] != oldObject.status['<key0>'] &&
    ((type(object.status['<key0>']) in [int, double] && type(oldObject.status['<key0>']) in
    [int, double] && object.status['<key0>'] < oldObject.status['<key0>']) ||
    (type(object.status['<key0>']) == string && type(oldObject.status['<key0>']) == string &&
    !(size(object.status['<key0>']) == size(oldObject.status['<key0>']) &&
    object.status['<key0>'].endsWith('Z') && oldObject.status['<key0>'].endsWith('Z') &&
    object.status['<key0>'] > oldObject.status['<key0>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>']) && (has(object.status) && type(object.status) == map && '<key0>'
    in object.status && type(object.status['<key0>']) == map && '<key1>' in
    object.status['<key0>']) && object.status['<key0>']['<key1>'] !=
    oldObject.status['<key0>']['<key1>'] && ((type(object.status['<key0>']['<key1>']) in [int, double] &&
    type(oldObject.status['<key0>']['<key1>']) in [int, double] &&
    object.status['<key0>']['<key1>'] < oldObject.status['<key0>']['<key1>']) ||
    (type(object.status['<key0>']['<key1>']) == string && type(oldObject.status['<key0>']['<key1>']) == string
    && !(size(object.status['<key0>']['<key1>']) ==
    size(oldObject.status['<key0>']['<key1>']) && object.status['<key0>']['<key1>'].endsWith('Z') &&
    oldObject.status['<key0>']['<key1>'].endsWith('Z') && object.status['<key0>']['<key1>'] >
    oldObject.status['<key0>']['<key1>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>']) && (has(object.status) &&
    type(object.status) == map && '<key0>' in object.status && type(object.status['<key0>']) == map
    && '<key1>' in object.status['<key0>'] && type(object.status['<key0>']['<key1>'])
    == map && '<key2>' in object.status['<key0>']['<key1>']) &&
    object.status['<key0>']['<key1>']['<key2>'] != oldObject.status['<key0>']['<key1>']['<key2>'] &&
    ((type(object.status['<key0>']['<key1>']['<key2>']) in [int, double] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) in [int, double] &&
    object.status['<key0>']['<key1>']['<key2>'] < oldObject.status['<key0>']['<key1>']['<key2>']) ||
    (type(object.status['<key0>']['<key1>']['<key2>']) == string &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == string &&
    !(size(object.status['<key0>']['<key1>']['<key2>']) == size(oldObject.status['<key0>']['<key1>']['<key2>']) &&
    object.status['<key0>']['<key1>']['<key2>'].endsWith('Z') &&
    oldObject.status['<key0>']['<key1>']['<key2>'].endsWith('Z') && object.status['<key0>']['<key1>']['<key2>'] >
    oldObject.status['<key0>']['<key1>']['<key2>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    oldObject.status['<key0>']['<key1>']['<key2>']) && (has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] !=
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] && ((type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) in
    [int, double] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'])
    in [int, double] && object.status['<key0>']['<key1>']['<key2>']['<key3>'] <
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) ||
    (type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == string &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == string &&
    !(size(object.status['<key0>']['<key1>']['<key2>']['<key3>']) ==
    size(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) && object.status['<key0>']['<key1>']['<key2>']['<key3>'].endsWith('Z')
    && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'].endsWith('Z') &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] >
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>']
    && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map &&
    '<key4>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) &&
    (has(object.status) && type(object.status) == map && '<key0>' in object.status &&
    type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>'] &&
    type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] != oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    ((type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) in [int,
    double] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'])
    in [int, double] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] < oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) ||
    (type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == string &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == string
    && !(size(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) ==
    size(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'].endsWith('Z') &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'].endsWith('Z') &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] >
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>']
    && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map &&
    '<key4>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) &&
    (has(object.status) && type(object.status) == map && '<key0>' in object.status &&
    type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>'] &&
    type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] !=
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    ((type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) in [int, double] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) in [int, double] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] <
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) ||
    (type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == string &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == string &&
    !(size(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == size(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'].endsWith('Z') && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'].endsWith('Z') && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] > oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>']
    && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map &&
    '<key4>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map
    && '<key6>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) && (has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in
    object.status['<key0>'] && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>'])
    == map && '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map && '<key6>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] !=
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] &&
    ((type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) in [int, double] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) in [int, double] && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] < oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) || (type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == string && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == string && !(size(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == size(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'].endsWith('Z') && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'].endsWith('Z') && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] > oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']))))
  - >-
    ((has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>']
    && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map &&
    '<key4>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map
    && '<key6>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == map && '<key7>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) && (has(object.status) &&
    type(object.status) == map && '<key0>' in object.status &&
    type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>'] &&
    type(object.status['<key0>']['<key1>']) == map && '<key2>' in object.status['<key0>']['<key1>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] && type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) ==
    map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map && '<key6>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == map && '<key7>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] !=
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] && ((type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) in [int, double] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) in [int, double] && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] < oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) || (type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) == string && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) == string && !(size(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) == size(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']) && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'].endsWith('Z') && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'].endsWith('Z') && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] > oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>']))))
  neverCleared:
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && object.status['<key0>'] != null && object.status['<key0>'] != '') &&
    (has(oldObject.status) && type(oldObject.status) == map && '<key0>' in oldObject.status
    && oldObject.status['<key0>'] != null && oldObject.status['<key0>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && object.status['<key0>']['<key1>'] != null && object.status['<key0>']['<key1>']
    != '') && (has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && oldObject.status['<key0>']['<key1>'] != null &&
    oldObject.status['<key0>']['<key1>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && object.status['<key0>']['<key1>']['<key2>'] != null &&
    object.status['<key0>']['<key1>']['<key2>'] != '') && (has(oldObject.status) &&
    type(oldObject.status) == map && '<key0>' in oldObject.status &&
    type(oldObject.status['<key0>']) == map && '<key1>' in oldObject.status['<key0>'] &&
    type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] && oldObject.status['<key0>']['<key1>']['<key2>'] != null &&
    oldObject.status['<key0>']['<key1>']['<key2>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] != null &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] != '') && (has(oldObject.status) && type(oldObject.status) == map
    && '<key0>' in oldObject.status && type(oldObject.status['<key0>']) == map &&
    '<key1>' in oldObject.status['<key0>'] &&
    type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    oldObject.status['<key0>']['<key1>']['<key2>'] &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] != null && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] != null &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] != '') && (has(oldObject.status) && type(oldObject.status) == map &&
    '<key0>' in oldObject.status && type(oldObject.status['<key0>']) == map &&
    '<key1>' in oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>'])
    == map && '<key2>' in oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    oldObject.status['<key0>']['<key1>']['<key2>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] != null
    && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] != null &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] != '') && (has(oldObject.status) &&
    type(oldObject.status) == map && '<key0>' in oldObject.status &&
    type(oldObject.status['<key0>']) == map && '<key1>' in oldObject.status['<key0>'] &&
    type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in
    oldObject.status['<key0>']['<key1>']['<key2>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] != null &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map && '<key6>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] != null &&
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] != '') &&
    (has(oldObject.status) && type(oldObject.status) == map && '<key0>' in
    oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in
    oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in
    oldObject.status['<key0>']['<key1>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map &&
    '<key6>' in
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] != null &&
    oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] != ''))
  - >-
    (!(has(object.status) && type(object.status) == map && '<key0>' in
    object.status && type(object.status['<key0>']) == map && '<key1>' in object.status['<key0>']
    && type(object.status['<key0>']['<key1>']) == map && '<key2>' in
    object.status['<key0>']['<key1>'] && type(object.status['<key0>']['<key1>']['<key2>']) == map &&
    '<key3>' in object.status['<key0>']['<key1>']['<key2>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map && '<key6>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] &&
    type(object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == map && '<key7>' in
    object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] != null && object.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] != '') && (has(oldObject.status) && type(oldObject.status) == map && '<key0>' in oldObject.status && type(oldObject.status['<key0>']) == map && '<key1>' in oldObject.status['<key0>'] && type(oldObject.status['<key0>']['<key1>']) == map && '<key2>' in oldObject.status['<key0>']['<key1>'] && type(oldObject.status['<key0>']['<key1>']['<key2>']) == map && '<key3>' in oldObject.status['<key0>']['<key1>']['<key2>'] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']) == map && '<key4>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>'] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']) == map && '<key5>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>'] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']) == map && '<key6>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>'] && type(oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']) == map && '<key7>' in oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>'] && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] != null && oldObject.status['<key0>']['<key1>']['<key2>']['<key3>']['<key4>']['<key5>']['<key6>']['<key7>'] != ''))
