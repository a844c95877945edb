//! Asks a running JobManager which scheduler it uses.

use std::time::Duration;

use http::StatusCode;
use serde_json::Value;

use super::{JobManagers, Target, Unknown, job_path, route::Reply};
use crate::policy::flink::{
    model::{checkpoints::JobDetails, job::is_terminal},
    scheduler::{ADAPTIVE, KEY},
};

const ADAPTIVE_BATCH: &str = "AdaptiveBatch";
const DEFAULT: &str = "Default";
const JVM_PROPERTY: &str = "-Dflink.tests.enable-adaptive-scheduler";

impl JobManagers {
    /// `Adaptive`, `AdaptiveBatch` or `Default`. For a session cluster, what a streaming job gets there.
    pub async fn scheduler(
        &self,
        target: &Target,
        session_cluster: bool,
        timeout: Duration,
    ) -> Result<&'static str, Unknown> {
        let question = async {
            let jobs = self.overview(target).await?;
            let running = jobs.iter().find(|listed| !is_terminal(&listed.state));
            match running
                .and_then(|listed| listed.scheduler_type.as_deref())
                .map(named)
            {
                // A batch job gets its own scheduler, whatever the cluster's is.
                Some(Ok(ADAPTIVE_BATCH)) if session_cluster => {}
                Some(answer) => return answer,
                None => {}
            }
            let configured = self.configured_scheduler(target).await?;
            if session_cluster {
                return Ok(configured.unwrap_or(DEFAULT));
            }
            let job = job_path(&running.ok_or(Unknown::NoJob)?.jid)?;
            let details = self.find::<JobDetails>(target, &job).await?;
            match (configured, details.and_then(|job| job.is_batch())) {
                (_, Some(true)) => Ok(ADAPTIVE_BATCH),
                // Any scheduler but the adaptive one logs an error when it is asked, so this comes last.
                (None, _) | (Some(ADAPTIVE), None) => {
                    match self
                        .get(target, &format!("{job}/resource-requirements"))
                        .await?
                    {
                        // Before Flink 1.18 a job cannot be asked.
                        reply if reply.status == StatusCode::NOT_FOUND => {
                            Ok(configured.unwrap_or(DEFAULT))
                        }
                        reply => from_requirements(&reply),
                    }
                }
                (Some(name), _) => Ok(name),
            }
        };
        self.probe("scheduler", target, timeout, question).await
    }

    /// `None` if no key chooses one, and the JobManager does not show its JVM's options.
    async fn configured_scheduler(&self, target: &Target) -> Result<Option<&'static str>, Unknown> {
        let settings: Vec<Value> = self.get(target, "/jobmanager/config").await?.json()?;
        let value = |key: &str| {
            Some(
                settings.iter().find(|it| it["key"] == key)?["value"]
                    .as_str()?
                    .trim(),
            )
        };
        if value("scheduler-mode").is_some_and(|mode| mode.eq_ignore_ascii_case("reactive")) {
            return Ok(Some(ADAPTIVE));
        }
        if let Some(name) = value(KEY) {
            return named(name).map(Some);
        }
        let environment: Option<Value> = self.find(target, "/jobmanager/environment").await?;
        // Flink looks only at whether the property exists, not at its value.
        let selects = |option: &Value| {
            option
                .as_str()
                .is_some_and(|it| it.split('=').next() == Some(JVM_PROPERTY))
        };
        Ok(environment.and_then(|it| {
            Some(if it["jvm"]["options"].as_array()?.iter().any(selects) {
                ADAPTIVE
            } else {
                DEFAULT
            })
        }))
    }
}

fn named(name: &str) -> Result<&'static str, Unknown> {
    match name.to_ascii_lowercase().as_str() {
        "adaptive" => Ok(ADAPTIVE),
        "adaptivebatch" | "speculative" => Ok(ADAPTIVE_BATCH),
        "default" | "ng" => Ok(DEFAULT),
        _ => Err(Unknown::Nonsense("a scheduler that weir does not know")),
    }
}

/// Only the adaptive scheduler has resource requirements. The others refuse, and give their name.
fn from_requirements(reply: &Reply) -> Result<&'static str, Unknown> {
    if reply.status != StatusCode::INTERNAL_SERVER_ERROR {
        return reply.json::<serde_json::Map<_, _>>().map(|_| ADAPTIVE);
    }
    let body = String::from_utf8_lossy(&reply.body);
    let refusal = body.split_once("UnsupportedOperationException");
    let (_, refusal) = refusal.ok_or(Unknown::Status(reply.status))?;
    let (before, _) = refusal.split_once("Scheduler").unwrap_or_default();
    named(before.rsplit([' ', '.']).next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, body: &str) -> Result<&'static str, Unknown> {
        from_requirements(&Reply {
            status: StatusCode::from_u16(status).unwrap(),
            body: body.to_owned().into(),
        })
    }

    #[test]
    fn a_refusal_names_the_scheduler() {
        let refusal = |name| {
            format!(
                r#"{{"errors":["java.lang.UnsupportedOperationException: The {name} cannot\n at DefaultScheduler"]}}"#
            )
        };
        assert_eq!(answer(500, &refusal("DefaultScheduler")), Ok(DEFAULT));
        assert_eq!(
            answer(500, &refusal("AdaptiveBatchScheduler")),
            Ok(ADAPTIVE_BATCH)
        );
    }

    #[test]
    fn a_job_that_has_just_ended_tells_nothing() {
        let unknown = answer(500, r#"{"errors":["FlinkJobNotFoundException"]}"#).unwrap_err();
        assert_eq!(unknown, Unknown::Status(StatusCode::INTERNAL_SERVER_ERROR));
    }

    #[test]
    fn a_web_page_is_no_evidence_of_the_adaptive_scheduler() {
        assert_eq!(answer(200, "{}"), Ok(ADAPTIVE));
        assert!(matches!(answer(200, "<html>"), Err(Unknown::Nonsense(_))));
    }
}
