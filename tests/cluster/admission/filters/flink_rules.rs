//! The filters of the rules that see Flink resources themselves, under random creates, edits and deletes.

use serde_json::{Value, json};
use weir_lab::fixtures::{DEPLOYMENT_FINALIZER, application, deploy, session_cluster, session_job};
use weir_lab::text;

use super::fields::{Fields, seeded};
use super::trial::{Case, Write, assert_some, called_webhook, objections, register_stopped_weir};
use super::{PLANE, weir};

fn recorded(spec: Value) -> String {
    json!({"spec": spec, "resource_metadata": {"firstDeployment": false}}).to_string()
}

#[test]
fn the_delete_filter_passes_on_every_delete_that_could_hang() {
    let (api, namespace, mut rng) = (PLANE.admin(), PLANE.namespace("delete"), seeded());
    let reconciled = json!([
        recorded(json!({"job": null, "image": "flink"})),
        recorded(json!({"image": "flink"})),
        recorded(json!({"job": {"parallelism": 1}})),
        recorded(json!({"image": "flink", "job": {"parallelism": 1}})),
        "not JSON",
        "",
        null,
    ]);
    let switch =
        "spec flinkConfiguration kubernetes.operator.session.deletion.block-on-session-jobs";
    let fields = Fields(vec![
        (
            "metadata finalizers",
            json!([
                [DEPLOYMENT_FINALIZER],
                ["example.org/hold", DEPLOYMENT_FINALIZER],
                [DEPLOYMENT_FINALIZER],
                []
            ]),
        ),
        (
            "metadata labels flink.apache.org/canary",
            json!(["false", "false", "no", "True"]),
        ),
        ("spec job", json!([null, null, {}, {"parallelism": 1}])),
        (switch, json!(["true", true, "false", "maybe"])),
        ("status reconciliationStatus lastReconciledSpec", reconciled),
    ]);
    let mut cases = Vec::new();
    for number in 0..100 {
        let name = format!("cluster-{number}");
        let cluster = fields.damage(
            fields.fill(&session_cluster(&namespace, &name), &mut rng),
            &mut rng,
        );
        let mut stored = api.create(&cluster).ok();
        stored["status"] = cluster["status"].clone();
        let stored = api.status().put(&stored).ok();
        if rng.bool() {
            api.create(&session_job(&namespace, &name, &name)).ok();
        }
        if rng.usize(..10) == 0 {
            api.delete(&stored).ok();
        }
        cases.push(Case {
            write: Write::Delete(stored.clone()),
            stored,
        });
    }
    let objections = objections(&namespace, &cases);
    assert_some(&objections, "blocked-delete", "refused");
    assert_some(&objections, "blocked-delete", "warned");
}

#[test]
fn every_session_job_for_a_terminating_cluster_reaches_weir() {
    let (api, namespace, mut rng) = (PLANE.admin(), PLANE.namespace("terminating"), seeded());
    deploy(&api, &session_cluster(&namespace, "staying"));
    api.delete(&deploy(&api, &session_cluster(&namespace, "leaving")))
        .ok();
    let stored = api
        .create(&session_job(&namespace, "stored", "leaving"))
        .ok();
    let fields = Fields(vec![
        (
            "spec deploymentName",
            json!(["leaving", "leaving", "staying", "missing", "Not a name"]),
        ),
        ("spec job parallelism", json!([1, 2])),
    ]);
    let mut cases = Vec::new();
    for _ in 0..30 {
        let [new, edited] = [&session_job(&namespace, "new", ""), &stored]
            .map(|job| fields.damage(fields.fill(job, &mut rng), &mut rng));
        cases.push(Case {
            stored: Value::Null,
            write: Write::Create(new),
        });
        cases.push(Case {
            stored: stored.clone(),
            write: Write::Update(edited),
        });
    }
    assert_some(
        &objections(&namespace, &cases),
        "terminating-cluster",
        "refused",
    );
}

