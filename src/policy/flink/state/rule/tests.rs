//! The table of "A job's state", case by case from `cases.yaml`, with every whole message under a snapshot.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::policy::core::{Facts, NamespaceIsTerminating, Phase, RestorePoint, Verdict};
use crate::policy::engine::{
    config::Config,
    judge::{
        Judgement,
        sample::{judge_under, node, review},
    },
};
use crate::policy::flink::{
    Checkpoints, Job, Resource, Spec, kinds,
    model::write::Named,
    session::running::JobManagerAnswer,
    state::{
        approval::token_for_edit,
        edit::{
            CheckpointsOf,
            tests::{application, cluster, deployed, image, session_job, with},
        },
        way_back::{Memory, Remembered},
    },
};
use crate::render::verdict;

const JOB_ID: &str = "abcdef0123456789abcdef0123456789";

fn patched(base: Value, patch: &Value) -> Value {
    if patch.is_null() {
        base
    } else {
        with(base, patch.clone())
    }
}

/// `of` is `session`, `cluster` or an application's mode. `spec` changes what is deployed, and `stored` the object.
fn stored(case: &Value) -> Value {
    let base = match case["of"].as_str().unwrap_or("stateless") {
        "cluster" => cluster(),
        "session" => session_job("savepoint"),
        "none" => with(application(""), json!({"job": {"upgradeMode": null}})),
        mode => application(mode),
    };
    let object = with(
        deployed(patched(base, &case["spec"])),
        json!({"status": {"jobStatus": {"jobId": JOB_ID}}}),
    );
    let mut object = patched(object, &case["stored"]);
    object["metadata"]["finalizers"] = json!([crate::policy::flink::FINALIZER]);
    if let Some(value) = case["protect"].as_str() {
        object["metadata"]["annotations"]["weir.dev/protect-state"] = value.into();
    }
    object
}

fn checkpoints(answer: &Value) -> Checkpoints {
    let number = |key: &str, default| answer[key].as_i64().unwrap_or(default);
    let path = answer["path"]
        .as_str()
        .map_or(format!("s3://checkpoints/{JOB_ID}/chk-7"), str::to_owned);
    let latest = (number("completed", 7) > 0)
        .then(|| json!({"id": 7, "latest_ack_timestamp": 1000, "external_path": path}));
    let job = json!({
        "jid": JOB_ID, "state": "RUNNING", "start-time": 0, "now": number("minutes", 60) * 60_000,
        "vertices": [{"maxParallelism": number("max", 128)}],
    });
    let statistics = json!({
        "counts": {"completed": number("completed", 7), "failed": 0, "restored": number("restored", 0)},
        "latest": {"completed": latest},
    });
    let config = json!({
        "interval": number("interval", 60_000), "timeout": 600_000, "state_backend": answer["backend"],
        "externalization": {"enabled": true, "delete_on_cancellation": false},
    });
    Checkpoints {
        job: serde_json::from_value(job).unwrap(),
        statistics: serde_json::from_value(statistics).unwrap(),
        config: serde_json::from_value(config).unwrap(),
    }
}

fn judged(case: &Value) -> Judgement {
    let old = stored(case);
    let resource = Arc::new(Resource::from_value(&old));
    let new = patched(
        patched(
            old.clone(),
            &case["edit"]
                .as_object()
                .map_or(Value::Null, |spec| json!({"spec": spec})),
        ),
        &case["sent"],
    );
    let scale = |replicas: &Value| json!({"metadata": {"namespace": "data", "name": "orders"}, "spec": {"replicas": replicas}});
    let mut review = match case["do"].as_str() {
        Some("delete") => review(&old, &Value::Null),
        Some("create") => review(&Value::Null, &with(new, json!({"status": null}))),
        Some("scale") => with(
            review(&scale(&json!(1)), &scale(&json!(3))),
            json!({"request": {"subResource": "scale"}}),
        ),
        _ => review(&old, &new),
    };
    review["request"]["resource"]["resource"] = resource.kind().plural.into();
    review["request"] = patched(review["request"].take(), &case["request"]);

    let named = |name: &str| Named {
        kind: kinds::DEPLOYMENT,
        namespace: "data".into(),
        name: name.into(),
    };
    let host = with(
        deployed(patched(cluster(), &case["cluster"])),
        json!({"metadata": {"name": "etl"}}),
    );
    let jobs = case["jobs"].as_array().into_iter().flatten().map(|job| {
        Resource::from_value(&stored(&with(json!({"of": "session"}), job.clone()))).slim()
    });
    let unmanaged = (case["unmanaged"] == true).then(|| Job {
        id: "1".into(),
        name: "query".into(),
        state: "RUNNING".into(),
    });
    let mut facts = Facts::default()
        .with(named("orders"), old.clone().into())
        .with(
            NamespaceIsTerminating("data".into()),
            case["namespaceIsTerminating"] == true,
        )
        .with_jobs(
            &old,
            jobs.collect(),
            JobManagerAnswer::Jobs(Vec::from_iter(unmanaged)),
        )
        .with(named("etl"), host.clone().into());
    if case["jobManager"].is_object() {
        let host = if resource.is_session_job() {
            Arc::new(Resource::from_value(&host))
        } else {
            Arc::clone(&resource)
        };
        facts = facts.with(
            CheckpointsOf {
                host,
                job_id: JOB_ID.into(),
            },
            checkpoints(&case["jobManager"]),
        );
    }
    let memory = case["remembered"].as_str().map(|path| Memory {
        point: RestorePoint {
            initial_path: Some("s3://savepoints/first".into()),
            ..RestorePoint::at(path)
        },
        is_of_delete: true,
    });
    let question = Remembered {
        kind: resource.kind(),
        namespace: "data".into(),
        name: "orders".into(),
    };
    facts.answer(
        &question,
        memory.map_or(
            crate::policy::core::Lookup::Missing,
            crate::policy::core::Lookup::Found,
        ),
    );

    let settings = patched(
        json!({"modes": {"default": "off", "state-loss": "enforce"}}),
        &case["config"],
    );
    let mut config = Config::parse(&settings.to_string()).unwrap();
    if let Some(release) = case["operator"].as_str() {
        let config_map = json!({"metadata": {"labels": {"app.kubernetes.io/version": release}}, "data": {"flink-conf.yaml": ""}});
        config.flink_operator = config.flink_operator.with_config_map(&config_map).unwrap();
    }
    judge_under(Phase::Validating, &review, &config, &facts)
}

