//! Has the operator suspend jobs, and deletes session jobs. Their finalizers are left to the operator.
//!
//! A savepoint that leaves the job running would let it write output that a restore then repeats. And a stop behind the
//! operator's back would leave the resource without the path.

use anyhow::{Context, bail};
use http::header::WARNING;
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions};
use kube::core::{Request, Resource as _};
use serde_json::{Value, json};

use super::plan::{Fate, Plan, Step, has_died};
use super::resource::{Phase, Resource};
use super::survey::Drain;
use super::view::advise;
use crate::cluster::{objects, request};
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::core::text::{counted, first_few};
use crate::render::{Progress, say};

impl Drain {
    /// The resource once it is suspended. `None`, after saying why, if it is not, or lacks its savepoint.
    pub(super) async fn suspend(
        &self,
        step: &Step<Resource>,
        progress: &mut Progress,
    ) -> anyhow::Result<Option<Resource>> {
        let (label, name, saves) = (
            &step.subject.label,
            &step.subject.name,
            step.fate == Fate::Save,
        );
        let fail = |why: &str| {
            say(&format!(
                "No {} of {label}: {why}",
                if saves { "savepoint" } else { "suspension" }
            ));
            Ok(None)
        };
        let before = self.resource(name).await?;
        let Some(before) = before.filter(|now| now.is_unchanged_since(&step.subject)) else {
            return fail("it has changed since the plan was made");
        };
        let mut spec = json!({"job": {"state": "suspended"}});
        if saves {
            spec["job"]["upgradeMode"] = "savepoint".into();
            spec["flinkConfiguration"] = step.keys.iter().cloned().collect();
        } else if step.fate == Fate::Discard {
            spec["job"]["upgradeMode"] = "stateless".into();
        }
        let patch = Patch::Merge(json!({"metadata": {"uid": before.uid}, "spec": spec}));
        let patched = match self
            .send(
                self.requests()
                    .patch(name, &PatchParams::default(), &patch)?,
                true,
            )
            .await
        {
            Ok(json) => json.and_then(|json| objects::read(&json, |job, _| Resource::read(job))),
            Err(error) => return fail(&format!("{error:#}").replace('\n', " ")),
        };
        let is_new_request = patched.is_some_and(|job| job.generation != before.generation);
        say(&format!(
            "Suspending {label} with {} savepoint",
            if saves { "a" } else { "no" }
        ));
        loop {
            let what = match self.resource(name).await {
                Ok(None) => return fail("someone else has deleted it"),
                Ok(Some(now)) if matches!(now.phase(), Phase::Suspended(_)) && !saves => {
                    return Ok(Some(now));
                }
                Ok(Some(now))
                    if matches!(now.phase(), Phase::Suspended(_))
                        || (saves && has_died(&now.job_state)) =>
                {
                    let jobs = self
                        .jobs()
                        .await
                        .into_iter()
                        .flatten()
                        .map(|job| (job, None));
                    let path = now.final_savepoint(&Vec::from_iter(jobs));
                    let Some(path) = path.filter(|_| now.recorded() != step.subject.recorded())
                    else {
                        return fail("its job has stopped, but its status names no new savepoint");
                    };
                    say(&format!("Savepoint of {label}: {path}"));
                    return Ok(Some(now));
                }
                Ok(Some(now)) if !now.wants_suspension() => {
                    return fail("something has set its job.state back, perhaps a GitOps tool");
                }
                // The text of an error can hold credentials, so it is not shown.
                Ok(Some(now))
                    if now.error.is_some() && !(is_new_request && now.error == before.error) =>
                {
                    let outcome = fail(
                        "the operator reports an error, and may try again. If it lacks a directory, give --savepoint-dir.",
                    );
                    let kubectl = |arguments: String| self.options.kubectl(&arguments);
                    advise(&Fix::run(
                        "To read it",
                        kubectl(format!("get {label} -o jsonpath={{.status.error}}")),
                    ));
                    let undo = kubectl(format!("patch {label} --type merge"))
                        .then("-p")
                        .arg(undoing(step));
                    advise(&Fix::run("To withdraw the request", undo));
                    return outcome;
                }
                Ok(Some(now)) if now.error.is_some() => {
                    format!("the operator to suspend {label}, whose status.error is as it was")
                }
                Ok(Some(_)) => format!("the operator to suspend {label}"),
                Err(error) => format!("the API server ({error:#})"),
            };
            progress.wait_for(what).await;
        }
    }

