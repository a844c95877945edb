# As in flink.yaml, and `epoch 3h` is a JobManager's form of a time. With `edit`, the spec is deployed and then edited.
# An application's own words have "tenant" in them.
- case: healthy
  spec: &stateful {image: "orders:1", job: {upgradeMode: savepoint}, flinkConfiguration: &directories {state.checkpoints.dir: "s3://state", state.savepoints.dir: "s3://saved"}}
  edit: {}
  jobManager: {}
- {case: no checkpoints by choice, jobManager: {config: {interval: 9223372036854775807}, counts: {completed: 0}, latest: {completed: null}}}
- {case: a first checkpoint is under way, jobManager: {job: {start-time: epoch 12m}, latest: {completed: null}}}
- {case: a long pause between checkpoints, jobManager: {config: {min_pause: 3600000}, latest: {completed: &old {latest_ack_timestamp: epoch 2h}}}}
- {case: a savepoint came after, jobManager: {latest: {completed: *old, savepoint: {id: 10, latest_ack_timestamp: epoch 1m}}}}
- {case: none for hours, jobManager: &stale {latest: {completed: *old}}}
- {case: none for hours in a job whose state may go, metadata: {annotations: {weir.dev/protect-state: "false"}}, jobManager: *stale}
- {case: one has failed, jobManager: {latest: {completed: &recent {latest_ack_timestamp: epoch 5m}, failed: {id: 10, latest_ack_timestamp: -1}}}}
- case: several have failed
  jobManager: {latest: {completed: *recent, failed: &failed {id: 30, latest_ack_timestamp: -1, failure_message: "No access for tenant:\n\tat s3://u:hunter2@state"}}}
- {case: all have failed, jobManager: {job: {start-time: epoch 5m}, latest: {completed: null, failed: *failed}}}
- case: the first since a restore has failed
  jobManager: {job: {start-time: epoch 5m}, latest: {completed: null, restored: {id: 29, restore_timestamp: epoch 5m}, failed: *failed}}
- {case: one has completed since, jobManager: {latest: {completed: {id: 31}, failed: *failed}}}

- case: a restart loop under RUNNING
  spec: {flinkConfiguration: {db.password: hunter2}}
  jobManager: &loop
    latest: {completed: *recent}
    failures: &failures
      - {timestamp: epoch 2s, stacktrace: "a.Outer\n\tat x\nCaused by: java.sql.SQLException: Login of tenant failed with hunter2\n\tat y"}
      - &before {timestamp: epoch 4s, stacktrace: ""}
      - {timestamp: epoch 6s, stacktrace: ""}
      - {timestamp: epoch 8s, stacktrace: ""}
      - {timestamp: epoch 3h, stacktrace: ""}
- {case: a restart loop for hours, spec: &secret {flinkConfiguration: {db.password: hunter2}}, status: {jobStatus: {state: RESTARTING, updateTime: millis 3h}}, jobManager: *loop}
- {case: a session job's restart loop, kind: sessionjob, spec: {deploymentName: etl, flinkConfiguration: {db.password: hunter2}}, cluster: &etl {metadata: {name: etl}, spec: {}, status: {jobManagerDeploymentStatus: READY}}, jobManager: *loop}
- case: a slow loop with checkpoints between
  jobManager: {failures: [&slow {timestamp: epoch 2m, stacktrace: "a.B: tenant"}, {timestamp: epoch 5m, stacktrace: ""}, {timestamp: epoch 8m, stacktrace: ""}]}
- case: a loop that has ended
  jobManager: {failures: [*slow, {timestamp: epoch 121s, stacktrace: ""}, {timestamp: epoch 122s, stacktrace: ""}]}
- {case: two failures, jobManager: {failures: [*before, *slow]}}
- {case: a batch job's retries, jobManager: {config: null, failures: *failures}}
- case: a loop that a TaskManager's memory explains
  spec: *secret
  pods: [{role: taskmanager, container: &oom {restartCount: 2, state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {reason: OOMKilled, exitCode: 137, startedAt: ago 50s, finishedAt: ago 20s}}}}]
  jobManager: *loop

- {case: an upgrade is taking its savepoint, spec: *stateful, edit: &image {image: "orders:2"}, editedAt: ago 14m}
- {case: nothing has come of an edit, spec: *stateful, edit: *image, editedAt: ago 15m}
- {case: an edit that deploys nothing, spec: *stateful, edit: {job: {allowNonRestoredState: true}}}
- {case: an edit of a suspended job, spec: {job: {state: suspended}}, edit: *image, status: {jobStatus: {state: FINISHED}}}
- {case: nothing has come of a resume, spec: {job: {state: suspended, upgradeMode: savepoint}}, edit: {job: {state: running}}, status: {jobStatus: {state: FINISHED}}}
- {case: nothing has come of a session cluster's edit, spec: {job: null}, edit: *image, status: {jobStatus: null}}
- {case: an edit under Flux of a restarting job on operator 1.7, config: {flinkOperator: {version: 1.7.0}}, metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps}}, spec: *stateful, edit: *image, editedAt: ago 5s, status: &restarting {jobStatus: {state: RESTARTING, updateTime: millis 1m}}}
- {case: an edit of a restarting job, spec: *stateful, edit: *image, editedAt: ago 1h, status: *restarting}
- {case: an upgrade is cancelling its job, spec: *stateful, edit: *image, editedAt: ago 5s, status: {jobStatus: {state: CANCELLING, updateTime: millis 2s}}}
- case: a restarting job with HA has just been edited
  spec: &ha {job: {upgradeMode: last-state}, flinkConfiguration: {<<: *directories, high-availability.type: kubernetes}}
  edit: *image
  editedAt: ago 5s
  status: *restarting
