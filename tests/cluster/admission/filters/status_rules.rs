//! The filters of `stale-status` and `stale-version`, under random status writes.

use fastrand::Rng;
use serde_json::{Value, json};
use weir_lab::fixtures::FLINK_API;
use weir_lab::{object, text};

use super::fields::{Fields, one_of, seeded, times};
use super::trial::{Case, Write, assert_some, objections};
use super::{APACHE_API, CUSTOM_API, KUBEFLOW_API, PLANE};

const OBJECTS: usize = 30;
const WRITES_TO_EACH: usize = 12;

/// A stored object at generation 2, with the `status` of `content`.
fn store(resource: &Value, content: &Value) -> Value {
    let api = PLANE.admin();
    api.create(resource).ok();
    let mut stored = api
        .merge_patch(resource, &json!({"spec": {"image": "2"}}))
        .ok();
    stored["status"] = content["status"].clone();
    api.status().put(&stored).ok()
}

struct StatusTrial {
    api_version: &'static str,
    kinds: &'static [&'static str],
    fields: Fields,
    /// Makes fields agree that a healthy operator keeps in step.
    settle: fn(&mut Value, &mut Rng),
}

impl StatusTrial {
    /// Each invariant has to be broken alone at some point, since only then is its own filter put to the test.
    fn run(&self, invariants: &[&str]) {
        let (mut rng, namespace) = (seeded(), PLANE.namespace("status"));
        let finish = |mut content: Value, rng: &mut Rng| {
            (self.settle)(&mut content, rng);
            self.fields.damage(content, rng)
        };
        let mut cases = Vec::new();
        for (number, kind) in self.kinds.iter().cycle().take(OBJECTS).enumerate() {
            let resource = object(
                self.api_version,
                kind,
                &namespace,
                &format!("object-{number}"),
            );
            let content = self.fields.fill(&json!({}), &mut rng);
            let stored = store(&resource, &finish(content.clone(), &mut rng));
            for _ in 0..WRITES_TO_EACH {
                let mut sent = stored.clone();
                sent["status"] =
                    finish(self.fields.vary(&content, &mut rng), &mut rng)["status"].take();
                cases.push(Case {
                    stored: stored.clone(),
                    write: Write::Status(sent),
                });
            }
        }
        let objections = objections(&namespace, &cases);
        for invariant in invariants {
            let alone = |record: &&Value| {
                invariants
                    .iter()
                    .filter(|named| text(record, "/message").contains(**named))
                    .eq([invariant])
            };
            let count = objections.iter().filter(alone).count();
            println!("{invariant} alone: {count}");
            assert!(count > 0, "no write broke {invariant} alone");
        }
    }
}

#[test]
fn the_flink_filter_passes_on_every_stale_status() {
    let specs = json!([
        r#"{"spec":{},"resource_metadata":{"firstDeployment":false}}"#,
        r#"{"spec":{},"resource_metadata":{"firstDeployment":true}}"#,
        r#"{"resource_metadata":{"firstDeployment":true},"spec":{}}"#,
        "not JSON",
        "",
    ]);
    let fields = Fields(vec![
        ("status observedGeneration", json!([0, 1, 2, 2, 3])),
        (
            "status reconciliationStatus lastReconciledSpec",
            specs.clone(),
        ),
        ("status reconciliationStatus lastStableSpec", specs),
        (
            "status reconciliationStatus reconciliationTimestamp",
            json!([0, 5, 1_750_000_000_000_u64]),
        ),
        ("status jobStatus state", json!(["RUNNING", "FINISHED"])),
    ]);
    StatusTrial {
        api_version: FLINK_API,
        kinds: &["FlinkDeployment", "FlinkSessionJob"],
        fields,
        settle: |_, _| {},
    }
    .run(&["S1", "S2", "S3", "S4", "S5"]);
}

