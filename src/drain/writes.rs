//! Has the operator suspend jobs, and deletes session jobs. Their finalizers are left to the operator.
//!
//! A savepoint that leaves the job running would let it write output that a restore then repeats. And a stop behind the
//! operator's back would leave the resource without the path.

use anyhow::{Context, bail};
use kube::api::{DeleteParams, DynamicObject, Patch, PatchParams, Preconditions};
use kube::core::{Request, Resource as _, Status};
use serde_json::{Value, json};

use super::plan::{Fate, Step, has_died};
use super::resource::{Phase, Resource};
use super::survey::Drain;
use super::view::advise;
use crate::cluster::{explain, objects, request};
use crate::policy::core::annotations::ACCEPT_STATE_LOSS;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::core::text::{counted, first_few};
use crate::policy::flink::Spec;
use crate::policy::flink::state::approval::token_for_edit;
use crate::render::{Progress, say};

impl Drain {
    /// The resource once it is suspended. `None`, after saying why, if it is not, or lacks its savepoint.
    pub(super) async fn suspend(
        &self,
        step: &Step<Resource>,
        progress: &mut Progress,
    ) -> anyhow::Result<Option<Resource>> {
        let (label, name, saves) = (&step.label, &step.subject.name, step.fate == Fate::Save);
        let fail = |why: &str| {
            let what = if saves { "savepoint" } else { "suspension" };
            format!("No {what} of {label}: {why}").lines().for_each(say);
            Ok(None)
        };
        let Some(before) = self
            .resource(name)
            .await?
            .filter(|now| now.is_unchanged_since(&step.subject))
        else {
            return fail("it has changed since the plan was made");
        };
        let patched = match self.send(self.suspension(step)?, true).await {
            Ok(json) => {
                objects::read(&json, |job, _| job.at("metadata.generation").as_i64()).flatten()
            }
            Err(error) => return fail(&format!("{error:#}")),
        };
        let is_new_request = patched != Some(before.generation);
        say(&format!(
            "Suspending {label} with {} savepoint",
            if saves { "a" } else { "no" }
        ));
        loop {
            let now = match self.resource(name).await {
                Ok(Some(now)) => now,
                Ok(None) => return fail("someone else has deleted it"),
                Err(error) => {
                    progress
                        .wait_for(format!("the API server ({error:#})"))
                        .await;
                    continue;
                }
            };
            let is_suspended = matches!(now.phase(), Phase::Suspended(_));
            if saves && (is_suspended || has_died(&now.job_state)) {
                let jobs = self
                    .jobs()
                    .await
                    .into_iter()
                    .flatten()
                    .map(|job| (job, None));
                match now.final_savepoint(&Vec::from_iter(jobs)) {
                    Some(path) if now.recorded() != step.subject.recorded() => {
                        say(&format!("Savepoint of {label}: {path}"))
                    }
                    _ => return fail("its job has stopped, but its status names no new savepoint"),
                }
            }
            if is_suspended {
                return Ok(Some(now));
            }
            if !now.spec.is_suspended() {
                return fail("something has set its job.state back, perhaps a GitOps tool");
            }
            // The text of an error can hold credentials, so it is not shown.
            let old_error = match now.error() {
                None => "",
                error if is_new_request && error == before.error() => {
                    ", whose status.error is as it was"
                }
                Some(_) => {
                    let outcome = fail(
                        "the operator reports an error, and may try again. If it lacks a directory, give --savepoint-dir.",
                    );
                    let kubectl = |arguments: String| self.options.kubectl(&arguments);
                    advise(Fix::run(
                        "To read it",
                        kubectl(format!("get {label} -o jsonpath={{.status.error}}")),
                    ));
                    let undo = kubectl(format!("patch {label} --type json"))
                        .then("-p")
                        .arg(self.withdrawal(step, &now));
                    advise(Fix::run(
                        "To withdraw the request, unless the job has stopped by then",
                        undo,
                    ));
                    return outcome;
                }
            };
            progress
                .wait_for(format!("the operator to suspend {label}{old_error}"))
                .await;
        }
    }

