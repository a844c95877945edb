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
