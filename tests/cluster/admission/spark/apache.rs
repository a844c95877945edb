//! The lifecycles of Apache's SparkApplication and SparkCluster.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::lifecycle::Lifecycle;

pub const API: &str = "spark.apache.org/v1";
const STARTS: &[&str] = &[
    "DriverRequested",
    "DriverStarted",
    "DriverReady",
    "RunningHealthy",
];

/// The operator, with the status that it keeps in memory.
struct Operator {
    lifecycle: Lifecycle,
    status: Value,
    key: u64,
    now: Timestamp,
}

impl Operator {
    fn of_application(name: &str) -> Self {
        Self::of(
            "SparkApplication",
            name,
            json!({"runtimeVersions": {"sparkVersion": "4.0.0"}}),
        )
    }

    fn of_cluster(name: &str) -> Self {
        let workers =
            json!({"instanceConfig": {"initWorkers": 1, "minWorkers": 1, "maxWorkers": 1}});
        Self::of(
            "SparkCluster",
            name,
            json!({"runtimeVersions": {"sparkVersion": "4.0.0"}, "clusterTolerations": workers}),
        )
    }

    /// Submitted is not written on its own, only as the first entry of the history.
    fn of(kind: &str, name: &str, spec: Value) -> Self {
        let mut operator = Self {
            lifecycle: Lifecycle::new(API, kind, name, spec),
            status: json!({"currentAttemptSummary": {"attemptInfo": {"id": 0, "restartCounter": 0}}}),
            key: 0,
            now: "2026-02-28T23:59:58Z".parse().expect("a time"),
        };
        operator.enter("Submitted");
        operator
    }

    fn enter(&mut self, state: &str) {
        // Java prints 0, 3, 6 or 9 digits of a second. These steps pass through all four, within one second too.
        let steps = [250_000_000, 125_000, 875, 1_749_874_125];
        self.now += SignedDuration::from_nanos(steps[self.key as usize % steps.len()]);
        let digits = [0, 3, 6]
            .into_iter()
            .find(|digits| self.now.subsec_nanosecond() % 10_i32.pow(9 - digits) == 0);
        let time = format!("{:.*}", digits.unwrap_or(9) as usize, self.now);
        let state =
            json!({"currentStateSummary": state, "lastTransitionTime": time, "message": state});
        self.status["stateTransitionHistory"][self.key.to_string()] = state.clone();
        self.status["currentState"] = state;
        self.key += 1;
    }

    /// One write that appends all of `states`.
    fn write(mut self, states: &[&str]) -> Self {
        states.iter().for_each(|state| self.enter(state));
        self.lifecycle.statuses.push(self.status.clone());
        self
    }

    fn write_each(self, states: &[&str]) -> Self {
        states
            .iter()
            .fold(self, |operator, state| operator.write(&[state]))
    }

    /// The API server stores what `writes` writes, but the operator hears nothing and keeps its status.
    fn with_reply_lost(self, writes: impl FnOnce(Self) -> Self) -> Self {
        let (status, key) = (self.status.clone(), self.key);
        Self {
            status,
            key,
            ..writes(self)
        }
    }

    fn clock_set_back(mut self) -> Self {
        self.now -= SignedDuration::from_mins(5);
        self
    }

    fn restart(mut self) -> Self {
        let attempt = self.status["currentAttemptSummary"].take();
        let next = attempt["attemptInfo"]["id"].as_u64().expect("an attempt") + 1;
        self.status["currentAttemptSummary"] =
            json!({"attemptInfo": {"id": next, "restartCounter": next}});
        self.status["previousAttemptSummary"] = attempt;
        self.write(&["ScheduledToRestart"])
    }

    fn restart_and_trim(mut self) -> Self {
        let history = self.status["stateTransitionHistory"].take();
        self.status["currentAttemptSummary"]["stateTransitionHistory"] = history;
        self.restart()
    }
}

