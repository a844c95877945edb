use serde_json::{Value, json};

use super::*;
use crate::policy::core::json::{Document, Node};
use crate::policy::engine::config::Config;
use crate::policy::findings::deaths::DeathLog;
use crate::policy::findings::pod::Pod;
use crate::policy::findings::progress::Progress;
use crate::policy::flink::{FlinkDeployment, MAIN_CONTAINER};

const MINUTE: i64 = 60;
const HOUR: i64 = 3600;
const DAY: i64 = 86_400;

fn ago(seconds: i64) -> Timestamp {
    Timestamp::from_second(1_800_000_000 - seconds).unwrap()
}

fn read<T>(value: &Value, read: impl Fn(Node<'_>) -> T) -> T {
    read(Document::parse_str(&value.to_string()).unwrap().root())
}

fn changed(mut value: Value, changes: Value) -> Value {
    json_patch::merge(&mut value, &changes);
    value
}

/// An application that has run for a month.
fn application(changes: Value) -> Value {
    let status = json!({
        "jobManagerDeploymentStatus": "READY",
        "jobStatus": {"state": "RUNNING"},
        "reconciliationStatus": {"state": "DEPLOYED", "reconciliationTimestamp": ago(30 * DAY).as_millisecond()},
    });
    let metadata =
        json!({"namespace": "team-a", "name": "orders", "creationTimestamp": ago(40 * DAY)});
    changed(
        json!({"metadata": metadata, "spec": {"job": {}}, "status": status}),
        changes,
    )
}

fn pod(role: &str, name: &str, status: Value) -> Value {
    let labels = json!({"component": role});
    json!({"metadata": {"name": name, "uid": name, "labels": labels}, "status": status})
}

fn container(restarts: u32, state: Value, last: Value) -> Value {
    json!({"containerStatuses": [{"name": MAIN_CONTAINER, "restartCount": restarts, "state": state, "lastState": last}]})
}

fn killed(from: i64, to: i64) -> Value {
    json!({"terminated": {"reason": "OOMKilled", "exitCode": 137, "startedAt": ago(from), "finishedAt": ago(to)}})
}

fn restarted(role: &str, restarts: u32, ran: i64, up: i64) -> Value {
    pod(
        role,
        "p",
        container(
            restarts,
            json!({"running": {"startedAt": ago(up)}}),
            killed(ran + up, up),
        ),
    )
}

fn evicted(name: &str, from: i64, to: i64) -> Value {
    let status = json!({"phase": "Failed", "reason": "Evicted", "message": "low on memory", "startTime": ago(from), "conditions": [{"lastTransitionTime": ago(to)}]});
    pod("jobmanager", name, status)
}

fn unschedulable(role: &str, since: i64) -> Value {
    let condition = json!({"type": "PodScheduled", "status": "False", "message": "Insufficient cpu", "lastTransitionTime": ago(since)});
    pod(
        role,
        "p",
        json!({"phase": "Pending", "conditions": [condition]}),
    )
}

/// What `crash-loop` and `not-running` find in a FlinkDeployment.
fn findings(object: &Value, pods: &[Value], history: History<'_>, now: Timestamp) -> Vec<String> {
    let facts = Facts {
        deployment: &FlinkDeployment::from_value(object),
        progress: &read(object, |it| {
            Progress::read(WorkloadKind::FlinkDeployment, it)
        }),
        config: &Config::default(),
        pods: Some(&Vec::from_iter(pods.iter().map(|pod| read(pod, Pod::read)))),
        blockers: None,
        history,
    };
    let found = [crash_loop::CHECK, CHECK].map(|check| (check.assess)(&facts, now).finding);
    Vec::from_iter(
        found
            .iter()
            .flatten()
            .map(|it| format!("{} {:?} {it}", it.rule, it.severity)),
    )
}

/// No finding for no words, or else exactly one that has them all.
#[track_caller]
fn assert_says(found: &[String], words: &[&str]) {
    assert_eq!(found.len(), words.len().min(1), "{words:?}: {found:?}");
    for word in words {
        assert!(found[0].contains(word), "{word:?} is not in {found:?}");
    }
}

/// The cases are trimmed from kubelet 1.34 with containerd, and operator 1.7.0.
#[test]
fn each_real_failure_gives_one_finding_with_its_cause() {
    for line in include_str!("../fixtures/real.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let (minutes, words): (i64, &[&str]) = match case["case"].as_str().unwrap() {
            "bad-image-errimagepull" | "bad-image-imagepullbackoff" => (
                0,
                &[
                    "not-running Error",
                    "\"localhost/flink:no-such-tag\"",
                    "spec.image",
                ],
            ),
            "missing-secret-createcontainerconfigerror" => {
                (0, &["not-running", ": secret \"db\" not found"])
            }
            "missing-volume-containercreating" => (
                20,
                &["has been pending", "kubectl describe pod missing-volume-"],
            ),
            "unschedulable-pending" => (6, &["1 Insufficient memory", "spec.jobManager.resource"]),
            "no-class-crashloopbackoff" => (
                0,
                &[
                    "crash-loop",
                    "kubectl logs no-class-9498d9559-b7d8f -n team-a",
                ],
            ),
            "no-command-runcontainererror" => (0, &["crash-loop", "command cannot start"]),
            "oom-running" => (
                0,
                &[
                    "crash-loop",
                    "OOMKilled",
                    "-Xmx of 2",
                    "env.java.opts.jobmanager does not fit",
                ],
            ),
            "liveness-killed" | "liveness-clean" => (0, &["crash-loop", "liveness probe"]),
            "evicted" => (0, &[]),
            "invalid" => (
                0,
                &[
                    "FAILED",
                    "ValidationException: Checkpoint directory[state.checkpoints.dir] must",
                ],
            ),
            "too-small" => (
                0,
                &["FAILED", "IllegalConfigurationException: Sum of configured"],
            ),
            other => panic!("{other}"),
        };
        let spec = json!({"flinkConfiguration": {"env.java.opts.jobmanager": "-Xmx2g"}});
        let object = application(json!({"spec": spec, "status": case["status"]}));
        let captured_at: Timestamp = "2026-12-25T16:54:00Z".parse().unwrap();
        let now = captured_at + jiff::SignedDuration::from_mins(minutes);
        let at = |now| {
            findings(
                &object,
                case["pods"].as_array().unwrap(),
                History::default(),
                now,
            )
        };
        assert_says(&at(now), words);
        if minutes > 0 {
            assert_says(&at(captured_at), &[]);
        }
    }
}

