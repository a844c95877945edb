- {case: waits to run again, kind: &kubeflow sparkapp.sparkoperator.k8s.io, status: {applicationState: {state: PENDING_RERUN}, lastSubmissionAttemptTime: ago 840h}}
- {case: has just begun to wait, kind: *kubeflow, status: {applicationState: {state: PENDING_RERUN}, lastSubmissionAttemptTime: ago 1m}}
- {case: completed, kind: *kubeflow, status: {applicationState: {state: COMPLETED}}}
- case: its driver fits no node
  kind: *kubeflow
  status: {applicationState: {state: SUBMITTED}, lastSubmissionAttemptTime: ago 24h}
  pods: [{role: driver, status: &pending {phase: Pending, conditions: [{type: PodScheduled, status: "False", message: Insufficient cpu, lastTransitionTime: ago 1h}]}}]
- case: its driver keeps running out of memory
  kind: *kubeflow
  status: {executionAttempts: 4, lastSubmissionAttemptTime: ago 1m, applicationState: {state: FAILING, errorMessage: "driver container failed with ExitCode: 137, Reason: OOMKilled"}}
- case: its executors keep failing
  kind: *kubeflow
  status: {applicationState: {state: RUNNING}, lastSubmissionAttemptTime: ago 24h, executorState: {a: FAILED, b: FAILED, c: FAILED}}
  pods: [{role: executor, status: {startTime: ago 1m}}]
- case: failed, with a dead driver
  kind: *kubeflow
  status: {applicationState: {state: FAILED, errorMessage: driver container failed}, terminationTime: ago 1h}
  pods: [{role: driver, status: {phase: Failed, containerStatuses: [{name: driver, state: {terminated: {reason: Error, exitCode: 1}}}]}}]
- {case: a bad schedule, kind: scheduledsparkapp, status: {scheduleState: FailedValidation, reason: expected 5 fields}}
- {case: healthy, kind: &apache sparkapp.spark.apache.org, status: {currentState: &healthy {currentStateSummary: RunningHealthy, lastTransitionTime: ago 24h}}}
- {case: an executor fits no node, kind: *apache, status: {currentState: *healthy}, pods: [{role: executor, status: *pending}]}
- {case: no driver comes, kind: *apache, status: {currentState: {currentStateSummary: DriverRequested, lastTransitionTime: ago 24h}}}
- case: released after success
  kind: *apache
  status:
    currentState: &released {currentStateSummary: ResourceReleased, lastTransitionTime: ago 1h}
    stateTransitionHistory: {"9": *healthy, "10": {currentStateSummary: Succeeded}, "11": *released}
- case: released after a failure
  kind: *apache
  status:
    currentState: *released
    stateTransitionHistory: {"9": *healthy, "10": {currentStateSummary: DriverStartTimedOut, lastTransitionTime: ago 1h, message: It said so}, "11": *released}
- case: a volume cannot be mounted
  kind: *kubeflow
  status: {applicationState: {state: SUBMITTED}, lastSubmissionAttemptTime: ago 5m}
  pods: [{role: driver, status: {phase: Pending, startTime: ago 5m}}]
  events:
  - {involvedObject: {uid: pod-0}, lastTimestamp: ago 3m, message: 'MountVolume.SetUp failed for volume "conf" : configmap "etl" not found'}
  - {involvedObject: {uid: pod-0}, lastTimestamp: ago 2m, message: Unable to attach or mount volumes}
  - {involvedObject: {uid: earlier}, lastTimestamp: ago 1m, message: MountVolume.SetUp failed for another pod}
- {case: no executor, kind: *kubeflow, status: &running {applicationState: {state: RUNNING}, lastSubmissionAttemptTime: ago 1h}, pods: [&driver {role: driver, status: {startTime: ago 1h}}]}
- {case: no executor yet, kind: *kubeflow, status: *running, pods: [{role: driver, status: {startTime: ago 1m}}]}
- {case: has an executor, kind: *kubeflow, status: *running, pods: [*driver, {role: executor, status: {startTime: ago 1h}}]}
- {case: has scaled to no executor, kind: *kubeflow, spec: {dynamicAllocation: {enabled: true}}, status: *running, pods: [*driver]}
- case: its pod lacks a toleration, and so a node
  kind: *kubeflow
  spec: {executor: {tolerations: [{key: spot}]}}
  status: *running
  pods: [*driver, {role: executor, status: {<<: *pending, startTime: ago 1h}}]
- case: its pod lacks a volume
  kind: *kubeflow
  spec: &mounts {volumes: [{name: data}, {name: unused}], driver: {tolerations: [{key: spot}], volumeMounts: [{name: data}, {name: undeclared}]}}
  status: *running
  pods: [{metadata: &labelled {name: etl-driver, labels: {spark-role: driver}, creationTimestamp: ago 1m}, spec: {tolerations: [{key: spot}]}}]
- {case: its pod lacks nothing, kind: *kubeflow, spec: *mounts, status: *running, pods: [{metadata: *labelled, spec: {tolerations: [{key: spot}], volumes: [{name: data}]}}]}
- {case: a schedule has no policy, kind: &schedule scheduledsparkapp, status: &late {scheduleState: Scheduled, nextRun: ago 48h, lastRunName: orders-1}}
- {case: a schedule is suspended, kind: *schedule, spec: {suspend: true}, status: *late}
- {case: a schedule is just due, kind: *schedule, status: {nextRun: ago 1m}}
- {case: a long name, kind: *schedule, metadata: {name: a23456789-123456789-123456789-123456789-1234}, status: {nextRun: ago 48h}}
- {case: a run never ends, kind: *schedule, spec: {concurrencyPolicy: Forbid}, status: *late, sparkapplications: [{status: *running}]}
- {case: its run has ended, kind: *schedule, spec: {concurrencyPolicy: Forbid}, status: *late, sparkapplications: [{status: {applicationState: {state: COMPLETED}}}]}
- {case: no run succeeds, kind: *schedule, status: {pastFailedRunNames: [orders-3]}}
- {case: no run succeeds any more, kind: *schedule, status: {pastFailedRunNames: [orders-3, orders-2], pastSuccessfulRunNames: [orders-1]}}
- {case: a run succeeded since, kind: *schedule, status: {pastFailedRunNames: [orders-2, orders-1], pastSuccessfulRunNames: [orders-3]}}
