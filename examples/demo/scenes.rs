//! The failures that weir stops. Each scene is played once in each namespace.

use serde_json::{Value, json};
use weir_lab::{eventually, fixtures};

use crate::stage::Side;

pub struct Scene {
    pub title: &'static str,
    pub play: fn(&Side<'_>),
}

pub const ALL: [Scene; 11] = [
    Scene {
        title: "A new image makes a job start again without its state",
        play: lost_state,
    },
    Scene {
        title: "A job is deleted, and the path of its last checkpoint goes with it",
        play: way_back,
    },
    Scene {
        title: "A spec that would stop a running job, and then not deploy",
        play: bad_spec,
    },
    Scene {
        title: "A status conflict that nobody can explain (FLINK-33108)",
        play: conflict,
    },
    Scene {
        title: "The operator repeats its status, and an annotation lands in between",
        play: repeat,
    },
    Scene {
        title: "A script writes an old status over a newer one",
        play: stale_status,
    },
    Scene {
        title: "A session cluster is deleted before its jobs (FLINK-39618)",
        play: session_jobs,
    },
    Scene {
        title: "A session cluster is deleted while a job runs that no resource manages",
        play: unmanaged_job,
    },
    Scene {
        title: "A job is submitted to a cluster that is being deleted",
        play: terminating_cluster,
    },
    Scene {
        title: "A job is adaptive, and the operator cannot see it (FLINK-39370)",
        play: scheduler,
    },
    Scene {
        title: "A job is not running, and its resource does not say why",
        play: not_running,
    },
];

fn replace_status_as_operator() -> String {
    format!(
        "kubectl replace --subresource=status -f status.json --as={}",
        fixtures::FLINK_OPERATOR
    )
}

fn application(side: &Side<'_>, name: &str) -> Value {
    fixtures::deploy(&side.api, &fixtures::application(side.namespace, name))
}

fn cluster(side: &Side<'_>, name: &str) -> Value {
    fixtures::deploy(&side.api, &fixtures::session_cluster(side.namespace, name))
}

fn bad_spec(side: &Side<'_>) {
    application(side, "invoices");
    let keys = json!({"env.java.opts.jobmanager": "-Xms1200m -Xmx1200m -XX:+AlwaysPreTouch"});
    let task_manager = json!({"resource": {"memory": "512m"}});
    let spec = json!({"taskManager": task_manager, "imagePullPolicy": "always", "flinkConfiguration": keys});
    side.save("edit.json", &json!({"spec": spec}));
    side.say("edit.json sets a TaskManager of 512m, imagePullPolicy: always, and a heap of 1200m in a JobManager of 1024m.");
    let edit = format!(
        "kubectl patch flinkdeployment invoices -n {} --type=merge --patch-file edit.json",
        side.namespace
    );
    if side.guarded {
        side.fails(&edit, "use at least 982m");
    } else {
        side.succeeds(&edit, "patched");
    }
}

fn conflict(side: &Side<'_>) {
    let size = |cpu: &str, memory: &str| json!({"status": {"clusterInfo": {"total-cpu": cpu, "total-memory": memory}}});
    let status = side.api.manager("other-operator").status();
    let before = status
        .merge_patch(&application(side, "orders"), &size("0.25", "1073741824"))
        .ok();
    side.save("status.json", &before);
    status.merge_patch(&before, &size("0.5", "2147483648")).ok();
    side.say("status.json was read before another writer changed the status.");
    side.fails(
        &replace_status_as_operator(),
        if side.guarded {
            "clusterInfo.total-cpu"
        } else {
            "has been modified"
        },
    );
}

fn repeat(side: &Side<'_>) {
    side.save("status.json", &application(side, "payments"));
    side.say("status.json holds the very status that is stored.");
    side.succeeds(
        "kubectl annotate flinkdeployment/payments team=data",
        "annotated",
    );
    if side.guarded {
        side.succeeds(&replace_status_as_operator(), "replaced");
    } else {
        side.fails(&replace_status_as_operator(), "has been modified");
        side.say("The operator turns this into a StatusConflictException.");
    }
}

fn stale_status(side: &Side<'_>) {
    let upgraded = side
        .api
        .merge_patch(
            &application(side, "refunds"),
            &json!({"spec": {"image": "flink:1.20.5"}}),
        )
        .ok();
    side.api
        .status()
        .merge_patch(
            &upgraded,
            &json!({"status": fixtures::deployed_status(&upgraded)}),
        )
        .ok();
    side.say("The operator has reconciled generation 2.");
    let patch = r#"kubectl patch flinkdeployment/refunds --subresource=status --type=merge -p '{"status":{"observedGeneration":1}}'"#;
    if side.guarded {
        side.fails(patch, "stale-status");
    } else {
        side.succeeds(patch, "patched");
        side.say("The status has silently gone back.");
    }
}

fn session_jobs(side: &Side<'_>) {
    cluster(side, "analytics");
    for name in ["clicks", "views"] {
        side.api
            .create(&fixtures::session_job(side.namespace, name, "analytics"))
            .ok();
    }
    let delete = "kubectl delete flinkdeployment/analytics --wait=false";
    if side.guarded {
        side.fails(delete, "blocked-delete");
        side.succeeds("kubectl delete flinksessionjob clicks views", "deleted");
        side.succeeds(delete, "deleted");
    } else {
        side.succeeds(delete, "deleted");
        side.succeeds("kubectl get flinkdeployment/analytics -o custom-columns=DELETED:.metadata.deletionTimestamp,HELD-BY:.metadata.finalizers", "finalizer");
        side.say("The operator keeps that finalizer for as long as the two session jobs exist.");
    }
}

fn unmanaged_job(side: &Side<'_>) {
    cluster(side, "sandbox");
    let flink = &side.stage.flink;
    let job = flink.submit("ad-hoc query");
    side.say("A real job was submitted straight to the JobManager.");
    let delete = "kubectl delete flinkdeployment/sandbox --wait=false";
    if side.guarded {
        side.fails(delete, "no resource manages");
        side.succeeds("weir drain flinkdeployment/sandbox --yes", &job);
        side.succeeds(delete, "deleted");
    } else {
        side.succeeds(delete, "deleted");
        side.say(
            "The operator keeps its finalizer for as long as the job runs, which is for ever.",
        );
        flink.cancel(&job);
        eventually("the job is cancelled", || flink.state(&job) == "CANCELED");
    }
}

fn terminating_cluster(side: &Side<'_>) {
    side.save(
        "late-job.json",
        &fixtures::session_job(side.namespace, "late", "sandbox"),
    );
    side.say("late-job.json names the cluster that was just deleted.");
    if side.guarded {
        side.fails("kubectl create -f late-job.json", "terminating-cluster");
    } else {
        side.succeeds("kubectl create -f late-job.json", "created");
        side.say("Now this job holds up the delete as well.");
    }
}

fn scheduler(side: &Side<'_>) {
    let mut manifest = fixtures::application(side.namespace, "rescaled");
    manifest["spec"]["flinkConfiguration"] =
        json!({"kubernetes.jobmanager.entrypoint.args": "-Djobmanager.scheduler=adaptive"});
    side.save("rescaled.json", &manifest);
    let show = "kubectl get flinkdeployment/rescaled -o jsonpath='{.spec.flinkConfiguration}'";
    if side.guarded {
        side.succeeds("kubectl apply -f rescaled.json", "now pinned");
        side.succeeds(show, r#""jobmanager.scheduler":"Adaptive""#);
    } else {
        side.succeeds("kubectl apply -f rescaled.json", "created");
        side.succeeds(show, "entrypoint.args");
        side.say("The operator reads only jobmanager.scheduler, so it restarts this job at every rescale.");
    }
}

fn lost_state(side: &Side<'_>) {
    let mut manifest = fixtures::application(side.namespace, "balances");
    json_patch::merge(
        &mut manifest,
        &json!({"spec": {"image": "balances:1", "job": {"upgradeMode": null}}}),
    );
    manifest["spec"]["flinkConfiguration"] = json!({
        "execution.checkpointing.interval": "1 min",
        "state.checkpoints.dir": "s3://flink/checkpoints",
        "state.savepoints.dir": "s3://flink/savepoints",
    });
    fixtures::deploy(&side.api, &manifest);
    side.say(
        "The job takes checkpoints. Nobody has set its upgradeMode, whose default is stateless.",
    );
    let patch = |spec: &str| {
        format!(r#"kubectl patch flinkdeployment/balances --type=merge -p '{{"spec":{{{spec}}}}}'"#)
    };
    let new_image = patch(r#""image":"balances:2""#);
    if side.guarded {
        side.fails(&new_image, "restarts with empty state");
        let keeping_state = patch(r#""image":"balances:2","job":{"upgradeMode":"savepoint"}"#);
        side.succeeds(
            &format!("{keeping_state} --dry-run=server"),
            "restarts from a savepoint",
        );
        side.succeeds(&keeping_state, "patched");
    } else {
        side.succeeds(&new_image, "patched");
        side.say("The operator now cancels the job, and starts it again from nothing.");
    }
}

fn way_back(side: &Side<'_>) {
    let flink = &side.stage.flink;
    let keys = json!({
    "execution.checkpointing.interval": "500 ms",
    "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
    "state.checkpoints.dir": format!("file://{}", side.stage.checkpoints().display()),
    });
    let id = flink.submit_with("sessions", &keys);
    let mut manifest = fixtures::application(side.namespace, "sessions");
    manifest["spec"]["flinkConfiguration"] = keys;
    let job = fixtures::deploy(&side.api, &manifest);
    side.api
        .status()
        .merge_patch(&job, &json!({"status": {"jobStatus": {"jobId": id}}}))
        .ok();
    fixtures::release(&side.api, &job);
    eventually("the job has a checkpoint", || {
        flink.http().get(&format!("/jobs/{id}/checkpoints")).body["counts"]["completed"].as_u64()
            > Some(0)
    });
    side.say("A real job runs, and has taken checkpoints.");
    side.succeeds(
        "kubectl delete flinkdeployment/sessions",
        if side.guarded { &id } else { "deleted" },
    );
    flink.cancel(&id);
    eventually("the job is cancelled", || flink.state(&id) == "CANCELED");
    if side.guarded {
        eventually("weir has raised its Event", || {
            !side.api.events(&job, "StateLoss").is_empty()
        });
        side.succeeds(
            "weir restore flinkdeployment/sessions",
            "initialSavepointPath",
        );
        side.succeeds(
            &format!("ls {}/{id}/chk-*", side.stage.checkpoints().display()),
            "_metadata",
        );
    } else {
        side.say("Its last checkpoint is still in storage, in a folder named after a job id that is now gone.");
    }
}

fn not_running(side: &Side<'_>) {
    let starting = json!({"lifecycleState": "DEPLOYED", "jobManagerDeploymentStatus": "DEPLOYING", "jobStatus": {"state": "RECONCILING"}});
    let status = side.api.status();
    status
        .merge_patch(
            &application(side, "shipments"),
            &json!({"status": starting}),
        )
        .ok();
    let mut pod = fixtures::pod(side.namespace, "shipments-7d9f8");
    pod["metadata"]["labels"] =
        json!({"app": "shipments", "component": "jobmanager", "type": "flink-native-kubernetes"});
    side.api.create(&pod).ok();
    let waiting =
        json!({"reason": "CreateContainerConfigError", "message": "secret \"db\" not found"});
    let container = json!({"name": "main", "image": "none", "imageID": "", "ready": false, "restartCount": 0, "state": {"waiting": waiting}});
    status
        .merge_patch(&pod, &json!({"status": {"containerStatuses": [container]}}))
        .ok();
    side.say(
        "The JobManager's pod has the status that a kubelet gives it when a Secret is missing.",
    );
    if side.guarded {
        side.fails(
            "weir explain flinkdeployment/shipments",
            "secret \"db\" not found",
        );
    } else {
        side.succeeds(
            "kubectl get flinkdeployment/shipments -o custom-columns=JOB:.status.jobStatus.state,ERROR:.status.error",
            "RECONCILING",
        );
        side.say("It looks like a job that is starting, and will for ever.");
    }
}