    /// Says so, if it would. A job that is yet to be saved is judged differently once it is.
    pub(super) async fn a_delete_would_be_refused(&self, plan: &Plan) -> bool {
        for step in plan
            .own_resources()
            .filter(|step| plan.clears_cluster && step.fate != Fate::Save)
        {
            if let Err(error) = self.delete_one(&step.subject, true).await {
                format!("{error:#}").lines().for_each(say);
                return true;
            }
        }
        false
    }

    pub(super) async fn delete(
        &self,
        planned: &[Resource],
        progress: &mut Progress,
    ) -> anyhow::Result<()> {
        if planned.is_empty() {
            return Ok(());
        }
        // One that was edited or made anew in the meantime belongs to the next plan.
        for job in self.session_jobs().await? {
            if !job.is_terminating()
                && planned
                    .iter()
                    .any(|planned| job.is_unchanged_since(planned))
            {
                self.delete_one(&job, false).await?;
                say(&format!("Deleted {}", job.label));
            }
        }
        loop {
            let what = match self.session_jobs().await {
                Ok(jobs) => {
                    let leaving = jobs.iter().filter(|job| job.is_terminating());
                    let names = Vec::from_iter(leaving.map(|job| &job.name));
                    if names.is_empty() {
                        return Ok(());
                    }
                    let count = counted(names.len(), "FlinkSessionJob");
                    format!("the operator to release {count} ({})", first_few(&names))
                }
                Err(error) => format!("the API server ({error:#})"),
            };
            progress.wait_for(what).await;
        }
    }

    async fn delete_one(&self, job: &Resource, dry_run: bool) -> anyhow::Result<()> {
        let params = DeleteParams {
            dry_run,
            ..DeleteParams::default()
        }
        .preconditions(Preconditions {
            uid: Some(job.uid.clone()),
            resource_version: None,
        });
        let reply = self
            .send(self.requests().delete(&job.name, &params)?, !dry_run)
            .await;
        reply
            .map(drop)
            .with_context(|| format!("cannot delete {}", job.label))
    }

    fn requests(&self) -> Request {
        Request::new(DynamicObject::url_path(
            &self.job_kind,
            Some(&self.options.namespace),
        ))
    }

    /// The reply, or `None` if the object is gone. kube's own calls drop warnings, and fail on a deeply nested object.
    async fn send(
        &self,
        write: http::Request<Vec<u8>>,
        shows_warnings: bool,
    ) -> anyhow::Result<Option<String>> {
        let (head, body) = request(self.client.send(write.map(Into::into)))
            .await?
            .into_parts();
        for header in head
            .headers
            .get_all(WARNING)
            .iter()
            .filter(|_| shows_warnings)
        {
            // It reads `299 - "TEXT"`, and escapes as JSON does.
            let header = String::from_utf8_lossy(header.as_bytes());
            let quoted = header.splitn(3, ' ').last().unwrap_or_default();
            say(&format!(
                "Warning: {}",
                serde_json::from_str(quoted).unwrap_or(quoted.to_owned())
            ));
        }
        let body = String::from_utf8(request(body.collect_bytes()).await?.into())?;
        match head.status.as_u16() {
            200..300 => Ok(Some(body)),
            404 => Ok(None),
            code => {
                let status: Value = serde_json::from_str(&body).unwrap_or_default();
                bail!(
                    "the API server answered {code}: {}",
                    status["message"].as_str().unwrap_or_default()
                )
            }
        }
    }
}

/// The keys go back too, since one that stayed would restart the job.
fn undoing(step: &Step<Resource>) -> Value {
    let spec = &step.subject.spec;
    let keys = step.keys.iter().map(|(key, _)| {
        (
            *key,
            spec.flink_configuration
                .get(key)
                .map(|value| RestorePoint::at(value).path),
        )
    });
    let mode = spec.job.as_ref().map(|job| job.upgrade_mode.to_string());
    json!({"spec": {"job": {"state": "running", "upgradeMode": mode}, "flinkConfiguration": keys.collect::<Value>()}})
}
