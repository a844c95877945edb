//! The trial, and the way from the earlier release and back.

use serde_json::json;
use weir_lab::{Output, run, scratch_dir, text};

use crate::cluster::{assert_refused, assert_silent, assert_warned, setting, tool, wait_for, weir};
use crate::flink::{application, session_cluster, session_job};
use crate::release::{CHART, Release};
use crate::writer::no_write_fails;

const EARLIER_RELEASE: &str = "2314f3d";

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
    release.install(&earlier_chart, "WEIR_E2E_EARLIER_IMAGE", &json!({}));

    // No operator watches this namespace, so the test sets its finalizer.
    let (jobs, name) = (&release.guarded, release.name());
    let mut cluster = session_cluster("etl");
    cluster["metadata"]["finalizers"] = json!(["flinkdeployments.flink.apache.org/finalizer"]);
    jobs.apply(&cluster).ok();
    jobs.apply(&session_job("orders", "etl")).ok();
    let mut adaptive = application("adaptive");
    adaptive["spec"]["flinkConfiguration"]["kubernetes.jobmanager.entrypoint.args"] =
        "-Djobmanager.scheduler=Adaptive".into();
    jobs.apply(&adaptive).ok();

    let kept = || {
        let mut certificates =
            release.home.get(&format!("secret/{name}-certificates"))["data"].take();
        certificates["path"].take();
        let job = jobs.get("flinkdeployment/adaptive");
        (
            certificates,
            job["metadata"]["annotations"].clone(),
            job["metadata"]["generation"].clone(),
        )
    };
    let before = kept();
    assert!(before.0["ca.key"].is_string() && before.1["weir.dev/added-scheduler"].is_string());

    // Each stage leaves one refusal in the history, under a user of its own.
    let mut users = Vec::new();
    let mut assert_guards_with = |image: &str, paths_start: &str| {
        for pod in release.pods() {
            assert_eq!(text(&pod, "/spec/containers/0/image"), setting(image));
        }
        let registration = release
            .home
            .get(&format!("validatingwebhookconfiguration/{name}"));
        let path = text(&registration, "/webhooks/0/clientConfig/service/path");
        assert_eq!(
            path.trim_end_matches(|c: char| path.len() > 48 && c.is_ascii_hexdigit()),
            paths_start
        );
        let user = format!("user-{:x}", fastrand::u32(..));
        let delete = format!("delete flinkdeployment/etl --as={user} --as-group=system:masters");
        assert_refused(&jobs.kubectl(&delete), "blocked-delete", "orders");
        assert_refused(&try_bad_spec(&release), "invalid-spec", "parallelism");
        users.push(user);
        wait_for("the history to hold each refusal so far", || {
            let history = release
                .home
                .kubectl("get configmap/weir-audit-history --output=yaml");
            users
                .iter()
                .all(|user| history.stdout.contains(user))
                .then_some(())
        });
        let shown = weir(&format!("audit --weir-namespace {name} -o json"));
        assert!(
            users.iter().all(|user| shown.stdout.contains(user)),
            "{shown}"
        );
        assert!(kept() == before, "the certificates or the job have changed");
    };
    assert_guards_with("WEIR_E2E_EARLIER_IMAGE", "/validate");

    // Between the releases the path changes, so for a moment these writes go unchecked.
    let change = |what: &str, step: &dyn Fn()| {
        let batches = no_write_fails(jobs, what, step);
        let unchecked = batches
            .iter()
            .filter(|batch| !batch.stderr.contains("invalid-spec"));
        println!(
            "{what}: {} of {} batches went wholly unchecked",
            unchecked.count(),
            batches.len()
        );
    };
    let upgrade = || release.install(CHART, "WEIR_E2E_IMAGE", &json!({}));
    change("the upgrade", &upgrade);
    assert_guards_with("WEIR_E2E_IMAGE", "/validate/generated/");
    change("the rollback", &|| {
        release.helm("rollback", "").ok();
        release.settle();
    });
    assert_guards_with("WEIR_E2E_EARLIER_IMAGE", "/validate");
    change("the second upgrade", &upgrade);
    assert_guards_with("WEIR_E2E_IMAGE", "/validate/generated/");

    release.uninstall();
    cluster["metadata"]["finalizers"] = json!([]);
    jobs.apply(&cluster).ok();
}
