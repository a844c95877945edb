use serde_json::json;
use weir_lab::{Answer, FakeServer, Flink, eventually, fixtures, run};

use super::scanner::Scanner;
use crate::pods;

#[test]
fn each_problem_is_listed_with_its_remedy_before_weir_is_installed_and_nothing_is_written() {
    let flink = Flink::builder()
        .arg("-Djobmanager.scheduler=Adaptive")
        .start();
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let id = flink.submit("clickstream");
    let declared = |mut resource: serde_json::Value| {
        resource["spec"]["flinkConfiguration"]["jobmanager.scheduler"] = "adaptive".into();
        fixtures::deploy(api, &resource)
    };
    api.delete(&declared(fixtures::session_cluster(namespace, "etl")))
        .ok();
    declared(fixtures::session_cluster(namespace, "analytics"));
    api.create(&fixtures::session_job(namespace, "hourly", "analytics"))
        .ok();
    fixtures::deploy(api, &fixtures::application(namespace, "orders"));
    pods::start(
        api,
        &declared(fixtures::application(namespace, "payments")),
        "a",
        pods::looping(4),
    );
    pods::start(
        api,
        &declared(fixtures::application(namespace, "healthy")),
        "a",
        pods::healthy(),
    );
    let before = api.list(fixtures::FLINK_API, "FlinkDeployment", namespace);

    let flags = ["--jobmanager-url", flink.url()];
    let scan = scanner.scan(&flags);
    assert_eq!(scan.code, 1);
    scan.assert_finds("stuck-delete", &[("etl", &id)]);
    assert_eq!(
        scan.remedies("stuck-delete"),
        [format!("weir drain flinkdeployment/etl -n {namespace}")]
    );
    scan.assert_finds("blocked-delete", &[("analytics", "hourly")]);
    scan.assert_finds("crash-loop", &[("payments", "OOMKilled, exit code 137")]);
    scan.assert_finds(
        "adaptive-scheduler",
        &[("orders", "Set jobmanager.scheduler: Adaptive")],
    );
    scan.assert_finds(
        "installation",
        &[("weir", "No webhook of weir's is registered")],
    );

    let text = scanner.text(&flags).stdout;
    assert!(text.starts_with(&format!(
        "stuck-delete  flinkdeployment/etl -n {namespace}\n"
    )));
    assert!(text.ends_with(&format!(
        "Scanned 5 FlinkDeployments and 1 other resource in namespace {namespace}: 5 findings.\n"
    )));
    assert_eq!(
        api.list(fixtures::FLINK_API, "FlinkDeployment", namespace),
        before
    );
    assert_eq!(flink.state(&id), "CREATED");
}

#[test]
fn a_silent_jobmanager_is_named_and_what_the_spec_shows_is_still_found() {
    let scanner = Scanner::new();
    let mut application = fixtures::application(&scanner.namespace, "orders");
    application["spec"]["flinkConfiguration"]["kubernetes.jobmanager.entrypoint.args"] =
        "-Djobmanager.scheduler=Adaptive".into();
    fixtures::deploy(&scanner.api, &application);
    let silent = FakeServer::always(Answer::Hang);

    let scan = scanner.scan(&["--jobmanager-url", &silent.url()]);
    scan.assert_skips("the JobManager of flinkdeployment/orders", "did not answer");
    scan.assert_finds("adaptive-scheduler", &[("orders", "entrypoint.args")]);
}

#[test]
fn a_delete_that_hangs_with_no_job_in_the_way_points_at_the_operator() {
    let scanner = Scanner::new();
    let cluster = fixtures::deploy(
        &scanner.api,
        &fixtures::session_cluster(&scanner.namespace, "etl"),
    );
    scanner.api.delete(&cluster).ok();
    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let folder = weir_lab::scratch_dir("config");
    let path = folder.path().join("config.yaml");
    let scan_after = |seconds: u32| {
        // As an editor on Windows saves it.
        std::fs::write(
            &path,
            format!("\u{feff}reconciler:\r\n\r\n  stuckAfterSeconds: {seconds}\r\n"),
        )
        .unwrap();
        scanner.scan(&[
            "--jobmanager-url",
            &idle.url(),
            "--config",
            path.to_str().unwrap(),
        ])
    };
    scan_after(3600).assert_finds("stuck-delete", &[]);
    scan_after(0).assert_finds("stuck-delete", &[("etl", "Check that the operator runs")]);
}

