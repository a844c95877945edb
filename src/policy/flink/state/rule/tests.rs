use serde_json::{Value, json};

use crate::policy::core::decision::Decision;
use crate::policy::core::decision::Verdict::{self, Allowed, Refused, Warned};
use crate::policy::core::facts::{Facts, NamespaceIsTerminating};
use crate::policy::core::json::Document;
use crate::policy::core::webhook::Phase;
use crate::policy::engine::judge::sample::{decide, judge, review};
use crate::policy::flink::model::write::Named;
use crate::policy::flink::session::running::JobManagerAnswer;
use crate::policy::flink::state::edit::Effect;
use crate::policy::flink::state::edit::tests::{
    application, cluster, deployed, ha, image, keys, session_job, with,
};
use crate::policy::flink::{self, Job, SessionJob, kinds};

const OPERATOR: &str = "system:serviceaccount:flink:flink-operator";

fn marked(object: Value, value: &str) -> Value {
    with(
        object,
        json!({"metadata": {"annotations": {"weir.dev/protect-state": value}}}),
    )
}

fn stateless() -> Value {
    deployed(application("stateless"))
}

fn protected() -> Value {
    marked(stateless(), "true")
}

fn without_checkpoints() -> Value {
    deployed(with(
        application("stateless"),
        keys(json!({"execution.checkpointing.interval": null})),
    ))
}

fn in_production(object: Value) -> Value {
    with(object, json!({"metadata": {"namespace": "prod-eu"}}))
}

fn edit(old: &Value, spec: Value) -> Value {
    review(old, &with(old.clone(), json!({"spec": spec})))
}

fn delete(old: &Value) -> Value {
    review(old, &Value::Null)
}

fn request(review: Value, fields: Value) -> Value {
    with(review, json!({"request": fields}))
}

fn ruled_with(review: &Value, facts: &Facts) -> Decision {
    let config =
        "{modes: {default: off, state-loss: enforce}, stateLoss: {protectNamespaces: ['prod-*']}}";
    decide(Phase::Validating, review, config, facts)
}

fn ruled(review: &Value) -> Decision {
    ruled_with(review, &Facts::default())
}

fn knowing(name: &str, deployment: &Value) -> Facts {
    let named = Named {
        kind: kinds::DEPLOYMENT,
        namespace: "data".into(),
        name: name.into(),
    };
    Facts::default().with(named, deployment.clone().into())
}

