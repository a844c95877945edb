//! `weir serve --audit-history`, and what `weir audit` makes of it.

use serde_json::{Value, json};
use weir_lab::{ControlPlane, Output, Weir, eventually, object, run, text};

use super::WEIR;
use super::kubelet::Kubelet;
use super::logs::{ids, record};

fn replica(namespace: &str, pod: &str) -> Weir {
    Weir::at(WEIR)
        .cluster(ControlPlane::shared())
        .args(&["--audit-history", namespace])
        .env("POD_NAME", pod)
        .start()
}

/// A status write with an old resourceVersion, which weir refuses.
fn conflict(weir: &Weir, uid: &str, name: &str, dry_run: bool) {
    let version =
        |n: u8| json!({"metadata": {"resourceVersion": n.to_string()}, "status": {"n": n}});
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
        "uid": uid, "operation": "UPDATE", "subResource": "status", "namespace": "team-a", "name": name,
        "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"}, "kind": {"kind": "FlinkDeployment"},
        "userInfo": {"username": "ci"}, "dryRun": dry_run, "object": version(1), "oldObject": version(2),
    }});
    let reply = weir.post("/mutate", review.to_string()).ok();
    assert!(text(&reply, "/response/status/message").contains("stale-version"));
}

fn audit(namespace: &str, args: &[&str]) -> Output {
    run(ControlPlane::shared()
        .command(WEIR)
        .args(["audit", "-o", "json", "--weir-namespace", namespace])
        .args(args))
}

fn counts(output: &Output) -> Vec<(String, u64)> {
    let records = output.stdout.lines().map(|line| {
        let record: Value = serde_json::from_str(line).expect("JSON");
        let count = record["count"].as_u64().unwrap_or(1);
        (text(&record, "/name").to_owned(), count)
    });
    records.collect()
}

#[test]
fn records_outlive_their_replicas_and_are_shown_once_beside_a_pods_log() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("history");
    let [gone, logged, killed] = ["gone", "logged", "killed"].map(|pod| replica(&namespace, pod));
    let stored = object("v1", "ConfigMap", &namespace, "weir-audit-history");
    eventually("the third replica has announced itself", || {
        plane
            .admin()
            .get(&stored)
            .body
            .to_string()
            .contains("killed")
    });
    killed.kill();
    for uid in ["1", "2", "3"] {
        conflict(&gone, uid, "etl", false);
    }
    conflict(&gone, "4", "only-tried", true);
    conflict(&logged, "5", "search", false);
    conflict(&logged, "6", "search", false);
    std::thread::scope(|scope| {
        for weir in [&gone, &logged] {
            scope.spawn(|| assert!(weir.terminate().success()));
        }
    });

    let total = |output: &Output, name: &str| -> u64 {
        let counts = counts(output).into_iter();
        counts.filter(|(own, _)| own == name).map(|(_, n)| n).sum()
    };
    let alone = audit(&namespace, &["--since", "7d"]);
    let totals = ["etl", "search", "only-tried"].map(|name| total(&alone, name));
    assert_eq!((alone.code, totals), (1, [3, 2, 0]), "{alone}");
    for note in [
        "reaches back to",
        "pod killed was killed",
        "gap: --since asks for",
    ] {
        assert!(alone.stderr.contains(note), "{note}: {alone}");
    }
    assert!(!alone.stderr.contains("pod gone"), "{alone}");

    let kubelet = Kubelet::start(plane.admin(), &namespace);
    kubelet.run_pod("logged", "weir", json!({}));
    let log = std::fs::read_to_string(logged.file("audit.jsonl")).expect("its log");
    kubelet.log("logged", false, &log);
    let merged = audit(&namespace, &[]);
    assert!(merged.stdout.ends_with(&log), "{merged}");
    assert_eq!(["etl", "search"].map(|name| total(&merged, name)), [3, 2]);
    let summary = audit(&namespace, &["--summary"]).stdout;
    assert!(summary.starts_with(r#"{"records":5,"#), "{summary}");
}

#[test]
fn a_replica_with_a_wrong_clock_erases_nothing_and_loses_nothing() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("clocks");
    for (name, days) in [("right", 0), ("ahead", 70), ("behind", -70), ("last", 0)] {
        let builder = Weir::at(WEIR)
            .cluster(plane)
            .args(&["--audit-history", &namespace]);
        let clock = Weir::wrong_clock(days).into_iter();
        let weir = clock
            .fold(builder, |builder, (name, value)| builder.env(name, &value))
            .start();
        conflict(&weir, name, name, false);
        assert!(weir.terminate().success());
    }

    let kept = audit(&namespace, &["--since", "1h"]);
    let names = counts(&kept).into_iter().map(|(name, _)| name);
    assert_eq!(
        std::collections::BTreeSet::from_iter(names).len(),
        4,
        "{kept}"
    );
    assert_eq!(
        audit(
            &namespace,
            &[
                "--since",
                &(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1)).to_string()
            ]
        )
        .stdout,
        ""
    );
}

