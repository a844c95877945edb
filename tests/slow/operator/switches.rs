//! weir refuses a delete exactly when this release of the operator would hold it.

use serde_json::{Value, json};
use weir_lab::*;

use super::stage::Stage;
use super::with_weir::Guard;

const SESSION_JOBS: &str = "session.deletion.block-on-session-jobs";
const UNMANAGED_JOBS: &str = "session.deletion.block-on-unmanaged-jobs";
const OLDER_UNMANAGED_JOBS: &str = "session.block-on-unmanaged-jobs";

type Switches = Vec<(&'static str, &'static str)>;

#[derive(Clone, Copy, Debug)]
enum Blocker {
    SessionJob,
    UnmanagedJob,
}

/// Each switch at its default or off, and the two names of one switch at odds.
fn combinations() -> Vec<Switches> {
    let off = |bits: u8| {
        let names = [SESSION_JOBS, UNMANAGED_JOBS, OLDER_UNMANAGED_JOBS]
            .into_iter()
            .enumerate();
        names
            .filter(|(place, _)| bits >> place & 1 == 1)
            .map(|(_, name)| (name, "false"))
            .collect()
    };
    let at_odds = [("true", "false"), ("false", "true")]
        .map(|(new, old)| vec![(UNMANAGED_JOBS, new), (OLDER_UNMANAGED_JOBS, old)]);
    (0..8).map(off).chain(at_odds).collect()
}

#[test]
#[ignore = "takes minutes"]
fn weir_and_the_operator_agree_on_each_combination_of_switches_in_the_spec() {
    compare(&[], &combinations());
}

#[test]
#[ignore = "takes minutes"]
fn weir_and_the_operator_agree_when_the_operator_has_the_switches_off_by_default() {
    let defaults = [(SESSION_JOBS, "false"), (OLDER_UNMANAGED_JOBS, "false")];
    let in_spec = [
        vec![],
        vec![(SESSION_JOBS, "true")],
        vec![(SESSION_JOBS, "true"), (OLDER_UNMANAGED_JOBS, "true")],
    ];
    compare(&defaults, &in_spec);
}

fn compare(defaults: &[(&str, &str)], combinations: &[Switches]) {
    let stage = Stage::new();
    let (_operator, _kubelet) = (stage.operator(defaults), stage.kubelet());
    let guard = Guard::start(
        &stage,
        &format!("  defaults: {}\n", configuration(defaults)),
    );
    let mut disagreements = Vec::new();
    for (number, switches) in combinations.iter().enumerate() {
        for blocker in [Blocker::SessionJob, Blocker::UnmanagedJob] {
            let cluster = blocked_cluster(
                &stage,
                &format!("{blocker:?}-{number}").to_lowercase(),
                switches,
                blocker,
            );
            let verdict = stage.api.dry_run().delete(&cluster);
            assert!(
                verdict.is_ok() || verdict.message().contains("blocked-delete"),
                "{verdict}"
            );

            guard.weir.unregister();
            stage.api.delete(&cluster).ok();
            let is_held = stage.why_held(&cluster).is_some();
            let case = format!(
                "{blocker:?} under {switches:?}: the operator {}",
                if is_held { "blocks" } else { "lets go" }
            );
            stage.report(&case);
            if verdict.is_ok() == is_held {
                disagreements.push(format!("{case}, and weir says {verdict}"));
            }
            if is_held {
                fixtures::release(&stage.api, &cluster);
            }
            guard.weir.register(&stage.plane, &stage.namespace);
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
}

fn configuration(switches: &[(&str, &str)]) -> Value {
    switches
        .iter()
        .map(|(name, value)| (format!("kubernetes.operator.{name}"), json!(value)))
        .collect()
}

fn blocked_cluster(stage: &Stage, name: &str, switches: &Switches, blocker: Blocker) -> Value {
    let mut cluster = stage.idle_cluster(name);
    json_patch::merge(
        &mut cluster["spec"]["flinkConfiguration"],
        &configuration(switches),
    );
    match blocker {
        Blocker::UnmanagedJob => {
            stage.deploy(&cluster);
            stage.flink(&cluster).submit("by-hand");
        }
        // A session job blocks in any state, so this cluster needs no JobManager.
        Blocker::SessionJob => {
            cluster["spec"]["flinkConfiguration"]["kubernetes.jobmanager.node-selector"] =
                "pool:none".into();
            stage.api.create(&cluster).ok();
            stage.reaches(&cluster, "DEPLOYED");
            // The operator overlooks a job that is older than its cluster, until that job next changes.
            let job = stage.api.create(&stage.session_job(name, &cluster)).ok();
            stage.wait(&job, "is known to the operator", |stored| {
                stored["metadata"]["finalizers"].is_array()
            });
        }
    }
    cluster
}