#[test]
fn a_status_gives_a_finding_only_if_the_job_should_run_and_has_had_time_to() {
    let error = json!({"type": "Outer", "stackTrace": "at x", "throwableList": [{"type": "SQLException", "message": "db://u:hunter2@host\n\tat y"}]}).to_string();
    let job = |state: &str, since| json!({"status": {"jobStatus": {"state": state, "updateTime": ago(since).as_millisecond().to_string()}}});
    let with_error = |object| changed(object, json!({"status": {"error": error}}));
    let cases: [(Value, &[&str]); _] = [
        (json!({}), &[]),
        (job("FINISHED", DAY), &[]),
        (job("RESTARTING", MINUTE), &[]),
        (
            job("RESTARTING", 3 * HOUR),
            &["Error", "RESTARTING since 2027-01-15T05:00:00Z (3 hours)"],
        ),
        (
            with_error(job("FAILED", 1)),
            &[
                "Error",
                "FAILED",
                ": SQLException: db://<hidden>@host. Correct",
            ],
        ),
        (with_error(json!({})), &["Warning", "SQLException"]),
        (
            changed(
                with_error(job("FAILED", DAY)),
                json!({"spec": {"job": {"state": "suspended"}}}),
            ),
            &[],
        ),
        (
            changed(
                job("FAILED", DAY),
                json!({"metadata": {"deletionTimestamp": ago(1)}}),
            ),
            &[],
        ),
        (
            json!({"status": {"reconciliationStatus": {"state": "ROLLED_BACK"}}}),
            &["rolled back"],
        ),
        (
            changed(
                job("FINISHED", DAY),
                json!({"status": {"reconciliationStatus": {"state": "UPGRADING"}}}),
            ),
            &["UPGRADING"],
        ),
        (
            json!({"spec": {"job": null}, "status": {"jobStatus": null}}),
            &[],
        ),
        (
            json!({"status": null}),
            &["No operator has given it a state", "40 days"],
        ),
        (
            json!({"status": null, "metadata": {"creationTimestamp": ago(MINUTE)}}),
            &[],
        ),
    ];
    for (changes, words) in cases {
        assert_says(
            &findings(&application(changes), &[], History::default(), ago(0)),
            words,
        );
    }
}

