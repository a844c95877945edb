# Generated; do not edit. To update: cargo xtask manifests
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
---
# Empty, so that rendering gives the same bytes each time. weir fills it, and an uninstall removes it.
apiVersion: v1
kind: Secret
metadata:
  name: weir-certificates
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
type: Opaque
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: weir
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
rules:
  # The reconciler, and its annotations
  - apiGroups: [flink.apache.org]
    resources: [flinkdeployments]
    verbs: [get, list, watch, patch]
  # The reconciler's findings
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
  # What blocks a delete
  - apiGroups: [flink.apache.org]
    resources: [flinksessionjobs]
    verbs: [get, list, watch]
  # A JobManager's address; whether a namespace is terminating
  - apiGroups: [""]
    resources: [services, namespaces]
    verbs: [get]
  # Events, and the probe
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create, update]
  # A second look before a status is refused
  - apiGroups: ["flink.apache.org"]
    resources: ["flinkdeployments","flinksessionjobs"]
    verbs: [get]
  # A second look before a status is refused
  - apiGroups: ["spark.apache.org"]
    resources: ["sparkapplications","sparkclusters"]
    verbs: [get]
  # A second look before a status is refused
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: ["sparkapplications","scheduledsparkapplications"]
    verbs: [get]
  # Whether the operator pod that writes still exists
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  # Which operator pod leads
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [list]
  # The Flink operator's environment
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [flink-kubernetes-operator]
    verbs: [get]
  # Finding the Flink operator's ConfigMap, if none is named
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [flink-operator-config]
    verbs: [get, list, watch]
  # Telling the operator's ConfigMap from a tenant's
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Which namespaces that operator serves, unless `onlyNamespaces` is set
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  # The path and the `caBundle`; the self-test
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [weir]
    verbs: [get, list, watch, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: weir
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: weir
subjects:
  - kind: ServiceAccount
    name: weir
    namespace: "weir-system"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
rules:
  # The audit history, and what the commands read
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: ["weir-audit-history","weir-status"]
    verbs: [get, create, patch, update]
  # Leader election
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  # Leader election
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: ["weir"]
    verbs: [get, update]
  # The path secret, and self-managed certificates
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [weir-certificates]
    verbs: [get, list, watch, create, patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: weir
subjects:
  - kind: ServiceAccount
    name: weir
    namespace: "weir-system"
---
apiVersion: v1
kind: Service
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  ipFamilyPolicy: PreferDualStack
  selector:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
  ports:
    - name: webhook
      port: 443
      targetPort: webhook
      protocol: TCP
    - name: ops
      port: 8080
      targetPort: ops
      protocol: TCP
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: weir
  namespace: "weir-system"
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  # Time for a new pod to get calls before an old one stops.
  minReadySeconds: 5
  selector:
    matchLabels:
      app.kubernetes.io/name: weir
      app.kubernetes.io/instance: "weir"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: weir
        app.kubernetes.io/name: weir
        app.kubernetes.io/version: 0.3.0
      annotations:
        checksum/config: 1ee7fd9d347f16998f0d5bebbf9f058a52135456a3a6a47c149d2d84b9ad3c85
        weir.dev/config: |
          reconciler:
            leaseName: weir
    spec:
      serviceAccountName: weir
      # A Service named weir would otherwise add WEIR_* variables, which weir reads as flags.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 65
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
          matchLabelKeys: [pod-template-hash]
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: weir
              app.kubernetes.io/instance: "weir"
          matchLabelKeys: [pod-template-hash]
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: weir
          image: "weir:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=[::]:10250
            - --ops-listen=[::]:8080
            - --config=/etc/weir/config/config.yaml
            - --drain-seconds=10
            - --audit-history=weir-system
            - --tls-registration=weir
            - --tls-secret=weir-system/weir-certificates
            - --tls-host=weir.weir-system.svc
            - --path-secret-in=weir-system/weir-certificates
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.name
          ports:
            - name: webhook
              containerPort: 10250
              protocol: TCP
            - name: ops
              containerPort: 8080
              protocol: TCP
          readinessProbe:
            httpGet:
              path: /readyz
              port: ops
            periodSeconds: 3
            timeoutSeconds: 3
          livenessProbe:
            httpGet:
              path: /healthz
              port: ops
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/weir/config
              readOnly: true
      volumes:
        - name: config
          downwardAPI:
            items:
              - path: config.yaml
                fieldRef:
                  apiVersion: v1
                  fieldPath: metadata.annotations['weir.dev/config']
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: weir
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.resourceVersion != oldObject.metadata.resourceVersion
        && has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion)
        || (size(object.metadata.resourceVersion) == size(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: flink.stale-version.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - flinkdeployments/status
      - flinksessionjobs/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.resourceVersion != oldObject.metadata.resourceVersion
        && has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion)
        || (size(object.metadata.resourceVersion) == size(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: apache-spark.stale-version.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - sparkclusters/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.resourceVersion != oldObject.metadata.resourceVersion
        && has(object.metadata.resourceVersion) && has(oldObject.metadata.resourceVersion)
        && (size(object.metadata.resourceVersion) < size(oldObject.metadata.resourceVersion)
        || (size(object.metadata.resourceVersion) == size(oldObject.metadata.resourceVersion)
        && object.metadata.resourceVersion < oldObject.metadata.resourceVersion))
      name: stale-version
    name: kubeflow-spark.stale-version.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - scheduledsparkapplications/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: 'oldObject == null || (!has(oldObject.metadata.deletionTimestamp)
        && ((!has(object.metadata.annotations) || !has(oldObject.metadata.annotations)
        || !(''weir.dev/adaptive-scheduler'' in object.metadata.annotations)) || (''weir.dev/added-scheduler''
        in object.metadata.annotations) || ([''weir.dev/adaptive-scheduler'', ''weir.dev/adaptive-scheduler-reason'',
        ''weir.dev/added-scheduler'', ''weir.dev/observed-scheduler''].exists(k, object.metadata.annotations[?k]
        != oldObject.metadata.annotations[?k])) || (object.metadata.annotations.map(k,
        size(k) + size(bytes(object.metadata.annotations[k]))).sum() > 262144) || (object.?spec
        != oldObject.?spec && ((((has(object.spec) && has(object.spec.mode) && object.spec.mode
        != null) ? object.spec.mode : null) != ((has(oldObject.spec) && has(oldObject.spec.mode)
        && oldObject.spec.mode != null) ? oldObject.spec.mode : null)) || (((has(object.spec)
        && has(object.spec.flinkVersion) && object.spec.flinkVersion != null) ? object.spec.flinkVersion
        : null) != ((has(oldObject.spec) && has(oldObject.spec.flinkVersion) && oldObject.spec.flinkVersion
        != null) ? oldObject.spec.flinkVersion : null)) || (((has(object.spec) && has(object.spec.podTemplate)
        && object.spec.podTemplate != null) ? object.spec.podTemplate : null) != ((has(oldObject.spec)
        && has(oldObject.spec.podTemplate) && oldObject.spec.podTemplate != null) ?
        oldObject.spec.podTemplate : null)) || (((has(object.spec) && has(object.spec.jobManager)
        && type(object.spec.jobManager) == map && has(object.spec.jobManager.podTemplate)
        && object.spec.jobManager.podTemplate != null) ? object.spec.jobManager.podTemplate
        : null) != ((has(oldObject.spec) && has(oldObject.spec.jobManager) && type(oldObject.spec.jobManager)
        == map && has(oldObject.spec.jobManager.podTemplate) && oldObject.spec.jobManager.podTemplate
        != null) ? oldObject.spec.jobManager.podTemplate : null)) || (''weir.dev/formerly-added-scheduler''
        in object.metadata.annotations || (object.metadata.annotations[''weir.dev/adaptive-scheduler'']
        == ''true'' && !(has(object.spec) && has(object.spec.flinkConfiguration) &&
        type(object.spec.flinkConfiguration) == map && ''jobmanager.scheduler'' in object.spec.flinkConfiguration
        && type(object.spec.flinkConfiguration[''jobmanager.scheduler'']) == string)))
        || (((has(object.spec) && has(object.spec.image) && type(object.spec.image)
        == string) ? object.spec.image.find(''^(.*/)?[^:@]*'') : '''') != ((has(oldObject.spec)
        && has(oldObject.spec.image) && type(oldObject.spec.image) == string) ? oldObject.spec.image.find(''^(.*/)?[^:@]*'')
        : '''')) || (((has(object.spec) && has(object.spec.flinkConfiguration) && object.spec.flinkConfiguration
        != null) ? object.spec.flinkConfiguration : null) != ((has(oldObject.spec) &&
        has(oldObject.spec.flinkConfiguration) && oldObject.spec.flinkConfiguration
        != null) ? oldObject.spec.flinkConfiguration : null) && (!(has(object.spec)
        && has(object.spec.flinkConfiguration) && type(object.spec.flinkConfiguration)
        == map) || !(has(oldObject.spec) && has(oldObject.spec.flinkConfiguration) &&
        type(oldObject.spec.flinkConfiguration) == map) || [[object.spec.flinkConfiguration,
        oldObject.spec.flinkConfiguration], [oldObject.spec.flinkConfiguration, object.spec.flinkConfiguration]].exists(p,
        size(p[0]) > 1000 || p[0].exists(k, p[0][?k] != p[1][?k] && (type(p[0][k]) ==
        map || k.matches(''scheduler|entry|env[.]|image|inplace''))))))))))'
      name: adaptive-scheduler
    name: flink.adaptive-scheduler.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    reinvocationPolicy: IfNeeded
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - flinkdeployments
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    name: probe.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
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
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: weir
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '(!((object.?status.?observedGeneration == oldObject.?status.?observedGeneration
        || object.?status.?observedGeneration.orValue(null) == oldObject.metadata.generation)
        && (object.?status.?reconciliationStatus == oldObject.?status.?reconciliationStatus
        || (type(object.?status.?reconciliationStatus.orValue(null)) == map && optional.ofNonZeroValue(object.status.reconciliationStatus.?lastReconciledSpec.orValue(null)).hasValue()
        && optional.ofNonZeroValue(object.status.reconciliationStatus.?lastStableSpec.orValue(null)).hasValue()
        && optional.ofNonZeroValue(object.status.reconciliationStatus.?reconciliationTimestamp.orValue(null)).hasValue())))
        && [[oldObject, object].map(it, {''observedGeneration'': it.?status.?observedGeneration.orValue(null),
        ''lastReconciledSpec'': (type(it.?status.?reconciliationStatus.orValue(null))
        == map ? it.status.reconciliationStatus.?lastReconciledSpec.orValue(null) :
        null), ''lastStableSpec'': (type(it.?status.?reconciliationStatus.orValue(null))
        == map ? it.status.reconciliationStatus.?lastStableSpec.orValue(null) : null),
        ''reconciliationTimestamp'': (type(it.?status.?reconciliationStatus.orValue(null))
        == map ? it.status.reconciliationStatus.?reconciliationTimestamp.orValue(null)
        : null)})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent, ((type(stored.observedGeneration)
        == int) && !((type(sent.observedGeneration) == int) && sent.observedGeneration
        >= stored.observedGeneration) && stored.observedGeneration <= oldObject.metadata.generation)
        || ((type(sent.observedGeneration) == int) && sent.observedGeneration > oldObject.metadata.generation
        && !(stored.observedGeneration == sent.observedGeneration)) || (!(sent.lastReconciledSpec
        != null && sent.lastReconciledSpec != '''') && (type(stored.lastReconciledSpec)
        == string) && !stored.lastReconciledSpec.endsWith(''"firstDeployment":true}}''))
        || (!(sent.lastStableSpec != null && sent.lastStableSpec != '''') && (stored.lastStableSpec
        != null && stored.lastStableSpec != '''')) || (!(sent.reconciliationTimestamp
        != 0 && sent.reconciliationTimestamp != null) && (type(stored.reconciliationTimestamp)
        == int) && stored.reconciliationTimestamp != 0))))) && !has(oldObject.metadata.deletionTimestamp)'
      name: stale-status
    name: flink.stale-status.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - flinkdeployments/status
      - flinksessionjobs/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '([[oldObject, object].map(it, {''currentState'': it.?status.?currentState.orValue(null),
        ''currentStateSummary'': (type(it.?status.?currentState.orValue(null)) == map
        ? it.status.currentState.?currentStateSummary.orValue(null) : null), ''lastTransitionTime'':
        (type(it.?status.?currentState.orValue(null)) == map ? it.status.currentState.?lastTransitionTime.orValue(null)
        : null), ''stateTransitionHistory'': it.?status.?stateTransitionHistory.orValue(null),
        ''id'': (type((type(it.?status.?currentAttemptSummary.orValue(null)) == map
        ? it.status.currentAttemptSummary.?attemptInfo.orValue(null) : null)) == map
        ? it.status.currentAttemptSummary.attemptInfo.?id.orValue(null) : null)})].exists(both,
        [both[0]].exists(stored, [both[1]].exists(sent, ((!(sent.currentStateSummary
        != null && sent.currentStateSummary != '''') && (stored.currentStateSummary
        != null && stored.currentStateSummary != '''')) || (!(type(sent.stateTransitionHistory)
        == map && size(sent.stateTransitionHistory) > 0) && (type(stored.stateTransitionHistory)
        == map && size(stored.stateTransitionHistory) > 0))) || ((stored.currentStateSummary
        != null && stored.currentStateSummary != '''') && (sent.currentState != null)
        && (type(sent.stateTransitionHistory) == map) && (size(sent.stateTransitionHistory)
        > 1000 || [string(([-1] + sent.stateTransitionHistory.map(key, key.matches(''^(0|[1-9][0-9]{0,17})$''),
        int(key))).max())].exists(newest, newest in sent.stateTransitionHistory && sent.stateTransitionHistory[newest]
        != sent.currentState))) || ((stored.currentStateSummary != null && stored.currentStateSummary
        != '''') && (stored.lastTransitionTime != null) && (sent.lastTransitionTime
        != null) && !([sent.lastTransitionTime, stored.lastTransitionTime].all(time,
        type(time) == string && time.matches(''^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$''))
        && timestamp(sent.lastTransitionTime) > timestamp(stored.lastTransitionTime))
        && (type(stored.stateTransitionHistory) == map) && (type(sent.stateTransitionHistory)
        == map) && (size(stored.stateTransitionHistory) > 1000 || size(sent.stateTransitionHistory)
        > 1000 || [([-1] + sent.stateTransitionHistory.map(key, key.matches(''^(0|[1-9][0-9]{0,17})$''),
        int(key))).max() - ([-1] + stored.stateTransitionHistory.map(key, key.matches(''^(0|[1-9][0-9]{0,17})$''),
        int(key))).max()].exists(rise, rise < 0 || (rise == 0 && sent.lastTransitionTime
        != stored.lastTransitionTime)))) || ((type(stored.id) == int) && (type(sent.id)
        == int) && sent.id < stored.id && (stored.currentStateSummary != null && stored.currentStateSummary
        != '''') && (stored.lastTransitionTime != null) && (sent.lastTransitionTime
        != null) && !([sent.lastTransitionTime, stored.lastTransitionTime].all(time,
        type(time) == string && time.matches(''^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$''))
        && timestamp(sent.lastTransitionTime) > timestamp(stored.lastTransitionTime)))
        || ((stored.currentStateSummary != null && stored.currentStateSummary != '''')
        && (type(stored.stateTransitionHistory) == map) && (type(sent.stateTransitionHistory)
        == map) && (size(stored.stateTransitionHistory) > 1000 || size(sent.stateTransitionHistory)
        > 1000 || [([-1] + sent.stateTransitionHistory.map(key, key.matches(''^(0|[1-9][0-9]{0,17})$''),
        int(key))).max() - ([-1] + stored.stateTransitionHistory.map(key, key.matches(''^(0|[1-9][0-9]{0,17})$''),
        int(key))).max()].exists(rise, rise <= -2))))))) && !has(oldObject.metadata.deletionTimestamp)'
      name: stale-status
    name: apache-spark.stale-status.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - sparkclusters/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '(!(object.?status.?applicationState == oldObject.?status.?applicationState
        && object.?status.?submissionID == oldObject.?status.?submissionID && object.?status.?executionAttempts
        == oldObject.?status.?executionAttempts && object.?status.?lastRun == oldObject.?status.?lastRun)
        && [[oldObject, object].map(it, {''state'': (type(it.?status.?applicationState.orValue(null))
        == map ? it.status.applicationState.?state.orValue(null) : null), ''submissionID'':
        it.?status.?submissionID.orValue(null), ''executionAttempts'': it.?status.?executionAttempts.orValue(null),
        ''submissionAttempts'': it.?status.?submissionAttempts.orValue(null), ''lastRun'':
        it.?status.?lastRun.orValue(null)})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent,
        (!(sent.state != null && sent.state != '''') && (stored.state != null && stored.state
        != '''')) || ((stored.state in [''COMPLETED'', ''FAILED'']) && (sent.state in
        [''SUBMITTED'', ''RUNNING'', ''UNKNOWN'', ''SUCCEEDING'', ''FAILING'', ''COMPLETED'',
        ''FAILED'', ''PENDING_RERUN'', ''RESUMING'', ''SUBMISSION_FAILED'', ''SUSPENDED''])
        && sent.state != stored.state && !(sent.state == ''PENDING_RERUN'' && ((sent.executionAttempts
        != null) ? sent.executionAttempts : 0) == 0 && ((sent.submissionAttempts !=
        null) ? sent.submissionAttempts : 0) == 0 && (((sent.submissionID != null) ?
        sent.submissionID : '''') == ((stored.submissionID != null) ? stored.submissionID
        : '''')))) || ((type(stored.executionAttempts) == int) && ((type(sent.executionAttempts)
        == int) ? sent.executionAttempts : 0) < stored.executionAttempts && (stored.state
        in [''SUBMITTED'', ''RUNNING'', ''UNKNOWN'', ''SUCCEEDING'', ''FAILING'', ''COMPLETED'',
        ''FAILED'', ''INVALIDATING'', ''SUSPENDING'', ''PENDING_RERUN'', ''RESUMING'',
        ''SUBMISSION_FAILED'', ''SUSPENDED'']) && (sent.state in [''SUBMITTED'', ''RUNNING'',
        ''UNKNOWN'', ''SUCCEEDING'', ''FAILING'', ''COMPLETED'', ''FAILED'', ''INVALIDATING'',
        ''SUSPENDING'', ''PENDING_RERUN'', ''RESUMING'', ''SUSPENDED'']) && !(sent.state
        == ''PENDING_RERUN'' && ((sent.executionAttempts != null) ? sent.executionAttempts
        : 0) == 0 && ((sent.submissionAttempts != null) ? sent.submissionAttempts :
        0) == 0 && (((sent.submissionID != null) ? sent.submissionID : '''') == ((stored.submissionID
        != null) ? stored.submissionID : '''')))) || (!(((sent.submissionID != null)
        ? sent.submissionID : '''') == ((stored.submissionID != null) ? stored.submissionID
        : '''')) && (stored.state in [''SUBMITTED'', ''RUNNING'', ''UNKNOWN'', ''SUCCEEDING'',
        ''FAILING'', ''COMPLETED'', ''FAILED'', ''INVALIDATING'', ''SUSPENDING'', ''PENDING_RERUN'',
        ''RESUMING'', ''SUBMISSION_FAILED'', ''SUSPENDED'']) && (sent.state in [''SUBMITTED'',
        ''RUNNING'', ''UNKNOWN'', ''SUCCEEDING'', ''FAILING'', ''COMPLETED'', ''FAILED'',
        ''INVALIDATING'', ''SUSPENDING'', ''PENDING_RERUN'', ''RESUMING'', ''SUBMISSION_FAILED'',
        ''SUSPENDED'']) && !(stored.state in [''PENDING_RERUN'', ''RESUMING'', ''SUBMISSION_FAILED'']
        && (sent.state in [''SUBMITTED'', ''SUBMISSION_FAILED''] || sent.state == stored.state)))
        || ((stored.state in [''SUCCEEDING'', ''FAILING'', ''COMPLETED'', ''FAILED'',
        ''INVALIDATING'', ''SUSPENDING'', ''PENDING_RERUN'', ''RESUMING'', ''SUBMISSION_FAILED'',
        ''SUSPENDED'']) && (sent.state in [''SUBMITTED'', ''RUNNING'', ''UNKNOWN'',
        ''SUCCEEDING'', ''FAILING'']) && sent.state != stored.state && (((sent.submissionID
        != null) ? sent.submissionID : '''') == ((stored.submissionID != null) ? stored.submissionID
        : ''''))) || ((type(stored.lastRun) == string) && !((sent.lastRun == stored.lastRun
        || ([sent.lastRun, stored.lastRun].all(time, type(time) == string && time.matches(''^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)|([02468][048]|[13579][26])-02-29)T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$''))
        && timestamp(sent.lastRun) >= timestamp(stored.lastRun))))))))) && !has(oldObject.metadata.deletionTimestamp)'
      name: stale-status
    name: kubeflow-spark.stale-status.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - sparkapplications/status
      - scheduledsparkapplications/status
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in [''system:serviceaccount:kube-system:namespace-controller'',
        ''system:serviceaccount:kube-system:generic-garbage-collector'', ''system:kube-controller-manager''])
        && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.metadata) &&
        has(oldObject.metadata.finalizers) && ''flinkdeployments.flink.apache.org/finalizer''
        in oldObject.metadata.finalizers) && !(((has(oldObject.status) && has(oldObject.status.reconciliationStatus)
        && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec)
        && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string)
        && oldObject.status.reconciliationStatus.lastReconciledSpec.startsWith(''{"spec":{"job":{''))
        || (!(has(oldObject.status) && has(oldObject.status.reconciliationStatus) &&
        type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec)
        && oldObject.status.reconciliationStatus.lastReconciledSpec != null && oldObject.status.reconciliationStatus.lastReconciledSpec
        != '''') && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job)
        == map)))'
      name: blocked-delete
    name: flink.blocked-delete.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - flinkdeployments
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: oldObject == null || object.?spec != oldObject.?spec || ['weir.dev/override',
        'weir.dev/protect-state', 'weir.dev/accept-state-loss', 'weir.dev/ignore-checks'].exists(k,
        object.metadata.?annotations[?k] != oldObject.metadata.?annotations[?k])
      name: specs
    name: flink.specs.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - flinkdeployments
      - flinksessionjobs
      - flinkstatesnapshots
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '((has(oldObject.spec) && has(oldObject.spec.replicas) && oldObject.spec.replicas
        != null) ? oldObject.spec.replicas : 0) != ((has(object.spec) && has(object.spec.replicas)
        && object.spec.replicas != null) ? object.spec.replicas : 0)'
      name: scale
    name: flink.scale.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - flinkdeployments/scale
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in [''system:serviceaccount:kube-system:namespace-controller'',
        ''system:serviceaccount:kube-system:generic-garbage-collector'', ''system:kube-controller-manager''])
        && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.spec) && has(oldObject.spec.job)
        && type(oldObject.spec.job) == map) && !(!(request.userInfo.username in [''system:serviceaccount:kube-system:namespace-controller'',
        ''system:serviceaccount:kube-system:generic-garbage-collector'', ''system:kube-controller-manager''])
        && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.metadata) &&
        has(oldObject.metadata.finalizers) && ''flinkdeployments.flink.apache.org/finalizer''
        in oldObject.metadata.finalizers) && !(((has(oldObject.status) && has(oldObject.status.reconciliationStatus)
        && type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec)
        && type(oldObject.status.reconciliationStatus.lastReconciledSpec) == string)
        && oldObject.status.reconciliationStatus.lastReconciledSpec.startsWith(''{"spec":{"job":{''))
        || (!(has(oldObject.status) && has(oldObject.status.reconciliationStatus) &&
        type(oldObject.status.reconciliationStatus) == map && has(oldObject.status.reconciliationStatus.lastReconciledSpec)
        && oldObject.status.reconciliationStatus.lastReconciledSpec != null && oldObject.status.reconciliationStatus.lastReconciledSpec
        != '''') && (has(oldObject.spec) && has(oldObject.spec.job) && type(oldObject.spec.job)
        == map))))'
      name: application-deletes
    name: flink.application-deletes.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - flinkdeployments
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in [''system:serviceaccount:kube-system:namespace-controller'',
        ''system:serviceaccount:kube-system:generic-garbage-collector'', ''system:kube-controller-manager''])
        && !has(oldObject.metadata.deletionTimestamp) && (has(oldObject.spec) && has(oldObject.spec.job)
        && type(oldObject.spec.job) == map)'
      name: session-job-deletes
    name: flink.session-job-deletes.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - DELETE
      resources:
      - flinksessionjobs
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: oldObject == null || object.?spec != oldObject.?spec
      name: specs
    name: apache-spark.specs.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - spark.apache.org
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - sparkapplications
      - sparkclusters
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: 'oldObject == null && request.userInfo.username.startsWith(''system:serviceaccount:'')
        ? !object.metadata.?ownerReferences.orValue([]).exists(o, o.kind == ''ScheduledSparkApplication'')
        : oldObject == null || object.?spec != oldObject.?spec'
      name: specs
    name: kubeflow-spark.specs.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
    rules:
    - apiGroups:
      - sparkoperator.k8s.io
      apiVersions:
      - '*'
      operations:
      - CREATE
      - UPDATE
      resources:
      - sparkapplications
      - scheduledsparkapplications
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: weir
        namespace: weir-system
        port: 443
    failurePolicy: Ignore
    name: probe.weir.dev
    namespaceSelector:
      matchExpressions:
      - key: kubernetes.io/metadata.name
        operator: NotIn
        values:
        - kube-system
        - weir-system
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
      scope: '*'
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: weir-annotations-only
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  failurePolicy: Fail
  matchConditions:
    - name: weirs-account
      expression: request.userInfo.username == 'system:serviceaccount:weir-system:weir'
  variables:
    - {name: sent, expression: dyn(object)}
    - {name: stored, expression: dyn(oldObject)}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - flink.apache.org
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - flinkdeployments
      scope: '*'
  validations:
  - expression: variables.sent.all(k, k in ['metadata'] || (k in variables.stored &&
      variables.sent[k] == variables.stored[k])) && variables.stored.all(k, k in ['metadata']
      || k in variables.sent) && variables.sent.metadata.all(k, k in ['annotations','managedFields','resourceVersion']
      || (k in variables.stored.metadata && variables.sent.metadata[k] == variables.stored.metadata[k]))
      && variables.stored.metadata.all(k, k in ['annotations','managedFields','resourceVersion']
      || k in variables.sent.metadata)
    message: weir's account may change only annotations. If weir sent this, a mutating
      webhook changed the patch, which could have restarted the job
  - expression: '[variables.sent.metadata.?annotations.orValue({})].all(sent, [variables.stored.metadata.?annotations.orValue({})].all(stored,
      sent.all(k, k in [''weir.dev/adaptive-scheduler'',''weir.dev/adaptive-scheduler-reason'',''weir.dev/added-scheduler'',''weir.dev/formerly-added-scheduler'',''weir.dev/observed-scheduler'',''weir.dev/crash-loop'']
      || (k in stored && sent[k] == stored[k])) && stored.all(k, k in [''weir.dev/adaptive-scheduler'',''weir.dev/adaptive-scheduler-reason'',''weir.dev/added-scheduler'',''weir.dev/formerly-added-scheduler'',''weir.dev/observed-scheduler'',''weir.dev/crash-loop'']
      || k in sent)))'
    message: weir's account may change only the annotations that weir sets
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: weir-registration
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  failurePolicy: Fail
  matchConditions:
    - name: weirs-account
      expression: request.userInfo.username == 'system:serviceaccount:weir-system:weir'
  variables:
    - {name: sent, expression: dyn(object)}
    - {name: stored, expression: dyn(oldObject)}
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - admissionregistration.k8s.io
      apiVersions:
      - '*'
      operations:
      - UPDATE
      resources:
      - validatingwebhookconfigurations
      - mutatingwebhookconfigurations
      scope: '*'
  validations:
  - expression: 'variables.sent.metadata.all(k, k in [''generation'',''managedFields'',''resourceVersion'']
      || (k in variables.stored.metadata && variables.sent.metadata[k] == variables.stored.metadata[k]))
      && variables.stored.metadata.all(k, k in [''generation'',''managedFields'',''resourceVersion'']
      || k in variables.sent.metadata) && variables.sent.?webhooks.orValue([]).map(w,
      w.name) == variables.stored.?webhooks.orValue([]).map(o, o.name) && variables.sent.?webhooks.orValue([]).all(w,
      variables.stored.webhooks.all(o, o.name != w.name || ( w.all(k, k in [''clientConfig'']
      || (k in o && w[k] == o[k])) && o.all(k, k in [''clientConfig''] || k in w) &&
      w.clientConfig.all(k, k in [''service'',''caBundle''] || (k in o.clientConfig
      && w.clientConfig[k] == o.clientConfig[k])) && o.clientConfig.all(k, k in [''service'',''caBundle'']
      || k in w.clientConfig) && (w.clientConfig.?service == o.clientConfig.?service
      || ( w.clientConfig.service.all(k, k in [''path''] || (k in o.clientConfig.service
      && w.clientConfig.service[k] == o.clientConfig.service[k])) && o.clientConfig.service.all(k,
      k in [''path''] || k in w.clientConfig.service) && o.clientConfig.service.?path.orValue(''/generated/'').contains(''/generated/'')
      && w.clientConfig.service.?path.orValue('''').matches( (request.kind.kind.startsWith(''Mutating'')
      ? ''^/mutate'' : ''^/validate'') + ''/generated/[0-9a-f]{48}$''))))))'
    message: weir's account may only fill in what weir keeps in its registration
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: weir-annotations-only
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  policyName: weir-annotations-only
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: weir-registration
  labels:
    app.kubernetes.io/name: weir
    app.kubernetes.io/instance: "weir"
    app.kubernetes.io/version: "0.3.0"
spec:
  policyName: weir-registration
  validationActions: [Deny]
