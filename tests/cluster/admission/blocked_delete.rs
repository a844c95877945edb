use serde_json::{Value, json};
use weir_lab::{Answer, FakeServer, Flink, eventually, fixtures, object, run, text};

use crate::guarded::{Guarded, NO_FILTERS, changed, passed, refused, says, warned};

/// For tests that store a spec which the operator would reject.
const ANY_SPEC: &str = "modes: {invalid-spec: off}";
pub const RULE: &str = "blocked-delete";

/// For tests that are not about the JobManager.
pub fn with_idle_job_manager(config: &str) -> (Guarded, FakeServer) {
    let job_manager = FakeServer::always(Answer::Json(json!({"jobs": []})));
    (
        Guarded::with(|weir, _| weir.config(config).jobmanager_url(&job_manager.url())),
        job_manager,
    )
}

fn run_kubectl_command_in(guarded: &Guarded, message: &str) {
    let command = message
        .lines()
        .find(|line| line.starts_with("  kubectl"))
        .expect("a kubectl command");
    run(guarded.plane.command("sh").args(["-c", command])).ok();
}

#[test]
fn a_cluster_with_session_jobs_is_refused_until_the_printed_command_has_run() {
    let (guarded, _job_manager) = with_idle_job_manager("");
    let cluster = guarded.cluster("etl");
    for (name, cluster) in [
        ("orders", "etl"),
        ("payments", "etl"),
        ("elsewhere", "etl-2"),
    ] {
        guarded
            .api
            .create(&fixtures::session_job(&guarded.namespace, name, cluster))
            .ok();
    }

    let message = refused(&guarded.api.delete(&cluster), RULE);

    says(
        &message,
        &[
            "2 FlinkSessionJobs (orders, payments)",
            &format!("weir drain flinkdeployment/etl -n {}", guarded.namespace),
        ],
    );
    says(
        &guarded.event(&cluster, "DeleteRefused", 1),
        &[
            "blocked-delete",
            "orders, payments",
            "kubectl delete flinksessionjob",
        ],
    );
    run_kubectl_command_in(&guarded, &message);
    passed(guarded.api.delete(&cluster));
    assert_eq!(
        guarded
            .api
            .list(fixtures::FLINK_API, "FlinkSessionJob", &guarded.namespace)
            .len(),
        1
    );
}

#[test]
fn blockers_past_the_first_page_are_found_counted_and_cleared() {
    let (guarded, _job_manager) = with_idle_job_manager("modes: {terminating-cluster: off}");
    let cluster = guarded.cluster("etl");
    let names = (0..505)
        .map(|n| (format!("a-{n}"), "other"))
        .chain((0..7).map(|n| (format!("z-{n}"), "etl")));
    for (name, cluster) in names {
        guarded
            .api
            .create(&fixtures::session_job(&guarded.namespace, &name, cluster))
            .ok();
    }
    // On a busy machine the list can miss weir's deadline, which is a warning.
    let reply = weir_lab::eventually_some("weir reads every page", || {
        Some(guarded.api.dry_run().delete(&cluster)).filter(|reply| reply.warnings.is_empty())
    });

    let message = refused(&reply, RULE);

    says(
        &message,
        &["7 FlinkSessionJobs (z-0, z-1, z-2, z-3, z-4 and 2 more)"],
    );
    run_kubectl_command_in(&guarded, &message);
    let left = guarded
        .api
        .list(fixtures::FLINK_API, "FlinkSessionJob", &guarded.namespace);
    assert!(
        left.len() == 505
            && left
                .iter()
                .all(|job| job["spec"]["deploymentName"] == "other")
    );
}

