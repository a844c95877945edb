//! Ends jobs. Only `weir drain` does that, as its caller; the server never does.

use std::time::Duration;

use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::{JobManagers, Target, Unknown, within};
use crate::policy::core::{RestorePoint, free_text::class_and_reading};
use crate::policy::flink::Job;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, PartialEq, Eq)]
pub enum Savepoint {
    InProgress,
    Written(String),
    /// With the class of the exception behind it. Its message can hold credentials.
    Failed(String),
}

impl JobManagers {
    /// Returns before the job has stopped. A job that has ended already is no error.
    pub async fn cancel(&self, target: &Target, job: &Job) -> Result<(), Unknown> {
        let path = format!("/jobs/{}?mode=cancel", job.id);
        let request = self.send(target, Method::PATCH, &path, String::new());
        match within(REQUEST_TIMEOUT, request).await?.status {
            StatusCode::CONFLICT | StatusCode::NOT_FOUND => Ok(()),
            status if status.is_success() => Ok(()),
            status => Err(Unknown::Status(status)),
        }
    }

    /// Starts a stop with a savepoint. Its outcome can then be asked for under `trigger`.
    pub async fn stop(
        &self,
        target: &Target,
        job: &Job,
        directory: Option<&str>,
        trigger: &str,
    ) -> Result<(), Unknown> {
        let path = format!("/jobs/{}/stop", job.id);
        let body = json!({"drain": false, "targetDirectory": directory, "triggerId": trigger});
        let request = self.send(target, Method::POST, &path, body.to_string());
        within(REQUEST_TIMEOUT, request)
            .await?
            .json::<Value>()
            .map(drop)
    }

    /// `None` if the JobManager knows of no such request.
    pub async fn savepoint(
        &self,
        target: &Target,
        job: &Job,
        trigger: &str,
    ) -> Result<Option<Savepoint>, Unknown> {
        let path = format!("/jobs/{}/savepoints/{trigger}", job.id);
        let reply = within(REQUEST_TIMEOUT, self.find(target, &path)).await?;
        Ok(reply.as_ref().map(Savepoint::read))
    }
}

impl Savepoint {
    fn read(reply: &Value) -> Self {
        if reply["status"]["id"] != "COMPLETED" {
            return Self::InProgress;
        }
        let operation = &reply["operation"];
        if let Some(location) = operation["location"].as_str() {
            return Self::Written(RestorePoint::at(location).path);
        }
        let trace = operation["failure-cause"]["stack-trace"].as_str();
        Self::Failed(class_and_reading(trace.unwrap_or_default()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_savepoint_gives_the_class_of_its_cause_and_no_message() {
        let trace = "a.CompletionException: x\n\tat a.B\nCaused by: java.io.IOException: s3://key:secret@b\n\tat c.D";
        let operation = json!({"failure-cause": {"stack-trace": trace}});
        let reply = json!({"status": {"id": "COMPLETED"}, "operation": operation});
        assert_eq!(
            Savepoint::read(&reply),
            Savepoint::Failed("java.io.IOException".into())
        );
    }
}
