//! The lifecycles of Kubeflow's SparkApplication and ScheduledSparkApplication.

use serde_json::{Value, json};

use super::lifecycle::Lifecycle;

const API: &str = "sparkoperator.k8s.io/v1beta2";

/// The releases that differ in how they record a submission.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Release {
    V1,
    V2_0,
    /// 2.1 to 2.4
    V2_4,
    V2_5,
}

struct Operator {
    release: Release,
    lifecycle: Lifecycle,
    state: &'static str,
    submission: Option<u32>,
    ids_made: u32,
    executions: u32,
    submissions: u32,
    executors: u32,
}

fn application_spec() -> Value {
    json!({"type": "Scala", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///job.jar", "driver": {"serviceAccount": "spark"}, "executor": {}})
}

impl Operator {
    fn new(release: Release, name: &str) -> Self {
        let name = format!("{name}-{release:?}")
            .to_lowercase()
            .replace('_', "-");
        let lifecycle = Lifecycle::new(API, "SparkApplication", &name, application_spec());
        Self {
            release,
            lifecycle,
            state: "",
            submission: None,
            ids_made: 0,
            executions: 0,
            submissions: 0,
            executors: 0,
        }
    }

    fn write(mut self, state: &'static str) -> Self {
        self.state = state;
        // Go leaves out zeros and empty strings, and writes a zero time as null.
        let mut status = json!({"applicationState": {"state": state}, "driverInfo": {}, "terminationTime": null});
        if let Some(id) = self.submission {
            status["submissionID"] = format!("00000000-0000-4000-8000-{id:012}").into();
        }
        for (key, count) in [
            ("executionAttempts", self.executions),
            ("submissionAttempts", self.submissions),
        ] {
            if count > 0 {
                status[key] = count.into();
            }
        }
        for executor in 0..self.executors {
            status["executorState"][format!("exec-{executor}")] = "RUNNING".into();
        }
        self.lifecycle.statuses.push(status);
        self
    }

    fn write_each(self, states: &[&'static str]) -> Self {
        states
            .iter()
            .fold(self, |operator, state| operator.write(state))
    }

    /// A write that changes the status but not the state.
    fn note_executor(mut self) -> Self {
        self.executors += 1;
        let state = self.state;
        self.write(state)
    }

    fn start_submission(&mut self) {
        if self.state == "PENDING_RERUN" && self.release != Release::V2_5 {
            self.submissions = 0;
        }
        self.ids_made += 1;
        self.submission = Some(self.ids_made);
        self.executors = 0;
    }

    fn submit(mut self) -> Self {
        self.start_submission();
        self.submissions += 1;
        self.executions += 1;
        self.write("SUBMITTED")
    }

    fn fail_to_submit(mut self) -> Self {
        self.start_submission();
        match (self.release, self.state) {
            (Release::V1, _) | (Release::V2_0, "") => {
                (self.submission, self.executions) = (None, 0)
            }
            (Release::V2_0, state) => return self.write(state),
            _ => {}
        }
        self.submissions += 1;
        self.write("SUBMISSION_FAILED")
    }

    fn reset(mut self) -> Self {
        (self.executions, self.submissions, self.executors) = (0, 0, 0);
        self.write("PENDING_RERUN")
    }

    fn invalidate(self) -> Self {
        self.write("INVALIDATING").reset()
    }

    fn suspend_and_resume(self) -> Self {
        self.write_each(&["SUSPENDING", "SUSPENDED", "RESUMING"])
    }

    fn complete(self) -> Self {
        self.write_each(&["RUNNING", "SUCCEEDING", "COMPLETED"])
    }
}

pub fn retries(release: Release) -> Lifecycle {
    let failing = Operator::new(release, "retries")
        .submit()
        .write("RUNNING")
        .note_executor()
        .write("FAILING");
    failing
        .note_executor()
        .write("PENDING_RERUN")
        .submit()
        .complete()
        .note_executor()
        .lifecycle
}

fn fails_to_submit(release: Release) -> Lifecycle {
    let submitted = Operator::new(release, "fails-to-submit")
        .fail_to_submit()
        .fail_to_submit()
        .submit();
    let rerun = submitted
        .write_each(&["FAILING", "PENDING_RERUN"])
        .fail_to_submit()
        .fail_to_submit()
        .submit();
    rerun.write_each(&["FAILING", "FAILED"]).lifecycle
}

fn gives_up(release: Release) -> Lifecycle {
    Operator::new(release, "gives-up")
        .fail_to_submit()
        .write("FAILED")
        .invalidate()
        .submit()
        .complete()
        .lifecycle
}

/// The restart policy is Always, and the driver's node comes and goes.
fn reruns(release: Release) -> Lifecycle {
    let states = [
        "UNKNOWN",
        "SUBMITTED",
        "RUNNING",
        "UNKNOWN",
        "RUNNING",
        "SUCCEEDING",
        "PENDING_RERUN",
    ];
    Operator::new(release, "reruns")
        .submit()
        .write_each(&states)
        .submit()
        .write("SUCCEEDING")
        .lifecycle
}

pub fn is_invalidated(release: Release) -> Lifecycle {
    let running = Operator::new(release, "invalidated")
        .invalidate()
        .submit()
        .write("RUNNING");
    running
        .invalidate()
        .submit()
        .complete()
        .invalidate()
        .invalidate()
        .submit()
        .lifecycle
}

/// INVALIDATING reaches only the operator's cache.
fn is_reset_directly() -> Lifecycle {
    let running = Operator::new(Release::V2_5, "reset")
        .submit()
        .write("RUNNING");
    running
        .reset()
        .submit()
        .complete()
        .reset()
        .submit()
        .lifecycle
}

pub fn is_suspended(release: Release) -> Lifecycle {
    let running = Operator::new(release, "suspended")
        .suspend_and_resume()
        .submit()
        .write("RUNNING");
    let edited_meanwhile = running
        .write_each(&["SUSPENDING", "SUSPENDED", "INVALIDATING"])
        .suspend_and_resume();
    // A suspension that is under way when the application completes still takes effect.
    edited_meanwhile
        .fail_to_submit()
        .submit()
        .complete()
        .suspend_and_resume()
        .submit()
        .lifecycle
}

/// A state that a later release or a fork might add.
fn passes_an_unknown_state() -> Lifecycle {
    let completed = Operator::new(Release::V2_5, "unknown-state")
        .submit()
        .complete();
    completed.write("QUEUED").submit().lifecycle
}

/// Its schedule is changed to a shorter one before the last run, which moves `nextRun` back.
pub fn is_scheduled() -> Lifecycle {
    let spec = json!({"schedule": "@hourly", "concurrencyPolicy": "Allow", "template": application_spec()});
    let mut lifecycle = Lifecycle::new(API, "ScheduledSparkApplication", "scheduled", spec);
    let runs = [
        (None, "01:00"),
        (Some("01:00"), "02:00"),
        (Some("02:00"), "03:00"),
        (Some("02:00"), "02:10"),
        (Some("02:10"), "02:20"),
    ];
    let time = |time| format!("2028-02-29T{time}:00Z");
    for (last, next) in runs {
        lifecycle.statuses.push(
            json!({"scheduleState": "Scheduled", "lastRun": last.map(time), "nextRun": time(next)}),
        );
    }
    lifecycle
}

pub fn healthy() -> Vec<Lifecycle> {
    let releases = [Release::V1, Release::V2_0, Release::V2_4, Release::V2_5];
    let in_every_release = |release| {
        [retries, fails_to_submit, gives_up, reruns, is_invalidated]
            .map(|lifecycle| lifecycle(release))
    };
    let mut lifecycles: Vec<_> = releases.into_iter().flat_map(in_every_release).collect();
    lifecycles.extend([
        is_suspended(Release::V2_4),
        is_suspended(Release::V2_5),
        is_reset_directly(),
        passes_an_unknown_state(),
        retries(Release::V2_5).restored_at(1),
        retries(Release::V2_5).restored_at(9),
        is_scheduled(),
        is_scheduled().restored_at(2),
    ]);
    lifecycles
}