pub fn succeeds() -> Lifecycle {
    Operator::of_application("succeeds")
        .write_each(STARTS)
        .write_each(&["Succeeded", "ResourceReleased"])
        .lifecycle
}

/// Its keys pass from one digit to two, where their order as text is wrong.
pub fn retries() -> Lifecycle {
    let first = Operator::of_application("retries")
        .write_each(STARTS)
        .write(&["Failed"])
        .restart();
    let second = first.write(&["SchedulingFailure"]).restart();
    second
        .write_each(STARTS)
        .write_each(&["Succeeded", "ResourceReleased"])
        .lifecycle
}

pub fn trims_history() -> Lifecycle {
    let first = Operator::of_application("trims")
        .write_each(STARTS)
        .write(&["DriverEvicted"])
        .restart_and_trim();
    let second = first
        .write(&["DriverRequested"])
        .write(&["DriverStarted", "DriverReady"])
        .write(&["Failed"]);
    second
        .restart_and_trim()
        .write_each(STARTS)
        .write_each(&["Succeeded", "ResourceReleased"])
        .lifecycle
}

pub fn cluster_runs() -> Lifecycle {
    let unheard = Operator::of_cluster("cluster-runs")
        .with_reply_lost(|operator| operator.write(&["RunningHealthy"]));
    unheard.write(&["RunningHealthy"]).lifecycle
}

/// The operator appends Failed to a failed cluster at every pass.
pub fn cluster_fails() -> Lifecycle {
    Operator::of_cluster("cluster-fails")
        .write(&["SchedulingFailure"])
        .write_each(&["Failed"; 3])
        .lifecycle
}

/// Two writes, the second of which makes the history this long.
pub fn cluster_with_history_of(entries: usize) -> Lifecycle {
    let operator = Operator::of_cluster(&format!("history-of-{entries}"));
    operator
        .write(&vec!["Failed"; entries - 2])
        .write(&["Failed"])
        .lifecycle
}

fn retains_resources() -> Lifecycle {
    let running = Operator::of_application("retains").write_each(STARTS);
    let flapping = running.write_each(&[
        "RunningWithBelowThresholdExecutors",
        "RunningHealthy",
        "Failed",
    ]);
    flapping
        .write_each(&["TerminatedWithoutReleaseResources", "ResourceReleased"])
        .lifecycle
}

/// The same status again, an entry replaced, the highest key lowered by one, and an attempt taken back.
fn loses_replies() -> Lifecycle {
    Operator::of_application("loses-replies")
        .write(&["DriverRequested"])
        .write(&[])
        .with_reply_lost(|operator| operator.write(&["DriverStarted"]))
        .with_reply_lost(|operator| operator.write(&["DriverStarted", "DriverReady"]))
        .write(&["Failed"])
        .with_reply_lost(Operator::restart_and_trim)
        .write(&["ResourceReleased"])
        .lifecycle
}

fn moves_to_a_slow_clock() -> Lifecycle {
    let failed = Operator::of_application("slow-clock")
        .write_each(STARTS)
        .clock_set_back()
        .write(&["Failed"]);
    failed.clock_set_back().restart().lifecycle
}

/// A status with no state is one that the operator replaces with a new one.
fn starts_afresh() -> Lifecycle {
    let mut lifecycle = Operator::of_application("afresh")
        .write(&[])
        .write_each(STARTS)
        .lifecycle;
    let mut stateless = retries().statuses.pop().expect("a status");
    stateless["currentState"]
        .as_object_mut()
        .expect("a state")
        .remove("currentStateSummary");
    lifecycle.statuses.insert(0, stateless);
    lifecycle
}

pub fn healthy() -> Vec<Lifecycle> {
    vec![
        succeeds(),
        retries(),
        retries().restored_at(8),
        trims_history(),
        trims_history().restored_at(6),
        retains_resources(),
        loses_replies(),
        moves_to_a_slow_clock(),
        starts_afresh(),
        cluster_runs(),
        cluster_fails(),
        cluster_fails().restored_at(2),
        cluster_with_history_of(1000),
    ]
}