#[track_caller]
fn assert_verdicts(cases: impl IntoIterator<Item = (Value, Verdict, &'static str)>) {
    for (index, (review, verdict, part)) in cases.into_iter().enumerate() {
        let decision = ruled(&review);
        assert_eq!(
            decision.verdict,
            verdict,
            "case {index}: {}",
            decision.message()
        );
        assert!(
            decision.message().contains(part),
            "case {index}: {}",
            decision.message()
        );
        assert_eq!(decision.warns(), verdict == Warned, "case {index}");
    }
}

#[test]
fn an_edit_that_loses_state_is_warned_of_and_is_refused_only_for_a_protected_job() {
    let to_savepoint = || with(image(), json!({"job": {"upgradeMode": "savepoint"}}));
    let last_state = deployed(with(application("last-state"), ha()));
    let waiving = |old: Value| {
        review(
            &old,
            &marked(with(old.clone(), json!({"spec": image()})), "false"),
        )
    };
    assert_verdicts([
        (
            edit(&stateless(), image()),
            Warned,
            "state-loss: orders restarts with empty state: image",
        ),
        (
            edit(&stateless(), json!({"job": {"state": "suspended"}})),
            Warned,
            "set job.upgradeMode",
        ),
        (
            edit(&last_state, keys(json!({"high-availability.type": null}))),
            Warned,
            "removes the HA",
        ),
        (
            edit(&stateless(), to_savepoint()),
            Allowed,
            "restarts from a savepoint: image",
        ),
        (
            edit(&without_checkpoints(), image()),
            Allowed,
            "empty state",
        ),
        (
            edit(
                &without_checkpoints(),
                with(image(), json!({"job": {"upgradeMode": "last-state"}})),
            ),
            Allowed,
            "only if it has a checkpoint",
        ),
        (
            edit(&marked(stateless(), "false"), image()),
            Allowed,
            "empty state",
        ),
        (waiving(stateless()), Allowed, "empty state"),
        (
            waiving(protected()),
            Refused,
            "orders -n data weir.dev/protect-state=false",
        ),
        (
            edit(&marked(without_checkpoints(), "True"), image()),
            Refused,
            "state-loss: orders is protected",
        ),
        (edit(&protected(), to_savepoint()), Allowed, "savepoint"),
        (
            edit(&in_production(stateless()), image()),
            Refused,
            "stateLoss.protectNamespaces",
        ),
        (
            edit(&in_production(marked(stateless(), "false")), image()),
            Allowed,
            "empty state",
        ),
        (
            edit(&marked(stateless(), "yes"), to_savepoint()),
            Warned,
            "neither",
        ),
        (
            edit(&with(protected(), json!({"status": null})), image()),
            Allowed,
            "not been deployed",
        ),
        (
            edit(
                &with(
                    protected(),
                    json!({"status": {"reconciliationStatus": {"lastReconciledSpec": "{"}}}),
                ),
                image(),
            ),
            Warned,
            "cannot read",
        ),
        (
            edit(&with(protected(), json!({"spec": image()})), json!({})),
            Allowed,
            "empty state",
        ),
    ]);
}

#[test]
fn a_dry_run_is_told_of_any_restart() {
    let dry_run = |old: &Value, spec| request(edit(old, spec), json!({"dryRun": true}));
    let job = deployed(application("savepoint"));
    assert_verdicts([
        (
            dry_run(&job, image()),
            Warned,
            "orders restarts from a savepoint: image",
        ),
        (
            dry_run(&deployed(with(cluster(), ha())), image()),
            Warned,
            "restarts with all its jobs",
        ),
        (
            dry_run(&job, json!({"job": {"savepointTriggerNonce": 1}})),
            Allowed,
            "takes a savepoint",
        ),
        (dry_run(&protected(), image()), Refused, "state-loss"),
    ]);
}

#[test]
fn a_checkpointing_job_is_warned_at_creation_if_it_has_no_upgrade_mode() {
    let create = |object: Value| review(&Value::Null, &with(object, json!({"status": null})));
    let no_mode = |object| with(object, json!({"spec": {"job": {"upgradeMode": null}}}));
    assert_verdicts([
        (create(no_mode(protected())), Warned, "no job.upgradeMode"),
        (create(stateless()), Allowed, "no rule"),
        (create(no_mode(without_checkpoints())), Allowed, "no rule"),
        (
            create(no_mode(marked(stateless(), "false"))),
            Allowed,
            "no rule",
        ),
        (create(deployed(cluster())), Allowed, "no rule"),
    ]);
}

#[test]
fn a_delete_without_a_savepoint_is_warned_of_and_is_refused_only_for_a_protected_job() {
    let saving = || {
        with(
            protected(),
            json!({"spec": keys(json!({"kubernetes.operator.job.savepoint-on-deletion": true}))}),
        )
    };
    let of_helm = with(
        protected(),
        json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "jobs"}}}),
    );
    let foreground = json!({"options": {"propagationPolicy": "Foreground"}});
    assert_verdicts([
        (
            delete(&deployed(application("savepoint"))),
            Warned,
            "weir drain flinkdeployment/orders -n data",
        ),
        (delete(&without_checkpoints()), Allowed, "no savepoint"),
        (
            delete(&marked(stateless(), "false")),
            Allowed,
            "no savepoint",
        ),
        (delete(&protected()), Refused, "state-loss: on deletion"),
        (
            delete(&of_helm),
            Refused,
            "kubectl delete flinkdeployments.flink.apache.org/orders -n data",
        ),
        (delete(&saving()), Allowed, "with a savepoint"),
        (
            request(delete(&saving()), foreground),
            Refused,
            "in the background",
        ),
        (
            delete(&with(protected(), json!({"status": null}))),
            Allowed,
            "no state",
        ),
    ]);
}

#[test]
fn kubernetes_and_a_blue_green_rollout_always_pass() {
    let by = |user: &str, review| request(review, json!({"userInfo": {"username": user}}));
    let child = with(
        protected(),
        json!({"metadata": {"ownerReferences": [{"kind": "FlinkBlueGreenDeployment"}]}}),
    );
    let terminating = with(
        protected(),
        json!({"metadata": {"deletionTimestamp": "2026-01-01T00:00:00Z"}}),
    );
    assert_verdicts([
        (
            by(
                "system:serviceaccount:kube-system:generic-garbage-collector",
                delete(&protected()),
            ),
            Allowed,
            "",
        ),
        (by(OPERATOR, delete(&child)), Allowed, ""),
        (
            by(
                OPERATOR,
                edit(&child, json!({"job": {"state": "suspended"}})),
            ),
            Allowed,
            "",
        ),
        (delete(&child), Refused, "state-loss"),
        (delete(&terminating), Allowed, ""),
        (edit(&terminating, image()), Allowed, "being deleted"),
    ]);
    let namespace_goes = Facts::default().with(NamespaceIsTerminating("data".into()), true);
    assert_eq!(
        ruled_with(&delete(&protected()), &namespace_goes).verdict,
        Allowed
    );
}