- case: more memory for a crash loop
  spec: *stateful
  edit: {jobManager: {resource: {memory: 4g}}}
  editedAt: ago 1h
  status: {jobStatus: {state: RECONCILING}}
  pods: [{role: jobmanager, container: *oom}]
- case: a corrected image
  spec: *stateful
  edit: *image
  editedAt: ago 1h
  status: {jobManagerDeploymentStatus: ERROR, jobStatus: {state: RECONCILING}, error: Back-off pulling image}
  pods: [{role: jobmanager, container: {state: {waiting: {reason: ImagePullBackOff}}}}]
- {case: a suspension whose savepoint failed, spec: *stateful, edit: {job: {state: suspended}}, editedAt: ago 5s, status: &unsaved {error: "java.io.IOException: No folder for tenant"}}
- {case: an upgrade whose savepoint failed, spec: *stateful, edit: *image, editedAt: ago 5s, status: *unsaved}
- {case: an edit that the operator rejects, spec: *stateful, edit: *image, editedAt: ago 5s, status: {error: "a.ValidationException: tenant"}}
- case: a session job whose cluster is down
  kind: sessionjob
  spec: {deploymentName: etl}
  edit: {restartNonce: 1}
  cluster: {spec: {}, status: {jobManagerDeploymentStatus: DEPLOYING}}
- case: a finished job whose checkpoint was in memory
  edit: {}
  status: &unaddressable {jobStatus: {state: FINISHED}, error: '{"type":"a.UpgradeFailureException","message":"Latest checkpoint not externally addressable, Manual restore required."}'}
- {case: an edit of that job, edit: *image, editedAt: ago 5s, status: *unaddressable}
- {case: an edit of a finished job with another error, spec: *stateful, edit: *image, editedAt: ago 5s, status: {jobStatus: {state: FINISHED}, error: "a.BException: tenant"}}

- case: lost HA data
  spec: *ha
  edit: {}
  status:
    lifecycleState: FAILED
    jobManagerDeploymentStatus: MISSING
    jobStatus: {state: RECONCILING}
    error: HA metadata not available to restore from last state, or the configmaps have been deleted.
- {case: Job Not Found, kind: sessionjob, spec: {deploymentName: etl, job: {upgradeMode: savepoint}}, edit: {}, cluster: *etl, status: &forgotten {jobStatus: {state: RECONCILING}, error: Job Not Found}}
- {case: an edit of a job that is not found, spec: *stateful, edit: *image, status: *forgotten}

- {case: protected and stateless, metadata: &protected {annotations: {weir.dev/protect-state: "true"}}, spec: {flinkConfiguration: {high-availability.type: kubernetes}}, edit: {}}
- {case: protected with no HA, metadata: *protected, spec: *stateful, edit: {}}
- {case: protected by its namespace on a cluster with no HA, config: {stateLoss: {protectNamespaces: [team-a]}}, kind: sessionjob, spec: {deploymentName: etl, job: {upgradeMode: savepoint}}, edit: {}, cluster: *etl}
- {case: protected with HA, metadata: *protected, spec: *ha, edit: {}, jobManager: {}}
- {case: stateless with checkpoints that its code turns on, edit: {}, jobManager: {}}
- case: a last savepoint of a job whose checkpoints go with its pods
  metadata: {deletionTimestamp: ago 1h, finalizers: [flinkdeployments.flink.apache.org/finalizer]}
  spec: {flinkConfiguration: {kubernetes.operator.job.savepoint-on-deletion: "true", state.checkpoints.dir: "file:///tmp/state"}}
  edit: {job: {state: suspended}}
  pods: [{role: jobmanager, container: {state: {running: {startedAt: ago 3h}}}}]
