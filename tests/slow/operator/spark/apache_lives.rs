//! No false alarm: whole lives of the Apache operator's resources, with every status write judged.

use serde_json::json;
use weir_lab::SparkRelease;

use super::apache::{Application, restarts, state};
use super::pods::{self, PodState};
use super::stage::{Life, SparkStage, live_together};

const UNTRIMMED: &str =
    "-Dspark.kubernetes.operator.reconciler.trimStateTransitionHistoryEnabled=false";
const LIVES: &[Life] = &[
    ("retried", succeeds_after_each_kind_of_failure),
    ("exhausted", runs_out_of_retries),
    ("retained", fails_and_keeps_its_driver),
    ("edited", is_edited_between_attempts),
    ("unscheduled", never_gets_a_driver),
    ("late", times_out),
    ("shrinking", loses_and_regains_its_executor),
    ("namesake", is_deleted_and_created_again),
    ("cluster", cluster_is_edited_and_created_again),
];

#[test]
#[ignore = "needs WEIR_LAB_APACHE_SPARK"]
fn whole_lives_raise_no_alarm() {
    let stage = SparkStage::new(SparkRelease::apache());
    let weir = stage.weir("registration: {filters: false}");
    let operator = stage.operator(&[]);
    (0..2).for_each(|round| live_together(&stage, round, LIVES));

    // Things happen while no operator runs, and the next one keeps the history whole.
    let [failing, deleted] = ["fails-unseen", "deleted-unseen"]
        .map(|name| Application::create(&stage, name, restarts("OnFailure", 1)));
    let driver = failing.run(0);
    deleted.run(0);
    drop(operator);
    pods::set(&stage.api, &driver, PodState::Failed);
    stage.api.delete(&deleted.resource).ok();
    let _operator = stage.operator(&[UNTRIMMED]);
    pods::set(&stage.api, &failing.run(1), PodState::Succeeded);
    failing.reaches(1, "ResourceReleased");
    stage.wait_until_gone(&deleted.resource);
    (2..4).for_each(|round| live_together(&stage, round, LIVES));

    stage.assert_no_alarm(&weir);
}

fn succeeds_after_each_kind_of_failure(stage: &SparkStage, name: &str) {
    let application = Application::create(stage, name, restarts("OnFailure", 5));
    application.run_to(&[
        PodState::Failed,
        PodState::Evicted,
        PodState::Deleted,
        PodState::Succeeded,
    ]);
    application.remove();
}

fn runs_out_of_retries(stage: &SparkStage, name: &str) {
    Application::create(stage, name, restarts("OnFailure", 1)).run_to(&[PodState::Failed; 2]);
}

fn fails_and_keeps_its_driver(stage: &SparkStage, name: &str) {
    let retained = json!({"applicationTolerations": {"resourceRetainPolicy": "OnFailure"}});
    let application = Application::create(stage, name, retained);
    pods::set(&stage.api, &application.run(0), PodState::Failed);
    application.reaches(0, "TerminatedWithoutReleaseResources");
    application.remove();
}

fn is_edited_between_attempts(stage: &SparkStage, name: &str) {
    let application = Application::create(stage, name, restarts("Always", 5));
    let first = application.run(0);
    let image = json!({"sparkConf": {"spark.kubernetes.container.image": "spark:2"}});
    stage.edit(&application.resource, image);
    pods::set(&stage.api, &first, PodState::Succeeded);
    let second = application.run(1);
    assert_eq!(second["spec"]["containers"][0]["image"], "spark:2");
    stage.edit(&application.resource, restarts("Never", 5));
    pods::set(&stage.api, &second, PodState::Succeeded);
    application.reaches(1, "ResourceReleased");
}

fn never_gets_a_driver(stage: &SparkStage, name: &str) {
    let mut spec = restarts("OnInfrastructureFailure", 1);
    spec["sparkConf"] =
        json!({"spark.kubernetes.authenticate.driver.serviceAccountName": "missing"});
    Application::create(stage, name, spec).reaches(1, "ResourceReleased");
}

fn times_out(stage: &SparkStage, name: &str) {
    let mut spec = restarts("OnInfrastructureFailure", 1);
    spec["applicationTolerations"]["applicationTimeoutConfig"] =
        json!({"driverStartTimeoutMillis": 1});
    Application::create(stage, name, spec).reaches(1, "ResourceReleased");
}

fn loses_and_regains_its_executor(stage: &SparkStage, name: &str) {
    let one = json!({"initExecutors": 1, "minExecutors": 1, "maxExecutors": 1});
    let spec = json!({"applicationTolerations": {"instanceConfig": one}});
    let application = Application::create(stage, name, spec);
    let driver = application.driver(0);
    pods::set(&stage.api, &driver, PodState::Ready);
    application.reaches(0, "DriverReady");
    let executor = pods::add_executor(&stage.api, &driver, 1);
    for _ in 0..4 {
        pods::set(&stage.api, &executor, PodState::Ready);
        application.reaches(0, "RunningHealthy");
        pods::set(&stage.api, &executor, PodState::Started);
        application.reaches(0, "RunningWithBelowThresholdExecutors");
    }
    application.remove();
}

fn is_deleted_and_created_again(stage: &SparkStage, name: &str) {
    let first = Application::create(stage, name, restarts("OnFailure", 1));
    pods::set(&stage.api, &first.run(0), PodState::Failed);
    first.run(1);
    first.remove();
    Application::create(stage, name, json!({})).run_to(&[PodState::Succeeded]);
}

fn cluster_is_edited_and_created_again(stage: &SparkStage, name: &str) {
    let workers = |count: u8| json!({"instanceConfig": {"initWorkers": count, "minWorkers": count, "maxWorkers": count}});
    for _ in 0..2 {
        let spec = json!({
            "runtimeVersions": {"sparkVersion": "4.0.0"},
            "sparkConf": {"spark.kubernetes.container.image": "spark:1"},
            "clusterTolerations": workers(1),
        });
        let cluster = stage.create("SparkCluster", name, spec);
        stage.wait(&cluster, "is healthy", |status| {
            state(status) == "RunningHealthy"
        });
        stage.edit(&cluster, json!({"clusterTolerations": workers(2)}));
        // Its namesake needs the names of its Services.
        let foreground = stage.api.query("propagationPolicy=Foreground");
        foreground.delete(&cluster).ok();
        stage.wait_until_gone(&cluster);
    }
}