#[test]
fn the_apache_spark_filter_passes_on_every_stale_status() {
    // Mostly close together, where A3 and A5 draw their lines.
    let keys = json!([
        ["0", "8"],
        ["8", "9"],
        ["9", "10"],
        ["0", "10"],
        ["11"],
        ["x", "-1", "012", "+15", "", "9"],
        ["99999999999999999999", "8"],
        ["999999999999999999"],
        ["x"],
    ]);
    let fields = Fields(vec![
        (
            "status currentState currentStateSummary",
            json!(["RunningHealthy", "Failed"]),
        ),
        ("status currentState lastTransitionTime", times()),
        ("status currentState lastTransitionTime", times()),
        (
            "status currentAttemptSummary attemptInfo id",
            json!([0, 1, 2]),
        ),
        ("status stateTransitionHistory", keys),
    ]);
    /// Turns the list of keys into a history, whose last entry is usually the current state.
    fn settle(content: &mut Value, rng: &mut Rng) {
        let status = &mut content["status"];
        let keys: Vec<String> =
            serde_json::from_value(status["stateTransitionHistory"].take()).expect("keys");
        for key in &keys {
            let other = one_of(
                &json!([{"currentStateSummary": "Submitted"}, {}, null, "text"]),
                rng,
            );
            let is_current = keys.last() == Some(key) && rng.usize(..10) > 0;
            status["stateTransitionHistory"][key] = if is_current {
                status["currentState"].clone()
            } else {
                other
            };
        }
    }
    StatusTrial {
        api_version: APACHE_API,
        kinds: &["SparkApplication", "SparkCluster"],
        fields,
        settle,
    }
    .run(&["A1", "A2", "A3", "A4", "A5"]);
}

#[test]
fn the_kubeflow_spark_filter_passes_on_every_stale_status() {
    let states = "SUBMITTED RUNNING UNKNOWN SUCCEEDING FAILING COMPLETED COMPLETED FAILED FAILED SUBMISSION_FAILED \
        PENDING_RERUN PENDING_RERUN INVALIDATING SUSPENDING SUSPENDED RESUMING QUEUED ";
    let states = json!(states.split(' ').collect::<Vec<_>>());
    let fields = Fields(vec![
        ("status applicationState state", states.clone()),
        ("status applicationState state", states),
        ("status submissionID", json!(["a", "a", "b", ""])),
        ("status executionAttempts", json!([null, 0, 1, 2])),
        ("status submissionAttempts", json!([null, 0, 1])),
        ("status lastRun", times()),
    ]);
    let kinds = &["SparkApplication", "ScheduledSparkApplication"];
    StatusTrial {
        api_version: KUBEFLOW_API,
        kinds,
        fields,
        settle: |_, _| {},
    }
    .run(&["K1", "K2", "K3", "K4", "K5", "K6"]);
}

#[test]
fn a_configured_filter_passes_on_every_stale_status() {
    let fields = Fields(vec![
        ("status observedGeneration", json!([1, 2, 2, 3])),
        (
            "status progress rows-done",
            json!([
                -1,
                0,
                2,
                2.5,
                10,
                9_007_199_254_740_993_u64,
                i64::MAX,
                1e19,
                "3"
            ]),
        ),
        ("status lastSync", times()),
        (
            "status endpoint url",
            json!(["https://a.example", "https://b.example", ""]),
        ),
        ("status in", json!([0, false, ["a"], [], {"a": 1}, {}])),
    ]);
    StatusTrial {
        api_version: CUSTOM_API,
        kinds: &["Widget"],
        fields,
        settle: |_, _| {},
    }
    .run(&[
        "lowers observedGeneration",
        "lowers progress.rows-done",
        "lowers lastSync",
        "clears endpoint.url",
        "clears in",
    ]);
}

#[test]
fn the_version_filter_passes_on_every_old_version() {
    let namespace = PLANE.namespace("version");
    let mut cases = Vec::new();
    for (api_version, kind) in [
        (FLINK_API, "FlinkDeployment"),
        (FLINK_API, "FlinkSessionJob"),
        (APACHE_API, "SparkCluster"),
        (KUBEFLOW_API, "SparkApplication"),
        (CUSTOM_API, "Gadget"),
    ] {
        let stored = store(
            &object(api_version, kind, &namespace, "object"),
            &json!({"status": {"phase": "b"}}),
        );
        let current: u64 = text(&stored, "/metadata/resourceVersion")
            .parse()
            .expect("a version");
        // 9 is higher as text, and u64::MAX overflows CEL's int.
        let numbers = [0, 9, current - 1, current, current + 1, u64::MAX]
            .map(|version| json!(version.to_string()));
        let others = [
            json!(null),
            json!(""),
            json!("abc"),
            json!("-1"),
            json!("09"),
            json!(format!("{:025}", 9)),
        ];
        for version in numbers.into_iter().chain(others) {
            // The same status is sent twice, so that it comes once from an operator.
            for status in [
                json!({"phase": "a"}),
                stored["status"].clone(),
                stored["status"].clone(),
                Value::Null,
            ] {
                let mut sent = stored.clone();
                (sent["metadata"]["resourceVersion"], sent["status"]) = (version.clone(), status);
                cases.push(Case {
                    stored: stored.clone(),
                    write: Write::Status(sent),
                });
            }
        }
    }
    let objections = objections(&namespace, &cases);
    assert_some(&objections, "stale-version", "refused");
    assert_some(&objections, "stale-version", "patched");
}