#[test]
fn a_loop_stands_however_slow_it_is_until_a_run_has_lasted_twice_as_long() {
    let cases: [(Vec<Value>, &[&str]); _] = [
        (
            vec![restarted("jobmanager", 5, 6 * HOUR, 11 * HOUR)],
            &[
                "not-running Warning",
                "OOMKilled",
                "spec.jobManager.resource.memory",
            ],
        ),
        (vec![restarted("jobmanager", 5, 6 * HOUR, 12 * HOUR)], &[]),
        (vec![restarted("jobmanager", 1, 6 * HOUR, MINUTE)], &[]),
        (
            vec![restarted("jobmanager", 5, MINUTE, MINUTE)],
            &["crash-loop"],
        ),
        (
            vec![restarted("taskmanager", 5, MINUTE, MINUTE)],
            &["not-running Error", "spec.taskManager.resource.memory"],
        ),
        (
            vec![
                evicted("a", 9 * HOUR, 5 * HOUR),
                evicted("b", 5 * HOUR, HOUR),
            ],
            &["being evicted", "pod b", "low on memory"],
        ),
        (
            vec![
                evicted("a", 9 * HOUR, MINUTE),
                evicted("b", 5 * HOUR, MINUTE),
            ],
            &[],
        ),
        (
            vec![
                evicted("a", 29 * DAY, 20 * DAY),
                evicted("b", 20 * DAY, HOUR),
            ],
            &[],
        ),
        (vec![unschedulable("taskmanager", MINUTE)], &[]),
        (
            vec![unschedulable("taskmanager", HOUR)],
            &["TaskManager pod p", "Insufficient cpu"],
        ),
    ];
    for (pods, words) in cases {
        assert_says(
            &findings(&application(json!({})), &pods, History::default(), ago(0)),
            words,
        );
    }
}

#[test]
fn deaths_under_new_pod_names_make_a_loop_until_the_spec_is_edited() {
    let (owner, mut log) = (Default::default(), DeathLog::default());
    let mut found = Vec::new();
    for (name, from, to) in [
        ("a", 9 * HOUR, 5 * HOUR),
        ("a", 9 * HOUR, 5 * HOUR),
        ("b", 5 * HOUR, HOUR),
    ] {
        assert_says(&found, &[]);
        let dead = pod(
            "taskmanager",
            name,
            container(0, killed(from, to), json!({})),
        );
        log.record(&owner, &read(&dead, Pod::read), ago(to));
        let history = History {
            deaths: &log.of(&owner),
            ..History::default()
        };
        found = findings(&application(json!({})), &[], history, ago(0));
    }
    assert_says(
        &found,
        &[
            "A TaskManager has kept running out of memory since 2027-01-15T03:00:00Z",
            "pod b",
        ],
    );

    let deaths = log.of(&owner);
    let mut history = History {
        deaths: &deaths,
        ..History::default()
    };
    history.changes.spec_changed_at = Some(ago(MINUTE));
    assert_says(
        &findings(&application(json!({})), &[], history, ago(0)),
        &[],
    );
}

#[test]
fn a_jobmanager_that_has_just_restarted_is_given_time_though_its_status_is_old() {
    let object = application(json!({"status": {"jobStatus": {"state": "RECONCILING"}}}));
    for (up, words) in [
        (MINUTE, &[][..]),
        (HOUR, &["RECONCILING", "kubectl logs p -n team-a"]),
    ] {
        let pods = [pod(
            "jobmanager",
            "p",
            container(0, json!({"running": {"startedAt": ago(up)}}), json!({})),
        )];
        assert_says(&findings(&object, &pods, History::default(), ago(0)), words);
    }
}