#[test]
fn a_session_job_takes_its_settings_from_its_cluster() {
    let of_job = |review| {
        request(
            review,
            json!({"resource": {"resource": flink::SESSION_JOBS}}),
        )
    };
    let job = deployed(session_job("stateless"));
    let saving = with(
        cluster(),
        keys(json!({"kubernetes.operator.job.savepoint-on-deletion": "true"})),
    );
    let protected_delete = || of_job(delete(&marked(job.clone(), "true")));
    for (review, facts, expected) in [
        (
            of_job(edit(&job, json!({"restartNonce": 1}))),
            knowing("etl", &deployed(cluster())),
            Warned,
        ),
        (
            protected_delete(),
            knowing("etl", &deployed(cluster())),
            Refused,
        ),
        (
            protected_delete(),
            knowing("etl", &deployed(saving)),
            Allowed,
        ),
        (protected_delete(), Facts::default(), Refused),
    ] {
        let decision = ruled_with(&review, &facts);
        assert_eq!(
            (decision.rule_name(), decision.verdict),
            ("state-loss", expected),
            "{}",
            decision.message()
        );
    }
}

#[test]
fn a_session_clusters_restart_is_judged_by_the_jobs_that_it_would_lose() {
    let summary =
        |job: Value| SessionJob::read(Document::parse_str(&job.to_string()).unwrap().root());
    let job = |mode| deployed(session_job(mode));
    let unmanaged = || {
        vec![Job {
            id: "1".into(),
            name: "query".into(),
            state: "RUNNING".into(),
        }]
    };
    let plain = || deployed(with(cluster(), json!({"flinkConfiguration": null})));
    let suspended = deployed(with(
        session_job("savepoint"),
        json!({"job": {"state": "suspended"}}),
    ));
    for (index, (cluster, managed, unmanaged, expected)) in [
        (deployed(cluster()), vec![], vec![], Allowed),
        (deployed(cluster()), vec![], unmanaged(), Warned),
        (deployed(cluster()), vec![job("stateless")], vec![], Warned),
        (
            deployed(cluster()),
            vec![marked(job("stateless"), "false"), suspended],
            vec![],
            Allowed,
        ),
        (
            deployed(with(cluster(), ha())),
            vec![marked(job("savepoint"), "true")],
            vec![],
            Allowed,
        ),
        (plain(), vec![job("stateless")], vec![], Allowed),
        (plain(), vec![job("savepoint")], vec![], Warned),
        (
            marked(plain(), "false"),
            vec![job("savepoint")],
            vec![],
            Allowed,
        ),
        (
            marked(plain(), "false"),
            vec![marked(job("stateless"), "true")],
            vec![],
            Refused,
        ),
        (in_production(plain()), vec![], unmanaged(), Refused),
        (in_production(plain()), vec![], vec![], Allowed),
    ]
    .into_iter()
    .enumerate()
    {
        let facts = Facts::default().with_jobs(
            &cluster,
            managed.into_iter().map(summary).collect(),
            JobManagerAnswer::Jobs(unmanaged),
        );
        let decision = ruled_with(&edit(&cluster, image()), &facts);
        assert_eq!(
            (decision.rule_name(), decision.verdict),
            (
                if expected == Allowed {
                    ""
                } else {
                    "state-loss"
                },
                expected
            ),
            "case {index}: {}",
            decision.message()
        );
    }
    assert_verdicts([(
        edit(&in_production(plain()), image()),
        Warned,
        "cannot tell which jobs",
    )]);
}

#[test]
fn kubectl_scale_is_an_edit_of_the_task_managers_replicas() {
    let scale = |replicas: u32| json!({"metadata": {"namespace": "data", "name": "orders"}, "spec": {"replicas": replicas}});
    let review = request(
        review(&scale(1), &scale(3)),
        json!({"subResource": "scale"}),
    );
    let overridden = with(
        protected(),
        json!({"metadata": {"annotations": {"weir.dev/override": "state-loss"}}}),
    );
    for (stored, expected) in [
        (deployed(application("savepoint")), Allowed),
        (protected(), Refused),
        (overridden, Warned),
    ] {
        let decision = ruled_with(&review, &knowing("orders", &stored));
        assert_eq!(decision.verdict, expected, "{}", decision.message());
        assert!(decision.message().contains(": taskManager.replicas."));
    }
    assert_verdicts([(review, Warned, "cannot tell whether scaling")]);
}

#[test]
fn an_edit_is_recorded_field_by_field_with_secrets_hidden() {
    let secrets =
        json!({"flinkConfiguration": {"sink.login": "hunter2"}, "job": {"args": ["hunter2"]}});
    let review = edit(&deployed(application("savepoint")), with(image(), secrets));
    let judgement = judge(Phase::Validating, &review, "", &Facts::default());

    assert_eq!(judgement.effect(), Some(Effect::RestartWithState));
    assert!(!format!("{judgement:?}").contains("hunter2"));
    assert_eq!(
        Vec::from_iter(
            judgement
                .edit
                .unwrap()
                .differences
                .iter()
                .map(ToString::to_string)
        ),
        [
            "spec.flinkConfiguration.sink.login: stored nothing, sent <hidden>",
            r#"spec.image: stored "orders:1", sent "orders:2""#,
            "spec.job.args: stored nothing, sent <hidden>",
        ]
    );
}
