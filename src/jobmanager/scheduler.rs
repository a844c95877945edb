//! Asks a running JobManager which scheduler it uses.

use std::time::Duration;

use http::StatusCode;
use serde::Deserialize;

use super::route::Reply;
use super::{JobManagers, Listed, Target, Unknown};
use crate::policy::flink::scheduler::{ADAPTIVE, KEY};

const ADAPTIVE_BATCH: &str = "AdaptiveBatch";
const DEFAULT: &str = "Default";
const JVM_PROPERTY: &str = "-Dflink.tests.enable-adaptive-scheduler";

#[derive(Deserialize)]
struct Setting {
    key: String,
    value: String,
}

#[derive(Default, Deserialize)]
struct Environment {
    jvm: Jvm,
}

#[derive(Default, Deserialize)]
struct Jvm {
    options: Vec<String>,
}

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
            let running = jobs.iter().find(|listed| !listed.job.is_terminal());
            let of_job = match running {
                Some(listed) => self.scheduler_of(target, listed).await,
                None => Err(Unknown::NoJob),
            };
            match of_job {
                // A batch job gets its own scheduler, whatever the cluster's is.
                Ok(ADAPTIVE_BATCH) | Err(Unknown::NoJob | Unknown::Status(_))
                    if session_cluster =>
                {
                    self.configured_scheduler(target).await
                }
                // Before Flink 1.18 a job cannot be asked.
                Err(Unknown::Status(StatusCode::NOT_FOUND)) => {
                    self.configured_scheduler(target).await
                }
                answer => answer,
            }
        };
        self.probe("scheduler", target, timeout, question).await
    }

    async fn scheduler_of(&self, target: &Target, job: &Listed) -> Result<&'static str, Unknown> {
        if let Some(name) = &job.scheduler {
            return named(name);
        }
        let path = format!("/jobs/{}/resource-requirements", job.job.id);
        from_requirements(&self.get(target, &path).await?)
    }

    async fn configured_scheduler(&self, target: &Target) -> Result<&'static str, Unknown> {
        let settings: Vec<Setting> = self.get(target, "/jobmanager/config").await?.json()?;
        let value = |key| {
            settings
                .iter()
                .find(|s| s.key == key)
                .map(|s| s.value.trim())
        };
        if value("scheduler-mode").is_some_and(|mode| mode.eq_ignore_ascii_case("reactive")) {
            return Ok(ADAPTIVE);
        }
        if let Some(name) = value(KEY) {
            return named(name);
        }
        let reply = self.get(target, "/jobmanager/environment").await?;
        let environment = match reply.status {
            StatusCode::NOT_FOUND => Environment::default(),
            _ => reply.json()?,
        };
        // Flink looks only at whether the property exists, not at its value.
        let mut options = environment.jvm.options.iter();
        let has_property = options.any(|option| option.split('=').next() == Some(JVM_PROPERTY));
        Ok(if has_property { ADAPTIVE } else { DEFAULT })
    }
}

fn named(name: &str) -> Result<&'static str, Unknown> {
    match name.to_ascii_lowercase().as_str() {
        "adaptive" => Ok(ADAPTIVE),
        "adaptivebatch" => Ok(ADAPTIVE_BATCH),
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
    let sentence = refusal.split("\\n").next().unwrap_or_default();
    if sentence.contains("AdaptiveBatchScheduler") || sentence.contains("SpeculativeScheduler") {
        Ok(ADAPTIVE_BATCH)
    } else if sentence.contains("DefaultScheduler") {
        Ok(DEFAULT)
    } else {
        Err(Unknown::Nonsense("a scheduler that weir does not know"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, body: &str) -> Result<&'static str, Unknown> {
        from_requirements(&Reply {
            status: StatusCode::from_u16(status).unwrap(),
            body: body.into(),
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
