//! Asks a JobManager about one job's state.

use std::time::Duration;

use serde::Deserialize;
use serde_json::Value;

use super::{JobManagers, Target, Unknown, job_path, within};
use crate::policy::flink::{
    Checkpoints, findings::vitals::Failure, model::checkpoints::JobDetails,
};

impl JobManagers {
    /// `None` if it does not know the job. The answer can be three seconds old, since Flink caches it.
    pub async fn checkpoints(
        &self,
        target: &Target,
        job_id: &str,
        timeout: Duration,
    ) -> Result<Option<Checkpoints>, Unknown> {
        let question = async {
            let job = job_path(job_id)?;
            let [statistics, config] =
                ["", "/config"].map(|part| format!("{job}/checkpoints{part}"));
            let (job, statistics, config) = tokio::try_join!(
                self.find::<JobDetails>(target, &job),
                self.find(target, &statistics),
                self.find(target, &config),
            )?;
            let id = job_id.to_ascii_lowercase();
            Ok(job.map(|job| Checkpoints {
                job: JobDetails { id, ..job },
                // Half an answer must not pass for a job with no checkpoint.
                config: config.filter(|_| statistics.is_some()),
                statistics: statistics.unwrap_or_default(),
            }))
        };
        self.probe("checkpoints", target, timeout, question).await
    }

    /// The latest few, newest first. Each comes with the stack trace of every task that it hit.
    pub async fn failures(
        &self,
        target: &Target,
        job_id: &str,
        timeout: Duration,
    ) -> Result<Vec<Failure>, Unknown> {
        let path = format!("{}/exceptions?maxExceptions=10", job_path(job_id)?);
        let reply: Value = within(timeout, self.find(target, &path))
            .await?
            .ok_or(Unknown::NoSuchJob)?;
        Vec::deserialize(&reply["exceptionHistory"]["entries"])
            .map_err(|_| Unknown::Nonsense("no history of exceptions"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use weir_lab::{FLINK_1, FLINK_2, Flink, eventually_some, scratch_dir};

    use super::*;
    use crate::jobmanager::{Route, Settings};
    use crate::policy::core::SnapshotKind;

    fn ask(flink: &Flink, id: &str) -> Option<Checkpoints> {
        let route = Route::Url(flink.url().parse().unwrap());
        let client = JobManagers::new(&Default::default(), &Settings::default(), route).unwrap();
        let target = Target {
            namespace: "a".into(),
            name: "b".into(),
            tls: false,
        };
        let runtime = tokio::runtime::Runtime::new().unwrap();
        // Flink now and then answers 500, which weir takes for no answer.
        eventually_some("the JobManager answers", || {
            runtime
                .block_on(client.checkpoints(&target, id, Duration::from_secs(60)))
                .ok()
        })
    }

    fn assert_understood(version: &str) {
        let flink = Flink::builder().version(version).task_manager();
        let flink = flink.config("web.refresh-interval", "100").start();
        let folder = scratch_dir("checkpoints");
        let when = |id: &str, holds: fn(&Checkpoints) -> bool| {
            eventually_some("the JobManager shows it", || ask(&flink, id).filter(holds))
        };
        let has_state = |id: &str| when(id, |it| it.job.state == "RUNNING").has_state();

        assert_eq!(ask(&flink, &"a".repeat(32)), None);
        assert_eq!(has_state(&flink.submit("plain")), Some(false));
        let batch = flink.submit_with("batch", &json!({"execution.runtime-mode": "BATCH"}));
        assert_eq!(has_state(&batch), Some(false));
        flink.cancel(&batch);

        let mut keys = json!({"execution.checkpointing.interval": "1 s"});
        let in_memory = flink.submit_with("in memory", &keys);
        let answer = when(&in_memory, |it| it.statistics.counts.completed > 0);
        assert_eq!(
            (answer.has_state(), answer.restore_point()),
            (Some(true), None)
        );
        flink.cancel(&in_memory);

        keys["execution.checkpointing.dir"] = format!("file:{}", folder.path().display()).into();
        let discarded = flink.submit_with("discarded", &keys);
        assert!(
            !when(&discarded, |it| it.restore_point().is_some())
                .restore_point()
                .unwrap()
                .exact
        );
        flink.cancel(&discarded);
        when(&discarded, |it| {
            it.job.state == "CANCELED" && it.restore_point().is_none()
        });

        keys["execution.checkpointing.externalized-checkpoint-retention"] =
            "RETAIN_ON_CANCELLATION".into();
        let kept = flink.submit_with("kept", &keys);
        when(&kept, |it| it.restore_point().is_some());
        flink.cancel(&kept);
        let answer = when(&kept, |it| it.job.state == "CANCELED");
        let (point, config) = (answer.restore_point().unwrap(), answer.config.unwrap());
        assert!(point.exact && point.job_id == Some(kept), "{point:?}");
        assert!((answer.job.start_time..answer.job.now).contains(&point.time.unwrap()));
        assert_eq!(answer.job.vertices[0].max_parallelism, 128);
        assert_eq!(config.interval, Some(Duration::from_secs(1)));
        assert_eq!(config.timeout, Some(Duration::from_secs(600)));
        assert!(config.retention.enabled && !config.retention.delete_on_cancellation);
        assert_eq!(config.state_backend.unwrap(), "HashMapStateBackend");

        let restored = flink.submit_with(
            "restored",
            &json!({"execution.state-recovery.path": point.path}),
        );
        assert_eq!(has_state(&restored), Some(true));
        let source = ask(&flink, &restored).unwrap().restore_point().unwrap();
        assert_eq!(
            (source.path, source.kind),
            (point.path, SnapshotKind::Checkpoint)
        );

        let hopeless = json!({"execution.checkpointing.interval": "200 ms", "execution.checkpointing.timeout": "10 ms",
            "execution.checkpointing.tolerable-failed-checkpoints": "100000"});
        when(&flink.submit_with("failing", &hopeless), |it| {
            it.statistics.latest.failed.is_some()
        });
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_real_flink_1_is_understood() {
        assert_understood(FLINK_1);
    }

    #[test]
    #[ignore = "needs Flink"]
    fn a_real_flink_2_is_understood() {
        assert_understood(FLINK_2);
    }
}
