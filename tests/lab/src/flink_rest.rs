//! Jobs on a JobManager, through its REST API.

use std::sync::OnceLock;

use serde_json::{Value, json};

use crate::api::text;
use crate::http::Http;
use crate::jvm::job_jar;
use crate::wait::eventually;

/// A client of one JobManager.
pub struct FlinkRest {
    pub(crate) http: Http,
    pub(crate) jar_id: OnceLock<String>,
    version: String,
}

impl FlinkRest {
    pub fn new(http: Http, flink_version: &str) -> Self {
        Self {
            http,
            jar_id: OnceLock::new(),
            version: flink_version.to_owned(),
        }
    }

    /// The base URL, which also serves as weir's `--jobmanager-url`.
    pub fn url(&self) -> &str {
        self.http.url()
    }

    /// The connection, for any other request.
    pub fn http(&self) -> &Http {
        &self.http
    }

    /// Submits the lab's job, waits until it is past `INITIALIZING`, and returns its id.
    #[track_caller]
    pub fn submit(&self, name: &str) -> String {
        self.submit_with(name, &json!({}))
    }

    /// The same, with the job's own configuration, such as `{"execution.runtime-mode": "BATCH"}`.
    #[track_caller]
    pub fn submit_with(&self, name: &str, configuration: &Value) -> String {
        let path = format!("/jars/{}/run", self.jar_id.get_or_init(|| self.upload()));
        let request = json!({"programArgsList": [name], "flinkConfiguration": configuration});
        let reply = self.http.send(
            "POST",
            &path,
            "application/json",
            request.to_string().as_bytes(),
        );
        let id = text(&reply.ok(), "/jobid").to_owned();
        eventually("the job has initialized", || {
            !matches!(self.state(&id).as_str(), "" | "INITIALIZING")
        });
        id
    }

    fn upload(&self) -> String {
        let head = "--lab-boundary\r\nContent-Disposition: form-data; name=\"jarfile\"; filename=\"job.jar\"\r\n\r\n";
        let jar = std::fs::read(job_jar(&self.version)).expect("read the job's jar");
        let body = [head.as_bytes(), &jar, b"\r\n--lab-boundary--\r\n"].concat();
        let reply = self.http.send(
            "POST",
            "/jars/upload",
            "multipart/form-data; boundary=lab-boundary",
            &body,
        );
        text(&reply.ok(), "/filename")
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .to_owned()
    }

    /// The entries of `/jobs/overview` (`jid`, `name`, `state`), with the jobs that have ended.
    #[track_caller]
    pub fn jobs(&self) -> Vec<Value> {
        self.http.get("/jobs/overview").ok()["jobs"]
            .as_array()
            .expect("a list of jobs")
            .clone()
    }

    /// The job's state, or an empty string if the JobManager does not know the job.
    #[track_caller]
    pub fn state(&self, id: &str) -> String {
        text(
            &self.http.get(&format!("/jobs/{id}/status")).body,
            "/status",
        )
        .to_owned()
    }

    /// Cancels the job, and waits until it has stopped.
    #[track_caller]
    pub fn cancel(&self, id: &str) {
        self.http
            .send(
                "PATCH",
                &format!("/jobs/{id}?mode=cancel"),
                "application/json",
                b"{}",
            )
            .ok();
        eventually("the job is cancelled", || self.state(id) == "CANCELED");
    }
}
