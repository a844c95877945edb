//! An application of the Apache operator, and the steps of its attempts.

use serde_json::{Value, json};
use weir_lab::text;

use super::pods::{self, PodState};
use super::stage::SparkStage;

pub struct Application<'a> {
    stage: &'a SparkStage,
    pub resource: Value,
}

impl<'a> Application<'a> {
    /// `more` is merged into the spec.
    #[track_caller]
    pub fn create(stage: &'a SparkStage, name: &str, more: Value) -> Self {
        let mut spec = json!({
            "mainClass": "org.apache.spark.examples.SparkPi",
            "jars": "local:///opt/spark/examples/jars/spark-examples.jar",
            "sparkConf": {"spark.kubernetes.container.image": "spark:1"},
            "runtimeVersions": {"sparkVersion": "4.0.0"},
            "applicationTolerations": {
                "applicationTimeoutConfig": {"terminationRequeuePeriodMillis": 200},
            },
        });
        json_patch::merge(&mut spec, &more);
        let resource = stage.create("SparkApplication", name, spec);
        Self { stage, resource }
    }

    #[track_caller]
    pub fn reaches(&self, attempt: u64, state: &str) {
        let what = format!("is {state} in attempt {attempt}");
        self.stage
            .wait(&self.resource, &what, |status| is(status, attempt, state));
    }

    /// Waits for the attempt's driver Pod.
    #[track_caller]
    pub fn driver(&self, attempt: u64) -> Value {
        self.reaches(attempt, "DriverRequested");
        let name = text(&self.resource, "/metadata/name");
        self.stage.pod(&format!("{name}-{attempt}-driver"))
    }

    /// Starts the attempt's driver, and returns it once the application is healthy.
    #[track_caller]
    pub fn run(&self, attempt: u64) -> Value {
        let driver = self.driver(attempt);
        pods::set(&self.stage.api, &driver, PodState::Ready);
        self.reaches(attempt, "RunningHealthy");
        driver
    }

    /// Runs one attempt for each ending, and waits until the operator has cleaned up after the last.
    #[track_caller]
    pub fn run_to(&self, endings: &[PodState]) {
        for (attempt, ending) in (0..).zip(endings) {
            pods::set(&self.stage.api, &self.run(attempt), *ending);
        }
        self.reaches(endings.len() as u64 - 1, "ResourceReleased");
    }

    #[track_caller]
    pub fn remove(self) {
        self.stage.api.delete(&self.resource).ok();
        self.stage.wait_until_gone(&self.resource);
    }
}

/// The part of a spec that restarts an application at once, up to `most` times.
pub fn restarts(policy: &str, most: u64) -> Value {
    json!({"applicationTolerations": {"restartConfig": {
        "restartPolicy": policy, "maxRestartAttempts": most, "restartBackoffMillis": 100,
    }}})
}

pub fn state(status: &Value) -> &str {
    text(status, "/currentState/currentStateSummary")
}

pub fn is(status: &Value, attempt: u64, wanted: &str) -> bool {
    state(status) == wanted && status["currentAttemptSummary"]["attemptInfo"]["id"] == attempt
}