#[test]
fn fluxs_refused_dry_runs_are_kept_and_folded_but_nobody_elses() {
    let namespace = ControlPlane::shared().namespace("flux");
    let weir = replica(&namespace, "a");
    let mut job = weir_lab::fixtures::application("team-a", "orders");
    job["spec"]["taskManager"]["resource"]["memory"] = "lots".into();
    job["metadata"]["labels"] = json!({"kustomize.toolkit.fluxcd.io/name": "apps", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"});
    for manager in ["kustomize-controller", "kubectl", "kustomize-controller"] {
        let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
            "uid": "1", "operation": "CREATE", "namespace": "team-a", "name": "orders", "dryRun": true,
            "resource": {"group": "flink.apache.org", "resource": "flinkdeployments"}, "kind": {"kind": "FlinkDeployment"},
            "userInfo": {"username": manager}, "options": {"fieldManager": manager}, "object": job,
        }});
        let reply = weir.post("/validate", review.to_string()).ok();
        assert!(
            text(&reply, "/response/status/message").contains("invalid-spec"),
            "{reply}"
        );
    }
    weir.terminate();

    let kept = audit(&namespace, &[]);
    assert_eq!(counts(&kept), [("orders".into(), 2)], "{kept}");
    assert!(
        kept.stdout
            .contains(r#""app":"kustomization/flux-system/apps""#),
        "{kept}"
    );
}

#[test]
fn a_later_releases_history_is_not_overwritten_and_not_passed_over() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("later");
    let mut later = object("v1", "ConfigMap", &namespace, "weir-audit-history");
    later["data"] = json!({"history.json": r#"{"v":2}"#});
    plane.admin().create(&later).ok();
    let weir = replica(&namespace, "a");

    eventually("weir says why it cannot save", || {
        weir.stderr().contains("a later release of weir wrote it")
    });
    assert!(weir.metric("weir_audit_history_errors_total", &[]) > 0.0);
    assert_eq!(plane.admin().get(&later).ok()["data"], later["data"]);
    let output = audit(&namespace, &[]);
    assert!(
        output.code == 2 && output.stderr.contains("later release"),
        "{output}"
    );
}

#[test]
fn a_rotated_log_and_a_missing_history_are_named() {
    let plane = ControlPlane::shared();
    let namespace = plane.namespace("rotated");
    let kubelet = Kubelet::start(plane.admin(), &namespace);
    kubelet.run_pod("a", "weir", json!({}));
    kubelet.set_state(
        "a",
        json!({"running": {"startedAt": "2026-03-01T08:00:00Z"}}),
        0,
    );
    kubelet.log("a", false, &record("1", 0));

    let output = audit(&namespace, &[]);
    assert_eq!((output.code, ids(&output.stdout)), (0, vec!["1".into()]));
    for note in [
        "found no history",
        "reaches back only to 2026-03-01T09:00:00Z",
        "rotated away",
    ] {
        assert!(output.stderr.contains(note), "{note}: {output}");
    }
}