#[test]
fn a_real_job_that_no_resource_manages_blocks_until_it_is_cancelled() {
    let flink = Flink::start();
    let guarded = Guarded::with(|weir, _| weir.jobmanager_url(flink.url()));
    let cluster = guarded.cluster("etl");
    let (managed, unmanaged) = (flink.submit("managed"), flink.submit("ad hoc \u{1b}[2J"));
    let session_job = guarded.session_job("orders", "etl");
    guarded
        .api
        .status()
        .merge_patch(
            &session_job,
            &json!({"status": {"jobStatus": {"jobId": managed}}}),
        )
        .ok();
    guarded.api.delete(&session_job).ok();
    let delete = || {
        let answered = |reply: &weir_lab::Reply| !reply.warnings.join(" ").contains("could not");
        weir_lab::eventually_some("the JobManager answers in time", || {
            Some(guarded.api.dry_run().delete(&cluster)).filter(answered)
        })
    };

    let message = refused(&delete(), RULE);
    says(
        &message,
        &[
            &format!(r#"1 job that no resource manages ("ad hoc \u{{1b}}[2J" {unmanaged})"#),
            "weir drain flinkdeployment/etl",
        ],
    );
    assert!(!message.contains(&managed));

    flink.cancel(&unmanaged);
    eventually("the job is cancelled", || {
        flink.state(&unmanaged) == "CANCELED"
    });
    says(&warned(&delete(), RULE), &["orders [terminating]"]);

    flink.cancel(&managed);
    eventually("the job is cancelled", || {
        flink.state(&managed) == "CANCELED"
    });
    fixtures::release(&guarded.api, &session_job);
    passed(delete());
}

#[test]
fn deleting_jobs_and_then_their_cluster_in_one_command_works() {
    let (guarded, _job_manager) = with_idle_job_manager("");
    guarded.cluster("etl");
    guarded.session_job("orders", "etl");

    let output = guarded.plane.kubectl(&[
        "delete",
        "-n",
        &guarded.namespace,
        "--wait=false",
        "flinksessionjob/orders",
        "flinkdeployment/etl",
    ]);

    says(
        &output.stderr,
        &["Warning: blocked-delete:", "[terminating]"],
    );
    says(&output.ok(), &["\"etl\" deleted"]);
}

#[test]
fn a_session_job_that_stays_terminating_blocks() {
    let (guarded, _job_manager) =
        with_idle_job_manager("blockedDelete: {terminatingJobGraceSeconds: 1}");
    let cluster = guarded.cluster("etl");
    guarded
        .api
        .delete(&guarded.session_job("orders", "etl"))
        .ok();
    std::thread::sleep(std::time::Duration::from_secs(1));

    says(
        &refused(&guarded.api.delete(&cluster), RULE),
        &["orders [terminating]"],
    );
}

#[test]
fn the_switch_in_the_current_spec_lets_the_delete_through_if_the_operator_has_it() {
    for (version, has_switch) in [("1.15", true), ("1.14", false)] {
        let (guarded, _job_manager) =
            with_idle_job_manager(&format!("flinkOperator: {{version: {version}}}"));
        let cluster = guarded.cluster("etl");
        guarded.session_job("orders", "etl");
        let switch = json!({"kubernetes.operator.session.deletion.block-on-session-jobs": "False"});
        guarded
            .api
            .merge_patch(&cluster, &json!({"spec": {"flinkConfiguration": switch}}))
            .ok();

        let reply = guarded.api.delete(&cluster);

        if has_switch {
            drop(passed(reply))
        } else {
            drop(refused(&reply, RULE))
        }
    }
}

#[test]
fn flux_is_only_warned() {
    let (guarded, _job_manager) = with_idle_job_manager("");
    let cluster = guarded.cluster("etl");
    guarded.session_job("orders", "etl");

    let reply = guarded
        .api
        .as_user("system:serviceaccount:flux-system:kustomize-controller")
        .delete(&cluster);

    says(
        &warned(&reply, RULE),
        &["would hang on 1 FlinkSessionJob (orders)", "does not retry"],
    );
}

#[test]
fn what_the_operator_would_not_hold_up_is_admitted() {
    let (guarded, job_manager) = with_idle_job_manager(&[NO_FILTERS, ANY_SPEC].concat());
    let label = |object: &Value, labels| {
        guarded
            .api
            .merge_patch(object, &json!({"metadata": {"labels": labels}}))
            .ok()
    };
    let (unfinalized, terminating) = (
        guarded.cluster("unfinalized"),
        guarded.cluster("terminating"),
    );
    fixtures::release(&guarded.api, &unfinalized);
    let clusters = [
        guarded.application("application"),
        label(
            &guarded.cluster("canary"),
            json!({"flink.apache.org/canary": "TRUE"}),
        ),
        unfinalized,
        terminating.clone(),
    ];
    for cluster in &clusters {
        let name = text(cluster, "/metadata/name");
        guarded.session_job(&format!("on-{name}"), name);
    }
    guarded
        .api
        .as_user("system:serviceaccount:flux-system:helm-controller")
        .delete(&terminating)
        .ok();
    // `state-loss` asks it about checkpoints.
    let asked_for_jobs = || {
        job_manager
            .requests()
            .iter()
            .filter(|it| it.path == "/jobs/overview")
            .count()
    };
    let asked_before = asked_for_jobs();

    for cluster in &clusters {
        passed(guarded.api.delete(cluster));
    }
    assert_eq!(asked_for_jobs(), asked_before);
}

#[test]
fn a_cluster_is_what_the_operator_last_reconciled_it_as() {
    let (guarded, _job_manager) = with_idle_job_manager(ANY_SPEC);
    let cluster = guarded.cluster("etl");
    guarded.session_job("orders", "etl");
    guarded
        .api
        .merge_patch(
            &cluster,
            &json!({"spec": {"job": {"jarURI": "local:///job.jar"}}}),
        )
        .ok();

    refused(&guarded.api.delete(&cluster), RULE);
}

#[test]
fn namespace_deletion_and_garbage_collection_always_pass() {
    let fail_closed = "registration: {failurePolicy: {default: Fail}}";
    for (config, stopped) in [(NO_FILTERS, false), (fail_closed, true)] {
        let (guarded, _job_manager) = with_idle_job_manager(config);
        let owner = guarded
            .api
            .create(&object("v1", "ConfigMap", &guarded.namespace, "owner"))
            .ok();
        let reference = json!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": owner["metadata"]["uid"]}]);
        let owned = guarded
            .api
            .merge_patch(
                &guarded.cluster("owned"),
                &json!({"metadata": {"ownerReferences": reference}}),
            )
            .ok();
        let other = guarded.cluster("other");
        guarded.session_job("orders", "owned");
        guarded.session_job("payments", "other");
        if stopped {
            guarded.weir.kill();
            says(
                guarded.api.delete(&other).message(),
                &["failed calling webhook \"flink.blocked-delete.weir.dev\""],
            );
        }
        let is_terminating =
            |cluster| guarded.api.get(cluster).ok()["metadata"]["deletionTimestamp"].is_string();

        guarded.api.delete(&owner).ok();
        eventually("the garbage collector deletes the cluster", || {
            is_terminating(&owned)
        });
        guarded
            .api
            .delete(&object("v1", "Namespace", "", &guarded.namespace))
            .ok();
        eventually("the namespace controller deletes the cluster", || {
            is_terminating(&other)
        });

        if !stopped {
            let record = guarded.weir.audit_record(|record| {
                record["name"] == "other" && record["operation"] == "DELETE"
            });
            says(text(&record, "/message"), &["Kubernetes itself"]);
        }
    }
}

#[test]
fn a_job_manager_that_gives_no_clear_answer_causes_a_warning() {
    let listing = |state: &str| {
        Answer::Json(json!({"jobs": [{"jid": "a".repeat(32), "name": "late", "state": state}]}))
    };
    let answers = [
        ("slow", Answer::Hang, "did not answer"),
        ("leaderless", Answer::Status(503, "{}".into()), "503"),
        (
            "nonsense",
            Answer::Status(200, "<html>".into()),
            "could not ask its JobManager",
        ),
        ("broken", Answer::Raw(Vec::new()), "unreachable"),
        ("cancelling", listing("CANCELLING"), "may be about to go"),
        ("novel", listing("HIBERNATING"), "may be about to go"),
    ];
    let script = answers.clone();
    let job_manager = FakeServer::start(move |request| {
        script
            .iter()
            .find(|(name, ..)| request.path.contains(name))
            .unwrap()
            .1
            .clone()
    });
    let guarded =
        Guarded::with(|weir, _| weir.jobmanager_url(&format!("{}/{{name}}", job_manager.url())));

    for (name, _, why) in answers {
        says(
            &warned(&guarded.api.delete(&guarded.cluster(name)), RULE),
            &[why],
        );
    }
}

#[test]
fn a_cluster_that_never_deployed_causes_a_warning() {
    let (guarded, job_manager) = with_idle_job_manager("");
    let cluster = changed(
        &fixtures::session_cluster(&guarded.namespace, "etl"),
        "/metadata/finalizers",
        json!([fixtures::DEPLOYMENT_FINALIZER]),
    );
    guarded.api.create(&cluster).ok();

    says(
        &warned(&guarded.api.delete(&cluster), RULE),
        &["never deployed"],
    );
    assert_eq!(job_manager.requests(), []);
}

#[test]
fn a_new_session_job_is_refused_only_on_a_terminating_cluster() {
    let (guarded, _job_manager) = with_idle_job_manager(ANY_SPEC);
    let create = |name, cluster| {
        guarded
            .api
            .create(&fixtures::session_job(&guarded.namespace, name, cluster))
    };
    guarded.cluster("living");
    passed(guarded.api.delete(&guarded.cluster("etl")));

    says(
        &refused(&create("late", "etl"), "terminating-cluster"),
        &["/etl is being deleted", "weir drain flinkdeployment/etl"],
    );

    passed(create("fine", "living"));
    passed(create("early", "not-yet"));
    passed(create("odd", "../../etl"));
}