fn outcome(judgement: &Judgement) -> &'static str {
    let decision = judgement.gravest();
    assert!(decision.verdict == Verdict::Allowed || decision.rule == "state-loss");
    match decision.verdict {
        Verdict::Refused => "refused",
        Verdict::Warned if decision.event == Some("StateLoss") => "told",
        Verdict::Warned => "warned",
        Verdict::Allowed | Verdict::Patched => "silent",
    }
}

fn cases() -> Vec<(String, Value)> {
    let options = serde_saphyr::options! { budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false } };
    let file: Value =
        serde_saphyr::from_str_with_options(include_str!("cases.yaml"), options).unwrap();
    Vec::from_iter(file["cases"].as_object().unwrap().clone())
}

#[test]
fn each_write_is_refused_told_or_let_through_as_its_case_says() {
    let (mut said, mut wrong) = (String::new(), Vec::new());
    for (name, case) in cases() {
        let judgement = judged(&case);

        let point = judgement
            .gravest()
            .restore_point
            .as_ref()
            .map(|point| point.path.as_str());
        let message = verdict::whole_message(&judgement);
        if outcome(&judgement) != case["is"]
            || case
                .get("point")
                .is_some_and(|expected| expected.as_str() != point)
        {
            wrong.push(format!(
                "{name}: {} at {point:?}: {message}",
                outcome(&judgement)
            ));
        }
        let effect = judgement
            .effect()
            .map(|effect| format!(", {effect}"))
            .unwrap_or_default();
        said += &format!("# {name} ({}{effect})\n{message}\n\n", outcome(&judgement));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    insta::assert_snapshot!("messages", said);
}

#[test]
fn the_token_of_each_refused_edit_or_create_gets_it_past_and_no_other_does() {
    let refused = cases()
        .into_iter()
        .filter(|(_, case)| case["is"] == "refused" && case["do"] != "delete");
    for (name, case) in refused {
        let message = verdict::whole_message(&judged(&case));
        let token = &message[message.find("loss-").expect(&message)..][..15];
        let annotated = |side: &str, token: &str| {
            let annotation =
                json!({"metadata": {"annotations": {"weir.dev/accept-state-loss": token}}});
            outcome(&judged(&with(case.clone(), json!({side: annotation}))))
        };

        assert_eq!(annotated("stored", token), "told", "{name}");
        assert_eq!(
            annotated(
                if case["do"] == "scale" {
                    "stored"
                } else {
                    "sent"
                },
                token
            ),
            "told",
            "{name}"
        );
        assert_eq!(annotated("stored", "loss-0123456789"), "refused", "{name}");
    }
}

#[test]
fn a_token_follows_from_the_change_and_not_from_what_the_operator_and_weir_add() {
    let token = |old: &Value, patch: Value| {
        token_for_edit(
            "orders",
            &Spec::read(node(old)),
            &Spec::read(node(&with(old.clone(), patch))),
        )
    };
    let in_git = with(application(""), json!({"job": {"upgradeMode": null}}));
    let added = json!({"job": {"upgradeMode": "stateless", "args": [], "state": "running"}, "jobManager": {"replicas": 1, "resource": {"cpu": 1.0}}});
    let in_cluster = with(in_git.clone(), added);
    let pinned = with(
        image(),
        json!({"flinkConfiguration": {"jobmanager.scheduler": "Adaptive"}, "job": {"upgradeMode": null}}),
    );

    assert_eq!(token(&in_git, image()), token(&in_cluster, pinned));
    assert_ne!(
        token(&in_git, image()),
        token(&in_git, json!({"image": "orders:3"}))
    );
    assert_ne!(
        token(&in_git, image()),
        token(&with(in_git.clone(), json!({"image": "orders:0"})), image())
    );
}