#[test]
fn both_spark_operators_states_and_pods_are_understood() {
    use WorkloadKind::{ApacheApplication as Apache, KubeflowApplication as Kubeflow};
    let kubeflow = |state: &str, since| json!({"applicationState": {"state": state}, "lastSubmissionAttemptTime": ago(since)});
    let entry = |state: &str, since| json!({"currentStateSummary": state, "lastTransitionTime": ago(since), "message": "It said so"});
    let apache = |state, since| json!({"currentState": entry(state, since)});
    let released = |end| {
        changed(
            apache("ResourceReleased", DAY),
            json!({"stateTransitionHistory": {"9": entry("RunningHealthy", DAY), "10": entry(end, DAY), "11": entry("ResourceReleased", DAY)}}),
        )
    };
    let oom = json!({"executionAttempts": 4, "applicationState": {"errorMessage": "driver container failed with ExitCode: 137, Reason: OOMKilled"}});
    let failed = json!({"executorState": {"a": "FAILED", "b": "FAILED", "c": "FAILED"}});
    let young = pod("executor", "d", json!({"startTime": ago(MINUTE)}));
    let cases: [(_, _, Option<Value>, &[&str]); _] = [
        (
            Kubeflow,
            kubeflow("PENDING_RERUN", 35 * DAY),
            None,
            &["PENDING_RERUN", "35 days"],
        ),
        (Kubeflow, kubeflow("PENDING_RERUN", MINUTE), None, &[]),
        (Kubeflow, kubeflow("COMPLETED", DAY), None, &[]),
        (
            Kubeflow,
            kubeflow("SUBMITTED", DAY),
            Some(unschedulable("driver", DAY)),
            &["Driver pod p", "Insufficient cpu"],
        ),
        (
            Kubeflow,
            changed(kubeflow("FAILING", MINUTE), oom),
            None,
            &["out of memory", "spark.driver.memoryOverhead"],
        ),
        (
            Kubeflow,
            changed(kubeflow("RUNNING", DAY), failed),
            Some(young),
            &["3 have failed"],
        ),
        (Apache, apache("RunningHealthy", DAY), None, &[]),
        (
            Apache,
            apache("RunningHealthy", DAY),
            Some(unschedulable("executor", HOUR)),
            &["Executor pod p"],
        ),
        (
            Apache,
            apache("DriverRequested", DAY),
            None,
            &["DriverRequested"],
        ),
        (Apache, released("Succeeded"), None, &[]),
        (
            Apache,
            released("DriverStartTimedOut"),
            None,
            &["DriverStartTimedOut", "It said so"],
        ),
    ];
    for (kind, status, pod, words) in cases {
        let pod = pod.map(|pod| read(&pod, Pod::read));
        let evidence = Evidence {
            kind,
            namespace: "team-a",
            name: "nightly",
            progress: &read(&json!({"status": status}), |it| Progress::read(kind, it)),
            pods: pod.as_slice(),
            history: History::default(),
            stable: Config::default().reconciler.stable(),
        };
        let found = examine(&evidence, ago(0)).finding.map(|it| it.to_string());
        assert_says(found.as_slice(), words);
    }
}

#[test]
fn whole_messages() {
    let times = regex_lite::Regex::new(r"\b(ago|millis) (\d+[hms])").unwrap();
    let text = times.replace_all(include_str!("../fixtures/flink.yaml"), |found: &regex_lite::Captures<'_>| {
        let at = ago(0) - found[2].parse::<jiff::SignedDuration>().unwrap();
        match &found[1] {
            "ago" => format!("'{at}'"),
            _ => format!("'{}'", at.as_millisecond()),
        }
    });
    let mut said = String::new();
    for case in serde_saphyr::from_str::<Vec<Value>>(&text).unwrap() {
        let pods = case["pods"].as_array().into_iter().flatten().enumerate().map(|(number, given)| {
            let mut status = given["status"].clone();
            if given["container"].is_object() {
                status = json!({"containerStatuses": [changed(json!({"name": MAIN_CONTAINER}), given["container"].clone())]});
            }
            let mut pod = pod(given["role"].as_str().unwrap(), &format!("pod-{number}"), status);
            pod["spec"] = json!({"containers": [changed(given["probes"].clone(), json!({"name": MAIN_CONTAINER}))]});
            pod
        });
        let found = findings(&application(case.clone()), &Vec::from_iter(pods), History::default(), ago(0));
        said += &format!("# {}\n{}\n", case["case"].as_str().unwrap(), found.join("\n"));
    }
    insta::assert_snapshot!(said);
}