#[test]
fn a_forgotten_override_is_found_in_its_namespace_or_with_all_and_its_remedy_removes_it() {
    let scanner = Scanner::new();
    let elsewhere = scanner.plane.namespace("elsewhere");
    for (mut resource, rules) in [
        (
            fixtures::application(&scanner.namespace, "typo"),
            "blocked_delete\u{1b}[2J",
        ),
        (
            fixtures::session_job(&elsewhere, "hourly", "etl"),
            "Stale-Status, blocked-delete",
        ),
    ] {
        resource["metadata"]["annotations"] = json!({"weir.dev/override": rules});
        scanner.api.create(&resource).ok();
    }
    let typo = ("typo", "names no rule");
    scanner
        .scan(&[])
        .assert_finds("forgotten-override", &[typo]);
    assert!(!scanner.text(&[]).stdout.contains('\u{1b}'));
    let all = scanner.scan(&["-A"]);
    all.assert_finds(
        "forgotten-override",
        &[("hourly", "stale-status, blocked-delete"), typo],
    );

    for remedy in all.remedies("forgotten-override") {
        run(scanner.plane.command("sh").args(["-c", remedy])).ok();
    }
    scanner
        .scan(&["-A"])
        .assert_finds("forgotten-override", &[]);
}

#[test]
fn an_override_on_a_configured_resource_is_found() {
    let scanner = Scanner::new();
    weir_lab::Crds::install_custom(&scanner.api, "example.org/v1", "Widget");
    let mut widget = weir_lab::object("example.org/v1", "Widget", &scanner.namespace, "gear");
    widget["metadata"]["annotations"] = json!({"weir.dev/override": "stale-status"});
    scanner.api.create(&widget).ok();
    let folder = weir_lab::scratch_dir("config");
    let path = folder.path().join("config.yaml");
    let resource = json!({"group": "example.org", "resource": "widgets", "neverFalls": ["observedGeneration"]});
    std::fs::write(
        &path,
        json!({"staleStatus": {"resources": [resource]}}).to_string(),
    )
    .unwrap();
    eventually("the group is discovered", || {
        scanner
            .api
            .http()
            .get("/apis")
            .body
            .to_string()
            .contains("example.org")
    });

    let scan = scanner.scan(&["--config", path.to_str().unwrap()]);
    scan.assert_finds(
        "forgotten-override",
        &[("gear", "kubectl annotate widgets.example.org gear")],
    );
}

#[test]
fn a_reported_crash_loop_stays_a_finding_until_a_new_pod_has_stayed_up() {
    let scanner = Scanner::new();
    for (name, seconds) in [("new", 1), ("recovered", 3600)] {
        let mut application = fixtures::application(&scanner.namespace, name);
        application["metadata"]["annotations"] =
            json!({"weir.dev/crash-loop": "It keeps dying. Raise its memory."});
        scanner.api.create(&application).ok();
        let status = pods::main_status(0, pods::running_for(seconds), json!({}));
        pods::start(&scanner.api, &application, "b", status);
    }
    let scan = scanner.scan(&[]);
    scan.assert_finds("crash-loop", &[("new", "not yet stayed up")]);
    assert!(scan.remedies("crash-loop")[0].contains("\"It keeps dying. Raise its memory.\""));
}

#[test]
fn an_object_that_is_nested_too_deeply_is_named_and_hides_nothing_else() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    let nested = (0..130).fold(json!("hunter2"), |inner, _| json!({"a": inner}));
    let mut deep = [
        fixtures::application(namespace, "deep"),
        fixtures::session_job(namespace, "hourly", "etl"),
    ];
    for resource in &mut deep {
        resource["spec"]["flinkConfiguration"] = nested.clone();
        assert!(api.create(resource).is_ok());
    }
    let cluster = fixtures::deploy(api, &fixtures::session_cluster(namespace, "etl"));
    let spec = json!({"spec": {"flinkConfiguration": nested}}).to_string();
    let status = json!({"status": {"reconciliationStatus": {"lastReconciledSpec": spec}}});
    api.status().merge_patch(&cluster, &status).ok();

    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let [all, own] = [&["-A"][..], &[]]
        .map(|flags| scanner.scan(&[flags, &["--jobmanager-url", &idle.url()]].concat()));
    for resource in &deep {
        assert!(api.delete(resource).is_ok());
    }
    for scan in [&all, &own] {
        assert_eq!(scan.code, 1);
        scan.assert_skips("flinkdeployment/deep", "nested too deeply");
        scan.assert_skips("flinksessionjob/hourly", "nested too deeply");
        scan.assert_skips("flinkdeployment/etl", "lastReconciledSpec");
    }
    own.assert_finds("blocked-delete", &[("etl", "hourly")]);
}

#[test]
fn a_cluster_and_its_jobs_that_were_deleted_a_moment_ago_are_not_stuck() {
    let scanner = Scanner::new();
    let (api, namespace) = (&scanner.api, scanner.namespace.as_str());
    for resource in [
        fixtures::session_cluster(namespace, "etl"),
        fixtures::session_job(namespace, "hourly", "etl"),
    ] {
        api.delete(&fixtures::deploy(api, &resource)).ok();
    }
    let idle = FakeServer::always(Answer::Json(json!({"jobs": []})));
    let scan = scanner.scan(&["--jobmanager-url", &idle.url()]);
    assert_eq!(scan.report["flinkDeployments"], 1);
    scan.assert_finds("stuck-delete", &[]);
}