    fn suspension(&self, step: &Step<Resource>) -> anyhow::Result<http::Request<Vec<u8>>> {
        let Resource { model, object, .. } = &step.subject;
        let mut patch = json!({
            "apiVersion": object["apiVersion"], "kind": object["kind"],
            "metadata": {"name": model.name, "uid": model.uid}, "spec": {"job": {"state": "suspended"}},
        });
        let (spec, params) = (&mut patch["spec"], PatchParams::apply("weir-drain"));
        if step.fate == Fate::Discard {
            // A stored `stateless` is often nobody's choice, and the webhook then refuses the loss. Only an apply
            // makes its sender a writer of a value that is there already. A protected job is still refused.
            spec["job"]["upgradeMode"] = "stateless".into();
            return Ok(self.requests().patch(
                &model.name,
                &params.force(),
                &Patch::Apply(patch),
            )?);
        }
        if step.fate == Fate::Save {
            spec["job"]["upgradeMode"] = "savepoint".into();
            spec["flinkConfiguration"] = step.keys.iter().cloned().collect();
        }
        Ok(self
            .requests()
            .patch(&model.name, &params, &Patch::Merge(patch))?)
    }

    /// The JSON patch that takes a suspension back. It fails once the job has stopped, since the mode that it restores
    /// could then resume the job empty.
    fn withdrawal(&self, step: &Step<Resource>, now: &Resource) -> Value {
        let mode = step
            .subject
            .spec
            .upgrade_mode()
            .map(|mode| mode.to_string());
        // A key that stayed would restart the job.
        let deployed = |key| {
            now.deployed()
                .flink_configuration
                .get(key)
                .map(|value| RestorePoint::at(value).path)
        };
        let keys = Value::from_iter(step.keys.iter().map(|(key, _)| (*key, deployed(key))));
        let mut undone = now.object.clone();
        json_patch::merge(
            &mut undone["spec"],
            &json!({"job": {"state": "running", "upgradeMode": mode}, "flinkConfiguration": keys}),
        );
        if mode.as_deref() == Some("stateless") && self.options.protects(now) != Some(false) {
            let token = token_for_edit(&now.name, &now.spec, &Spec::read(undone["spec"].clone()));
            undone["metadata"]["annotations"][ACCEPT_STATE_LOSS] = token.into();
        }
        let guard =
            json!({"op": "test", "path": "/status/jobStatus/state", "value": now.job_state});
        let changes = json_patch::diff(&now.object, &undone).0.into_iter();
        [guard]
            .into_iter()
            .chain(changes.map(|change| json!(change)))
            .collect()
    }

    pub(super) async fn delete(
        &self,
        planned: &[Resource],
        progress: &mut Progress,
    ) -> anyhow::Result<()> {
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
                    let names = Vec::from_iter(
                        jobs.iter()
                            .filter(|job| job.is_terminating())
                            .map(|job| &job.name),
                    );
                    if names.is_empty() {
                        return Ok(());
                    }
                    format!(
                        "the operator to release {} ({})",
                        counted(names.len(), "FlinkSessionJob"),
                        first_few(&names)
                    )
                }
                Err(error) => format!("the API server ({error:#})"),
            };
            progress.wait_for(what).await;
        }
    }

    pub(super) async fn delete_one(&self, job: &Resource, dry_run: bool) -> anyhow::Result<String> {
        let params = DeleteParams {
            dry_run,
            preconditions: Some(Preconditions {
                uid: Some(job.uid.clone()),
                resource_version: None,
            }),
            ..DeleteParams::default()
        };
        let reply = self
            .send(self.requests().delete(&job.name, &params)?, !dry_run)
            .await;
        reply.with_context(|| format!("cannot delete {}", job.label))
    }

    fn requests(&self) -> Request {
        Request::new(DynamicObject::url_path(
            &self.job_kind,
            Some(&self.options.namespace),
        ))
    }

    /// An object that is gone is no error. kube's own calls drop warnings, and fail on a deeply nested object.
    async fn send(
        &self,
        write: http::Request<Vec<u8>>,
        shows_warnings: bool,
    ) -> anyhow::Result<String> {
        let (head, body) = request(self.client.send(write.map(Into::into)))
            .await?
            .into_parts();
        for header in head
            .headers
            .get_all(http::header::WARNING)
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
        if !head.status.is_success() && head.status != 404 {
            let status: Status = serde_json::from_str(&body).unwrap_or_default();
            bail!(explain(&kube::Error::Api(
                status.with_code(head.status.into()).into()
            )));
        }
        Ok(body)
    }
}