#[test]
fn the_scheduler_filter_passes_on_every_write_that_weir_would_patch() {
    let (api, namespace, mut rng) = (PLANE.admin(), PLANE.namespace("scheduler"), seeded());
    let arguments = "spec flinkConfiguration kubernetes.jobmanager.entrypoint.args";
    let manifest = Fields(vec![
        (
            "spec image",
            json!([
                "flink:1.20",
                "flink:2.0",
                "hub:5000/flink",
                "hub:5000/ours:1"
            ]),
        ),
        ("spec flinkVersion", json!(["v1_20", "v1_20", "v1_17"])),
        (
            "spec job jarURI",
            json!(["local:///a.jar", "local:///b.jar"]),
        ),
        ("spec flinkConfiguration pipeline.name", json!(["a", "b"])),
        (
            "spec mode",
            json!(["native", "native", "native", "standalone"]),
        ),
        (
            arguments,
            json!([
                "-Djobmanager.scheduler=Adaptive",
                "-Djobmanager.scheduler=Adaptive",
                "-Da=b"
            ]),
        ),
        ("metadata labels team", json!(["a", "b"])),
        (
            "metadata annotations example.org/owner",
            json!(["ci", "oncall"]),
        ),
    ]);
    let pod = json!({"spec": {"containers": [{"name": "flink-main-container", "env": [{"name": "FLINK_CONF_DIR"}]}]}});
    let mut edits = Fields(vec![
        ("spec podTemplate", json!([pod])),
        ("spec jobManager podTemplate", json!([pod])),
        (
            "spec flinkConfiguration jobmanager",
            json!([{"scheduler": "Adaptive"}]),
        ),
        (
            "spec flinkConfiguration scheduler-mode",
            json!(["reactive"]),
        ),
        (
            "spec flinkConfiguration env.java.opts.all",
            json!(["-Dflink.tests.enable-adaptive-scheduler"]),
        ),
        (
            "spec flinkConfiguration containerized.master.env.FLINK_CONF_DIR",
            json!(["/conf"]),
        ),
        (
            "spec flinkConfiguration kubernetes.entry.path",
            json!(["/start"]),
        ),
        (
            "spec flinkConfiguration kubernetes.operator.job.upgrade.inplace-scaling.enabled",
            json!([false]),
        ),
        (
            "spec flinkConfiguration jobmanager.scheduler",
            json!(["Adaptive", "Default"]),
        ),
        (
            "metadata annotations weir.dev/adaptive-scheduler",
            json!(["true", "false", ""]),
        ),
        (
            "metadata annotations weir.dev/adaptive-scheduler-reason",
            json!(["edited", ""]),
        ),
        (
            "metadata annotations weir.dev/added-scheduler",
            json!(["entrypoint-args", ""]),
        ),
        (
            "metadata annotations weir.dev/observed-scheduler",
            json!([
                "Adaptive;nothing=false",
                "Default;entrypoint-args=true",
                "?"
            ]),
        ),
        (
            "metadata annotations weir.dev/override",
            json!(["adaptive-scheduler"]),
        ),
        (
            "metadata ownerReferences",
            json!([[{"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkBlueGreenDeployment", "name": "a", "uid": "1"}]]),
        ),
    ]);
    edits.0.extend(manifest.0.clone());

    // The first few are from before weir was installed, and the others are as weir leaves them. Marks that went wrong
    // while weir was down are for the reconciler: no filter can tell them from right ones.
    const UNMARKED: usize = 4;
    let marking = weir("").start();
    let mut cases = Vec::new();
    for number in 0..20 {
        if number == UNMARKED {
            marking.register(&PLANE, &namespace);
        }
        let resource = manifest.damage(
            manifest.fill(&application(&namespace, &format!("job-{number}")), &mut rng),
            &mut rng,
        );
        let stored = api.create(&resource).ok();
        let stored = if number >= UNMARKED && rng.bool() {
            api.put(&edits.vary(&stored, &mut rng)).ok()
        } else {
            stored
        };
        let mut namesake = edits.damage(edits.vary(&resource, &mut rng), &mut rng);
        namesake["metadata"]["name"] = "new".into();
        cases.push(Case {
            stored: Value::Null,
            write: Write::Create(namesake),
        });
        for _ in 0..30 {
            // Unchanged but for the damage, or edited.
            let sent = if rng.usize(..3) == 0 {
                stored.clone()
            } else {
                edits.vary(&stored, &mut rng)
            };
            cases.push(Case {
                stored: stored.clone(),
                write: Write::Update(edits.damage(sent, &mut rng)),
            });
        }
    }
    marking.unregister();
    let objections = objections(&namespace, &cases);
    assert_some(&objections, "adaptive-scheduler", "patched");
    for operation in ["CREATE", "UPDATE"] {
        let pins = |record: &Value| {
            record["operation"] == operation && text(record, "/message").contains("pinned")
        };
        assert!(
            objections.iter().any(pins),
            "no {operation} had the scheduler pinned"
        );
    }
}

#[test]
fn an_edit_that_cannot_change_the_scheduler_calls_only_the_validating_webhook() {
    let (api, namespace) = (PLANE.admin(), PLANE.namespace("once"));
    let marking = weir("").start();
    marking.register(&PLANE, &namespace);
    let stored = [json!({}), json!({"jobmanager.scheduler": "Adaptive"})].map(|keys| {
        let mut job = application(&namespace, &format!("job-{}", keys.to_string().len()));
        job["spec"]["image"] = "hub:5000/flink:1.20".into();
        job["spec"]["flinkConfiguration"] = keys;
        api.create(&job).ok()
    });
    marking.unregister();
    let _stopped = register_stopped_weir(&namespace);
    for (edit, first_webhook) in [
        (json!({"image": "hub:5000/flink:2@sha256:0a"}), "specs"),
        (
            json!({"job": {"parallelism": 9}, "restartNonce": 1}),
            "specs",
        ),
        (json!({"jobManager": {"resource": {"cpu": 3}}}), "specs"),
        (
            json!({"flinkConfiguration": {"pipeline.name": "a"}}),
            "specs",
        ),
        (json!({"image": "hub:5000/ours:1.20"}), "adaptive-scheduler"),
        (
            json!({"flinkConfiguration": {"scheduler-mode": "reactive"}}),
            "adaptive-scheduler",
        ),
    ] {
        for job in &stored {
            let reply = api.dry_run().merge_patch(job, &json!({"spec": edit}));
            let expected = format!("flink.{first_webhook}.weir.dev");
            assert_eq!(called_webhook(&reply), Some(&*expected), "{edit}: {reply}");
        }
    }
}
