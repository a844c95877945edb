# `is` says what must become of the write, and `point` which restore point is kept. tests.rs reads the other keys.
parts:
  - &image {image: "orders:2"}
  - &ha {high-availability.type: kubernetes, high-availability.storageDir: "s3://ha"}
  - &noInterval {flinkConfiguration: {execution.checkpointing.interval: null}}
  - &saving {flinkConfiguration: {kubernetes.operator.job.savepoint-on-deletion: true}}
  - &foreground {options: {propagationPolicy: Foreground}}
  - &autoscaler {flinkConfiguration: {job.autoscaler.enabled: true}}
  - &mode {"f:job": {"f:upgradeMode": {}}}
  - &flux {metadata: {labels: {kustomize.toolkit.fluxcd.io/name: apps, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}
  - &argo {metadata: {annotations: {argocd.argoproj.io/tracking-id: "jobs:flink.apache.org/FlinkDeployment:data/orders"}}}
  - &byOperator {userInfo: {username: "system:serviceaccount:flink:flink-operator"}}
  - &child {metadata: {ownerReferences: [{kind: FlinkBlueGreenDeployment}]}}
  - &neverStable {lastStableSpec: null}
  - &chk7 s3://checkpoints/abcdef0123456789abcdef0123456789/chk-7
  - &folder s3://checkpoints/abcdef0123456789abcdef0123456789
  - &redeployed {job: {initialSavepointPath: "s3://savepoints/a", savepointRedeployNonce: 2}}
cases:
  no mode: {of: none, edit: *image, is: refused, point: null}
  no mode, in warn mode: {of: none, edit: *image, config: {modes: {state-loss: warn}}, jobManager: {}, is: told, point: *chk7}
  no mode, under Flux: {of: none, stored: *flux, edit: *image, is: refused}
  no mode, waived in the same write: {of: none, edit: *image, sent: {metadata: {annotations: {weir.dev/protect-state: "false"}}}, is: silent, point: *folder}
  no mode, suspended: {of: none, edit: {job: {state: suspended}}, is: refused}
  no mode, scaled: {of: none, do: scale, is: refused}
  no mode, scaled under an override: {of: none, do: scale, stored: {metadata: {annotations: {weir.dev/override: state-loss}}}, is: told}
  the mode is dropped with a restart: {of: savepoint, edit: {image: "orders:2", job: {upgradeMode: null}}, is: refused}
  a mode comes in the same edit: {of: none, edit: {image: "orders:2", job: {upgradeMode: savepoint}}, is: silent}
  a plain upgrade: {of: savepoint, protect: "true", edit: *image, is: silent, point: null}
  a plain upgrade as a dry run: {of: savepoint, edit: *image, request: {dryRun: true}, is: warned}

  somebody wrote stateless: {edit: *image, jobManager: {}, is: told, point: *chk7}
  somebody wrote stateless, and the JobManager is silent: {edit: *image, stored: {status: {jobStatus: {upgradeSavepointPath: "s3://savepoints/savepoint-999999-old"}}}, is: told, point: *folder}
  the savepoint that this run began from has its id: {edit: *image, operator: 1.7.0, stored: {status: {jobStatus: {upgradeSavepointPath: "s3://savepoints/savepoint-abcdef-began"}}}, is: told, point: *folder}
  somebody writes stateless now: {of: savepoint, edit: {image: "orders:2", job: {upgradeMode: stateless}}, is: told}
  somebody wrote stateless for a protected job: {protect: "true", edit: *image, is: refused}
  a write cannot lift the protection that it meets: {protect: "true", edit: *image, sent: {metadata: {annotations: {weir.dev/protect-state: "false"}}}, is: refused}
  a protected namespace: {edit: *image, config: {stateLoss: {protectNamespaces: [da*]}}, is: refused}
  a waived job in a protected namespace: {protect: "false", edit: *image, config: {stateLoss: {protectNamespaces: [data]}}, is: silent}
  the operator wrote stateless:
    {stored: {metadata: {managedFields: [{manager: fabric8-kubernetes-client, fieldsV1: {"f:spec": *mode}}]}}, edit: *image, is: refused}
  a program with the operator's client wrote stateless and the image:
    {stored: {metadata: {managedFields: [{manager: fabric8-kubernetes-client, fieldsV1: {"f:spec": {"f:image": {}, "f:job": {"f:upgradeMode": {}}}}}]}}, edit: *image, is: told}
  the operator wrote stateless, and so does the applied manifest:
    {stored: {metadata: {managedFields: [{manager: fabric8-kubernetes-client, fieldsV1: {"f:spec": *mode}}, {manager: helm, fieldsV1: {"f:spec": *mode}}]}}, edit: *image, is: told}
  the operator's webhook wrote stateless under the user's name:
    stored:
      metadata:
        annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"job":{}}}'}
        managedFields: [{manager: kubectl-client-side-apply, fieldsV1: {"f:spec": *mode, "f:metadata": {"f:annotations": {"f:kubectl.kubernetes.io/last-applied-configuration": {}}}}}]
    edit: *image
    is: refused
  the manifest now says stateless, which the operator had written:
    stored: {metadata: {managedFields: [{manager: fabric8-kubernetes-client, fieldsV1: {"f:spec": *mode}}]}}
    sent: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"job":{"upgradeMode":"stateless"}}}'}}}
    edit: *image
    is: told
  somebody patched stateless in after the last apply:
    stored: {metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"job":{}}}'}, managedFields: [{manager: kubectl-patch, fieldsV1: {"f:spec": *mode}}]}}
    edit: *image
    is: told

  no sign of state: {of: none, spec: *noInterval, edit: *image, is: silent}
  checkpoints that only its code turns on: {of: none, spec: *noInterval, edit: *image, jobManager: {}, is: refused}
  checkpoints that its code turns off: {of: none, edit: *image, jobManager: {interval: 9223372036854775807, completed: 0}, is: silent}
  a directory and another key for checkpoints: {of: none, spec: {flinkConfiguration: {execution.checkpointing.interval: null, execution.checkpointing.mode: EXACTLY_ONCE}}, edit: *image, is: refused}
  finished: {protect: "true", stored: {status: {jobStatus: {state: FINISHED}}}, edit: *image, is: silent}
  finished, with its deleted checkpoint in the status: {of: savepoint, protect: "true", stored: {status: {jobStatus: {state: FINISHED, upgradeSavepointPath: *chk7}}}, edit: *image, is: warned}
  failed before its first checkpoint: {of: savepoint, protect: "true", stored: {status: {jobStatus: {state: FAILED}}}, edit: *image, is: silent}
  failed after one: {protect: "true", stored: {status: {jobStatus: {state: FAILED, upgradeSavepointPath: *chk7}}}, edit: *image, is: refused}
  never ran: {of: none, protect: "true", stored: {status: {jobStatus: {state: RECONCILING}, reconciliationStatus: *neverStable}}, edit: *image, is: silent}
  started empty and does not run:
    {of: none, stored: {status: {jobStatus: {state: RECONCILING}, reconciliationStatus: {lastStableSpec: '{"spec":{"image":"orders:0","job":{}}}'}}}, edit: *image, is: silent}
  a mistyped initialSavepointPath:
    of: savepoint
    protect: "true"
    spec: {job: {initialSavepointPath: "s3://typo"}}
    stored: {status: {jobStatus: {state: RECONCILING, upgradeSavepointPath: "s3://typo"}, reconciliationStatus: *neverStable}}
    edit: {job: {initialSavepointPath: "s3://right", savepointRedeployNonce: 1}}
    is: silent
  forgotten by its cluster: {of: session, protect: "true", spec: {job: {upgradeMode: stateless}}, stored: {status: {error: Job Not Found, jobStatus: {state: RECONCILING}}}, edit: {restartNonce: 1}, is: silent}
  the resume of a stateless suspension: {protect: "true", spec: {job: {state: suspended}}, edit: {job: {state: running}}, is: silent}
  a record that cannot be read: {protect: "true", stored: {status: {reconciliationStatus: {lastReconciledSpec: "{"}}}, edit: *image, is: told}

  last-state with a checkpoint: {of: last-state, spec: {flinkConfiguration: *ha}, edit: *image, jobManager: {}, is: silent}
  last-state with no interval: {of: last-state, spec: *noInterval, edit: *image, is: silent}
  last-state whose checkpoints all failed: {of: last-state, spec: {flinkConfiguration: *ha}, edit: *image, jobManager: {completed: 0}, is: refused}
  last-state before three intervals: {of: last-state, protect: "true", edit: *image, jobManager: {completed: 0, minutes: 2}, is: told}
  last-state with only what it was restored from: {of: last-state, protect: "true", edit: *image, jobManager: {completed: 0, restored: 1}, is: told}
  last-state with checkpoints only in memory: {edit: {image: "orders:2", job: {upgradeMode: last-state}}, jobManager: {path: <checkpoint-not-externally-addressable>}, is: refused}
  last-state with no checkpoint that weir can see: {spec: *noInterval, edit: {image: "orders:2", job: {upgradeMode: last-state}}, is: told}
  last-state without its checkpoints retained: {of: last-state, spec: {flinkConfiguration: {execution.checkpointing.externalized-checkpoint-retention: DELETE_ON_CANCELLATION}}, edit: *image, is: refused}
  last-state with HA turned off: {of: last-state, spec: {flinkConfiguration: *ha}, edit: {flinkConfiguration: {high-availability.type: none}}, is: refused}
  last-state with HA left to unread defaults: {of: last-state, protect: "true", spec: {flinkConfiguration: *ha}, edit: {flinkConfiguration: {high-availability.type: null}}, is: told}
  last-state with HA left to known defaults: {of: last-state, operator: 1.15.0, spec: {flinkConfiguration: *ha}, edit: {flinkConfiguration: {high-availability.type: null}}, is: refused}
  last-state with another ZooKeeper root: {of: last-state, spec: {flinkConfiguration: {high-availability.type: zookeeper}}, edit: {flinkConfiguration: {high-availability.zookeeper.path.root: /b}}, is: refused}
  suspended by last-state and resumed with no mode, to 1.9: {of: last-state, operator: 1.9.0, spec: {flinkConfiguration: *ha, job: {state: suspended}}, edit: {job: {state: running, upgradeMode: null}}, is: refused}
  a restarting job that the operator waits for: {of: savepoint, operator: 1.7.0, stored: {status: {jobStatus: {state: RESTARTING}}}, edit: *image, is: told}
  a corrected image that the operator waits with: {of: savepoint, stored: {status: {jobManagerDeploymentStatus: ERROR, jobStatus: {state: RECONCILING}}}, edit: *image, is: told}
  a finished job whose error blocks every edit:
    {of: none, spec: {flinkConfiguration: {state.checkpoints.dir: null}}, stored: {status: {jobStatus: {state: FINISHED}, error: "Latest checkpoint not externally addressable"}}, edit: *image, is: warned}

  a redeploy from a new path: {of: savepoint, spec: *redeployed, edit: {job: {initialSavepointPath: "s3://savepoints/b", savepointRedeployNonce: 3}}, jobManager: {}, is: told, point: *chk7}
  a redeploy of a protected job: {of: savepoint, protect: "true", edit: *redeployed, is: refused}
  a revert to an older nonce: {of: savepoint, spec: *redeployed, edit: {job: {initialSavepointPath: "s3://savepoints/z", savepointRedeployNonce: 1}}, is: refused}
  a new nonce beside the old path: {of: savepoint, spec: *redeployed, edit: {job: {savepointRedeployNonce: 3}}, is: refused}
  a nonce that is removed: {of: savepoint, protect: "true", spec: *redeployed, edit: {job: {initialSavepointPath: null, savepointRedeployNonce: null}}, is: silent}
  a redeploy from its own last savepoint:
    {of: savepoint, protect: "true", spec: {job: {state: suspended}}, stored: {status: {jobStatus: {upgradeSavepointPath: "s3://savepoints/a"}}}, edit: {job: {state: running, initialSavepointPath: "s3://savepoints/a/", savepointRedeployNonce: 1}}, is: silent}
  a session job's nonce with no path: {of: session, edit: {job: {savepointRedeployNonce: 1}}, is: refused}
  a new path with no nonce: {of: savepoint, edit: {job: {initialSavepointPath: "s3://savepoints/a"}}, is: warned}
  a new path on operator 1.7: {of: savepoint, operator: 1.7.0, edit: {job: {initialSavepointPath: "s3://savepoints/a"}}, is: warned}
  a recovery path on Flink 1.20: {of: savepoint, spec: {flinkConfiguration: {execution.state-recovery.path: "s3://savepoints/a"}}, edit: *image, is: refused}
  a recovery path that is removed: {of: savepoint, spec: {flinkConfiguration: {execution.state-recovery.path: "s3://savepoints/a"}}, edit: {flinkConfiguration: {execution.state-recovery.path: null}}, is: silent}
  a recovery path on Flink 1.19: {of: savepoint, spec: {flinkVersion: v1_19, flinkConfiguration: {execution.state-recovery.path: "s3://savepoints/a"}}, edit: *image, is: silent}

  savepoints on no volume: {of: savepoint, spec: {flinkConfiguration: {state.savepoints.dir: "file:///data/s"}}, edit: *image, is: refused}
  savepoints that move to lasting storage: {of: savepoint, spec: {flinkConfiguration: {state.savepoints.dir: "file:///data/s"}}, edit: {flinkConfiguration: {state.savepoints.dir: "s3://s"}}, is: silent}
  savepoints on an emptyDir:
    of: savepoint
    spec:
      flinkConfiguration: {state.savepoints.dir: "file:///data/s"}
      podTemplate: {spec: {containers: [{name: flink-main-container, volumeMounts: [{name: d, mountPath: /data}]}], volumes: [{name: d, emptyDir: {}}]}}
    edit: *image
    is: refused
  savepoints on a claim:
    of: savepoint
    spec:
      flinkConfiguration: {state.savepoints.dir: "file:///data/s"}
      podTemplate: {spec: {containers: [{name: flink-main-container, volumeMounts: [{name: d, mountPath: /data}]}], volumes: [{name: d, persistentVolumeClaim: {claimName: d}}]}}
    edit: *image
    is: silent
  Flink 2 to 1: {of: savepoint, spec: {flinkVersion: v2_0}, edit: {flinkVersion: v1_20}, is: refused}
  Flink 1 to 2: {of: savepoint, edit: {flinkVersion: v2_0}, is: silent}
  Flink 2 with a backend that it lacks: {of: savepoint, spec: {flinkConfiguration: {state.backend.type: filesystem}}, edit: {flinkVersion: v2_0}, is: refused}
  another maximum parallelism: {of: savepoint, spec: {flinkConfiguration: {pipeline.max-parallelism: 120}}, edit: {flinkConfiguration: {pipeline.max-parallelism: 240}}, is: refused}
  a first maximum that is not the state's: {of: savepoint, edit: {flinkConfiguration: {pipeline.max-parallelism: 240}}, jobManager: {}, is: refused}
  a first maximum that is the state's: {of: savepoint, edit: {flinkConfiguration: {pipeline.max-parallelism: 128}}, jobManager: {}, is: silent}
  a maximum that is removed: {of: savepoint, spec: {flinkConfiguration: {pipeline.max-parallelism: 120}}, edit: {flinkConfiguration: {pipeline.max-parallelism: null}}, is: silent}
  a parallelism above the maximum: {of: savepoint, edit: {job: {parallelism: 129}}, jobManager: {}, is: refused}
  a parallelism at the maximum: {of: savepoint, edit: {job: {parallelism: 128}}, jobManager: {}, is: silent}
  another backend from a checkpoint: {of: last-state, spec: {flinkConfiguration: {state.backend.type: hashmap}}, edit: {flinkConfiguration: {state.backend.type: rocksdb}}, is: refused}
  a backend that the code had set already: {of: last-state, edit: {flinkConfiguration: {state.backend.type: rocksdb}}, jobManager: {backend: EmbeddedRocksDBStateBackend}, is: silent}
  another backend from a savepoint: {of: savepoint, spec: {flinkConfiguration: {state.backend.type: hashmap}}, edit: {flinkConfiguration: {state.backend.type: rocksdb}}, is: silent}
  batch mode: {of: savepoint, edit: {flinkConfiguration: {execution.runtime-mode: BATCH}}, is: refused}
  a savepoint that drains: {of: savepoint, spec: {flinkConfiguration: {kubernetes.operator.job.drain-on-savepoint-deletion: true}}, edit: *image, is: told}

  the mode is dropped under the autoscaler: {of: savepoint, spec: *autoscaler, edit: {job: {upgradeMode: null}}, is: refused}
  the autoscaler comes to a job with no mode: {of: none, edit: *autoscaler, is: refused}
  the autoscaler comes to a stateless job: {edit: *autoscaler, is: told}
  an autoscaler that only advises: {of: none, edit: {flinkConfiguration: {job.autoscaler.enabled: true, job.autoscaler.scaling.enabled: false}}, is: silent}
  the autoscaler is tuned: {of: none, spec: *autoscaler, edit: {flinkConfiguration: {job.autoscaler.utilization.target: 0.5}}, is: silent}
  the mode becomes stateless: {of: savepoint, edit: {job: {upgradeMode: stateless}}, is: told, point: null}
  a protected job's mode becomes stateless: {of: savepoint, protect: "true", edit: {job: {upgradeMode: stateless}}, is: refused}
  the operator fills in its defaults: {of: none, protect: "true", spec: *autoscaler, edit: {job: {upgradeMode: stateless}}, request: *byOperator, is: silent}

  protection is lifted: {of: savepoint, protect: "true", sent: {metadata: {annotations: null}}, is: silent}
  protection is misspelt: {of: savepoint, sent: {metadata: {annotations: {weir.dev/protect-state: "yes"}}}, is: warned}
  protection comes to a stateless job: {sent: {metadata: {annotations: {weir.dev/protect-state: "true"}}}, is: warned}
  kubectl annotates a job of Flux's: {of: savepoint, stored: *flux, sent: {metadata: {annotations: {weir.dev/protect-state: "true"}}}, request: {options: {fieldManager: kubectl-annotate}}, is: warned}
  Flux annotates its own job: {of: savepoint, stored: *flux, sent: {metadata: {annotations: {weir.dev/protect-state: "true"}}}, request: {options: {fieldManager: kustomize-controller}}, is: silent}

  a delete: {of: savepoint, do: delete, jobManager: {}, is: told, point: *chk7}
  a delete whose path has credentials: {of: savepoint, do: delete, jobManager: {path: "s3://me:hunter2@b/chk-7?sig=hunter2"}, is: told, point: "s3://<hidden>@b/chk-7?<hidden>"}
  a delete of a job with no sign of state: {spec: *noInterval, do: delete, is: silent, point: null}
  a delete of a waived job: {protect: "false", do: delete, jobManager: {}, is: silent, point: *chk7}
  a delete of a protected job: {protect: "true", do: delete, jobManager: {}, is: refused, point: null}
  a delete of a protected job of Helm's: {protect: "true", stored: {metadata: {annotations: {meta.helm.sh/release-name: jobs}}}, do: delete, is: refused}
  a delete of a protected job of Flux's: {protect: "true", stored: *flux, do: delete, is: refused}
  a delete of a protected job that restarts: {protect: "true", stored: {status: {jobStatus: {state: RESTARTING}}}, do: delete, is: refused}
  a delete that saves: {protect: "true", spec: *saving, do: delete, is: silent}
  a delete that saves by its cluster's key: {of: session, protect: "true", cluster: *saving, do: delete, is: silent}
  a foreground delete that would save: {protect: "true", spec: *saving, stored: *argo, do: delete, request: *foreground, is: refused}
  an ordinary foreground delete that would save: {spec: *saving, do: delete, request: *foreground, is: told}
  a delete that waits for a job that does not run: {spec: *saving, stored: {status: {jobStatus: {state: RESTARTING}}}, do: delete, is: told}
  a delete that waits for a directory: {protect: "true", spec: {flinkConfiguration: {kubernetes.operator.job.savepoint-on-deletion: true, state.savepoints.dir: null}}, do: delete, is: refused}
  a delete after a savepoint: {of: savepoint, protect: "true", spec: {job: {state: suspended}}, stored: {status: {jobStatus: {upgradeSavepointPath: "s3://savepoints/a"}}}, do: delete, is: silent, point: "s3://savepoints/a"}
  a delete after a suspension by HA: {of: last-state, protect: "true", spec: {flinkConfiguration: *ha, job: {state: suspended}}, do: delete, is: refused}
  a delete after a failure: {of: savepoint, stored: {status: {jobStatus: {state: FAILED, upgradeSavepointPath: *chk7}}}, do: delete, is: told, point: *chk7}
  a delete before the first deployment: {protect: "true", stored: {status: null}, do: delete, is: silent}
  a delete with its namespace: {protect: "true", do: delete, namespaceIsTerminating: true, is: silent}
  a delete by the garbage collector: {protect: "true", do: delete, request: {userInfo: {username: "system:serviceaccount:kube-system:generic-garbage-collector"}}, is: silent}
  a second delete: {protect: "true", stored: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}, do: delete, is: silent}
  a rollout deletes its child: {protect: "true", stored: *child, do: delete, request: *byOperator, is: silent}
  a person deletes a rollout's child: {protect: "true", stored: *child, do: delete, is: refused}

  a first create: {of: savepoint, protect: "true", do: create, is: silent}
  a create with no mode: {of: none, do: create, is: warned}
  a create as stateless: {do: create, is: silent}
  an empty second life: {of: savepoint, do: create, remembered: *chk7, is: told, point: null}
  a protected job's empty second life: {of: savepoint, protect: "true", do: create, remembered: *chk7, is: refused}
  a second life from the first one's start: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: "s3://savepoints/first"}}, do: create, remembered: *chk7, is: refused}
  a second life from an older checkpoint: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: "s3://c/j/chk-6"}}, do: create, remembered: "s3://c/j/chk-7", is: refused}
  a second life from a later checkpoint: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: "s3://c/j/chk-10"}}, do: create, remembered: "s3://c/j/chk-7", is: silent}
  a second life from the remembered folder: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: *chk7}}, do: create, remembered: *folder, is: silent}
  a second life from the remembered savepoint: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: "s3://s/a/"}}, do: create, remembered: "s3://s/a", is: silent}
  a second life from another savepoint: {of: savepoint, protect: "true", spec: {job: {initialSavepointPath: "s3://s/b"}}, do: create, remembered: "s3://s/a", is: told}
  a second life from a backup: {of: savepoint, protect: "true", stored: {metadata: {labels: {velero.io/restore-name: r}}}, do: create, remembered: *chk7, is: told}
  a rollout's child is created again: {of: savepoint, protect: "true", stored: *child, do: create, remembered: *chk7, is: silent}

  an empty cluster restarts: {of: cluster, operator: 1.15.0, edit: *image, is: silent}
  a cluster without HA restarts: {of: cluster, operator: 1.15.0, edit: *image, jobs: [{}], is: refused}
  a cluster restarts under unread defaults: {of: cluster, edit: *image, jobs: [{protect: "true"}], is: told}
  a cluster restarts under stateless jobs: {of: cluster, operator: 1.15.0, edit: *image, jobs: [{spec: {job: {upgradeMode: stateless}}}], unmanaged: true, is: told}
  a cluster restarts under waived and suspended jobs: {of: cluster, operator: 1.15.0, edit: *image, jobs: [{protect: "false"}, {spec: {job: {state: suspended}}}], is: silent}
  a protected cluster restarts under an unmanaged job: {of: cluster, protect: "true", operator: 1.15.0, edit: *image, unmanaged: true, is: refused}
  a cluster with HA restarts: {of: cluster, spec: {flinkConfiguration: *ha}, edit: *image, jobs: [{protect: "true"}], is: silent}
  a cluster with HA gets another Flink: {of: cluster, spec: {flinkConfiguration: *ha}, edit: {flinkVersion: v2_0}, jobs: [{}], is: refused}
  a cluster with HA gets another storageDir: {of: cluster, spec: {flinkConfiguration: *ha}, edit: {flinkConfiguration: {high-availability.storageDir: "s3://other"}}, jobs: [{}], is: refused}
  a cluster goes in the foreground while a protected job saves:
    {of: cluster, stored: *argo, do: delete, request: *foreground, jobs: [{protect: "true", spec: *saving, stored: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}}], is: refused}
  a cluster goes in the background while a protected job saves:
    {of: cluster, do: delete, jobs: [{protect: "true", spec: *saving, stored: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}}], is: silent}
  a cluster that waits for no job goes under a protected one:
    {of: cluster, spec: {flinkConfiguration: {kubernetes.operator.session.deletion.block-on-session-jobs: false}}, do: delete, jobs: [{protect: "true"}], is: refused}
