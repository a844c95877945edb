//! The trial, and the way from the earlier release and back.

use serde_json::json;
use weir_lab::{Output, run, scratch_dir, text};

use crate::cluster::{assert_refused, assert_silent, assert_warned, setting, tool, weir};
use crate::flink::{application, session_cluster, session_job};
use crate::release::{CHART, Release};
use crate::writer::no_write_fails;

const EARLIER_RELEASE: &str = "d571d34";

/// A dry run of a spec that every release of the operator rejects.
fn try_bad_spec(release: &Release) -> Output {
    let mut bad = application("bad");
    bad["spec"]["job"]["parallelism"] = (-1).into();
    release.guarded.send("create --dry-run=server", &bad)
}

#[test]
fn a_trial_only_warns_until_the_documented_command_ends_it() {
    let release = Release::prepare("trial");
    release.install(CHART, "WEIR_E2E_IMAGE", &json!({"trial": true}));
    assert_warned(&try_bad_spec(&release), "invalid-spec", "parallelism");
    let name = release.name();
    let warned = weir(&format!("audit --verdict warned --weir-namespace {name}")).ok();
    assert!(warned.contains("invalid-spec"), "{warned}");

    let end = format!("{CHART} --reset-then-reuse-values --set trial=false");
    let documented = end.replace(
        CHART,
        &format!("helm upgrade weir {CHART} --namespace weir-system"),
    );
    assert!(include_str!("../../docs/enforce.md").contains(&documented));
    release.helm("upgrade", &end).ok();
    release.settle();
    assert_refused(&try_bad_spec(&release), "invalid-spec", "parallelism");

    release.uninstall();
    assert_silent(&try_bad_spec(&release));
}

#[test]
fn the_earlier_release_upgrades_in_place_and_rolls_back() {
    let release = Release::prepare("upgrade");
    let folder = scratch_dir("earlier");
    let earlier_chart = folder.path().join("chart.tgz").display().to_string();
    let archive = format!("archive --prefix=weir/ {EARLIER_RELEASE}:{CHART} --output");
    run(tool("git", &archive).arg(&earlier_chart)).ok();
    let values = json!({"config": {"registration": {"failurePolicy": {"default": "Fail"}}}});
    release.install(&earlier_chart, "WEIR_E2E_EARLIER_IMAGE", &values);

    // No operator watches this namespace, so the test sets its finalizer.
    let jobs = &release.guarded;
    let mut cluster = session_cluster("etl");
    cluster["metadata"]["finalizers"] = json!(["flinkdeployments.flink.apache.org/finalizer"]);
    jobs.apply(&cluster).ok();
    jobs.apply(&session_job("orders", "etl")).ok();
    let secret = format!("secret/{}-certificates", release.name());
    let certificates = release.home.get(&secret)["data"].take();
    assert!(certificates.is_object());
    let assert_guards_with = |image: &str| {
        for pod in release.pods() {
            assert_eq!(text(&pod, "/spec/containers/0/image"), setting(image));
        }
        let delete = jobs.kubectl("delete flinkdeployment/etl --dry-run=server");
        assert_refused(&delete, "blocked-delete", "orders");
        let kept = release.home.get(&secret)["data"] == certificates;
        assert!(kept, "the certificates were replaced");
    };
    assert_guards_with("WEIR_E2E_EARLIER_IMAGE");
    assert_silent(&try_bad_spec(&release));

    no_write_fails(jobs, "the upgrade", || {
        release.install(CHART, "WEIR_E2E_IMAGE", &values);
    });
    assert_guards_with("WEIR_E2E_IMAGE");
    assert_refused(&try_bad_spec(&release), "invalid-spec", "parallelism");

    no_write_fails(jobs, "the rollback", || {
        release.helm("rollback", "").ok();
        release.settle();
    });
    assert_guards_with("WEIR_E2E_EARLIER_IMAGE");
    assert_silent(&try_bad_spec(&release));

    release.uninstall();
    cluster["metadata"]["finalizers"] = json!([]);
    jobs.apply(&cluster).ok();
}
