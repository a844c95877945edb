//! No false alarm: whole lives of Kubeflow's resources, with the real `spark-submit`, and every
//! status write judged.

use serde_json::{Value, json};
use weir_lab::{SparkRelease, text};

use super::pods::{self, PodState};
use super::stage::{Life, SparkStage, live_together};

/// Each gives three status writes. A submission costs seconds of CPU, and an executor next to none.
const EXECUTORS: usize = 24;
const LIVES: &[Life] = &[
    ("completed", completes_and_is_edited),
    ("retried", runs_out_of_retries),
    ("suspended", is_suspended_resumed_and_edited),
    ("unsubmitted", cannot_be_submitted_until_it_is_edited),
    ("namesake", is_deleted_and_created_again),
    ("scheduled", runs_on_a_schedule),
];

#[test]
#[ignore = "needs WEIR_LAB_KUBEFLOW_SPARK and SPARK_HOME"]
fn whole_lives_raise_no_alarm() {
    let stage = SparkStage::new(SparkRelease::kubeflow());
    let weir = stage.weir("registration: {filters: false}");
    let operator = stage.operator(&[]);
    let mut survivor = Application::create(&stage, "survivor", retries(1));
    live_together(&stage, 0, LIVES);

    // Its driver fails while no operator runs.
    let driver = survivor.run();
    drop(operator);
    pods::set(&stage.api, &driver, PodState::Failed);
    let _operator = stage.operator(&[]);
    survivor.complete();

    stage.assert_no_alarm(&weir);
}

fn completes_and_is_edited(stage: &SparkStage, name: &str) {
    let mut application = Application::create(stage, name, json!({}));
    application.complete();
    application.edit(json!({"image": "spark:2"}));
    application.complete();
}

fn runs_out_of_retries(stage: &SparkStage, name: &str) {
    let mut application = Application::create(stage, name, retries(1));
    let driver = application.run();
    pods::set(&stage.api, &driver, PodState::Unknown);
    application.reaches("UNKNOWN");
    pods::set(&stage.api, &driver, PodState::Ready);
    application.reaches("RUNNING");
    pods::set(&stage.api, &driver, PodState::Evicted);
    pods::set(&stage.api, &application.run(), PodState::Deleted);
    assert_eq!(application.reaches("FAILED")["executionAttempts"], 2);
}

fn is_suspended_resumed_and_edited(stage: &SparkStage, name: &str) {
    let mut application = Application::create(stage, name, json!({"suspend": true}));
    application.reaches("SUSPENDED");
    application.edit(json!({"suspend": false}));
    application.run();
    application.edit(json!({"suspend": true}));
    application.reaches("SUSPENDED");
    application.edit(json!({"suspend": false, "image": "spark:2"}));
    application.run();
    application.edit(json!({"image": "spark:3"}));
    let driver = application.run();
    assert_eq!(driver["spec"]["containers"][0]["image"], "spark:3");
}

fn cannot_be_submitted_until_it_is_edited(stage: &SparkStage, name: &str) {
    let mut spec = retries(1);
    spec["driver"] = json!({"serviceAccount": "missing"});
    let mut application = Application::create(stage, name, spec);
    application.reaches("SUBMISSION_FAILED");
    assert_eq!(application.reaches("FAILED")["submissionAttempts"], 2);
    application.edit(json!({"driver": {"serviceAccount": "default"}}));
    application.complete();
}

fn is_deleted_and_created_again(stage: &SparkStage, name: &str) {
    let mut always = retries(1);
    always["restartPolicy"]["type"] = "Always".into();
    let mut first = Application::create(stage, name, always);
    pods::set(&stage.api, &first.run(), PodState::Succeeded);
    let driver = first.run();
    stage.api.delete(&first.resource).ok();
    stage.wait_until_gone(&driver);

    let mut second = Application::create(stage, name, json!({}));
    pods::set(&stage.api, &second.run(), PodState::Failed);
    second.reaches("FAILED");
}

