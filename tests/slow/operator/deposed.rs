//! An operator that wakes up after another has taken its Lease.

use serde_json::Value;
use weir_lab::*;

use super::stage::{Stage, is_operator_status_write};
use super::with_weir::Guard;

const LEASE: &str = "flink-operator-lease";
const ELECTION: [(&str, &str); 2] = [
    ("leader-election.enabled", "true"),
    ("leader-election.lease-name", LEASE),
];

/// An operator exits when it finds its Lease lost, so it does harm only until it next looks. These
/// settings hold that window open.
const SLOW_TO_NOTICE: [(&str, &str); 3] = [
    ("leader-election.lease-duration", "60 min"),
    ("leader-election.renew-deadline", "40 min"),
    ("leader-election.retry-period", "10 min"),
];

struct Succession {
    cluster: Value,
    deposed: Operator,
    _successor: Operator,
    _kubelet: Kubelet,
}

impl Succession {
    /// Freezes an operator while a cluster deploys, lets a second one finish the job, and wakes the
    /// first.
    fn play(stage: &Stage, first_settings: &[(&str, &str)]) -> Self {
        let lease = object("coordination.k8s.io/v1", "Lease", "flink", LEASE);
        let holds_lease = |operator: &Operator| {
            stage.wait(&lease, "is held by the operator's Pod", |lease| {
                lease["spec"]["holderIdentity"] == operator.pod()
            });
        };
        let deposed = stage.operator(&[&ELECTION, first_settings].concat());
        holds_lease(&deposed);
        let cluster = stage.idle_cluster("contested");
        stage.api.create(&cluster).ok();
        stage.reaches(&cluster, "DEPLOYED");

        deposed.process().signal(Signal::STOP);
        if !first_settings.is_empty() {
            // What a person does who will not wait for the Lease to run out.
            stage.api.delete(&lease).ok();
        }
        let (successor, kubelet) = (stage.operator(&ELECTION), stage.kubelet());
        holds_lease(&successor);
        stage.reaches(&cluster, "STABLE");
        stage.touch(&cluster, "moved on");
        stage.reaches(&cluster, "STABLE");
        deposed.process().signal(Signal::CONT);
        Self {
            cluster,
            deposed,
            _successor: successor,
            _kubelet: kubelet,
        }
    }

    /// The first operator's stored writes that took a stable status back to one that never was.
    fn overwrites(&self, stage: &Stage) -> usize {
        let is_stable = |event: &Value| {
            event["responseObject"]["status"]["reconciliationStatus"]["lastStableSpec"].is_string()
        };
        let is_deposed = |event: &Value| {
            event["user"]["extra"]["authentication.kubernetes.io/pod-name"][0] == self.deposed.pod()
        };
        let writes = stage.writes().into_iter().filter(is_operator_status_write);
        writes
            .skip_while(|event| !is_stable(event))
            .filter(|event| is_deposed(event) && !is_stable(event))
            .count()
    }
}

#[test]
#[ignore = "takes minutes"]
fn without_weir_a_deposed_operator_overwrites_the_status_of_its_successor() {
    let stage = Stage::new();
    let succession = Succession::play(&stage, &SLOW_TO_NOTICE);
    eventually("the old status is stored", || {
        succession.overwrites(&stage) > 0
    });
}

#[test]
fn weir_refuses_the_old_status_of_a_deposed_operator() {
    let stage = Stage::new();
    let guard = Guard::start(&stage, "");
    let succession = Succession::play(&stage, &SLOW_TO_NOTICE);

    let refusal = guard
        .weir
        .audit_record(|record| record["rule"] == "stale-status" && record["verdict"] != "allowed");
    assert_eq!(refusal["verdict"], "refused", "{refusal}");
    assert!(
        text(&refusal, "/message").contains(succession.deposed.pod()),
        "{refusal}"
    );
    eventually("an Event tells of it", || {
        !stage
            .api
            .events(&succession.cluster, "StaleStatus")
            .is_empty()
    });
    eventually("it has been refused again", || {
        guard.objections("stale-status").len() > 3
    });
    assert_eq!(succession.overwrites(&stage), 0);
    stage.touch(&succession.cluster, "the successor is not hindered");
}

#[test]
#[ignore = "takes minutes"]
fn with_the_default_timing_a_deposed_operator_exits_and_overwrites_nothing() {
    let stage = Stage::new();
    let guard = Guard::start(&stage, "");
    let succession = Succession::play(&stage, &[]);
    assert!(!succession.deposed.process().wait().success());
    assert_eq!(succession.overwrites(&stage), 0);
    let refused = guard.objections("stale-status").len();
    stage.report(&format!(
        "with the default timing, weir refused {refused} writes before the deposed operator exited"
    ));
}