fn runs_on_a_schedule(stage: &SparkStage, name: &str) {
    let schedule =
        json!({"schedule": "@every 2s", "concurrencyPolicy": "Forbid", "template": spec()});
    let scheduled = stage.create("ScheduledSparkApplication", name, schedule);
    let next_run = |last: &str| {
        let is_next = |status: &Value| text(status, "/lastRunName") != last;
        let status = stage.wait(&scheduled, "has started a run", is_next);
        let name = text(&status, "/lastRunName");
        Application::of(stage, stage.resource("SparkApplication", name))
    };
    let mut first = next_run("");
    pods::set(&stage.api, &first.run(), PodState::Succeeded);
    let mut second = next_run(text(&first.resource, "/metadata/name"));
    stage.edit(&scheduled, json!({"suspend": true}));
    pods::set(&stage.api, &second.run(), PodState::Failed);
    second.reaches("FAILED");
}

fn spec() -> Value {
    json!({
        "type": "Scala",
        "mode": "cluster",
        "sparkVersion": "4.0.0",
        "image": "spark:1",
        "mainClass": "org.apache.spark.examples.SparkPi",
        "mainApplicationFile": "local:///opt/spark/examples/jars/spark-examples.jar",
        "driver": {},
        "executor": {},
    })
}

fn retries(most: u8) -> Value {
    json!({"restartPolicy": {
        "type": "OnFailure",
        "onFailureRetries": most, "onFailureRetryInterval": 1,
        "onSubmissionFailureRetries": most, "onSubmissionFailureRetryInterval": 1,
    }})
}

struct Application<'a> {
    stage: &'a SparkStage,
    resource: Value,
    /// The `submissionID` whose driver was last started.
    submission: Value,
}

impl<'a> Application<'a> {
    fn of(stage: &'a SparkStage, resource: Value) -> Self {
        Self {
            stage,
            resource,
            submission: Value::Null,
        }
    }

    /// `more` is merged into the spec.
    fn create(stage: &'a SparkStage, name: &str, more: Value) -> Self {
        let mut spec = spec();
        json_patch::merge(&mut spec, &more);
        Self::of(stage, stage.create("SparkApplication", name, spec))
    }

    fn edit(&self, spec: Value) {
        self.stage.edit(&self.resource, spec);
    }

    #[track_caller]
    fn reaches(&self, wanted: &str) -> Value {
        let what = format!("is {wanted}");
        self.stage
            .wait(&self.resource, &what, |status| state(status) == wanted)
    }

    /// Waits for the next submission, starts its driver, and returns that once the application runs.
    #[track_caller]
    fn run(&mut self) -> Value {
        let mut status = self.stage.wait(&self.resource, "is submitted", |status| {
            state(status) == "SUBMITTED" && status["submissionID"] != self.submission
        });
        self.submission = status["submissionID"].take();
        let driver = self.stage.pod(text(&status, "/driverInfo/podName"));
        pods::set(&self.stage.api, &driver, PodState::Ready);
        self.reaches("RUNNING");
        driver
    }

    /// Runs the next submission to its end, with executors that come and go.
    #[track_caller]
    fn complete(&mut self) {
        let (driver, api) = (self.run(), &self.stage.api);
        for id in 1..=EXECUTORS {
            let executor = pods::add_executor(api, &driver, id);
            let is_seen = |wanted: &str| {
                let name = text(&executor, "/metadata/name");
                self.stage
                    .wait(&self.resource, &format!("has {name} {wanted}"), |status| {
                        status["executorState"][name] == wanted
                    });
            };
            is_seen("PENDING");
            pods::set(api, &executor, PodState::Ready);
            is_seen("RUNNING");
            pods::set(api, &executor, PodState::Succeeded);
            is_seen("COMPLETED");
            pods::set(api, &executor, PodState::Deleted);
        }
        pods::set(api, &driver, PodState::Succeeded);
        self.reaches("COMPLETED");
    }
}

fn state(status: &Value) -> &str {
    text(status, "/applicationState/state")
}
