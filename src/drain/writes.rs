//! Has the operator suspend jobs, and deletes session jobs. Their finalizers are left to the operator.
//!
//! A savepoint that leaves the job running would let it write output that a restore then repeats. And a stop behind the
//! operator's back would leave the resource without the path.

use anyhow::{Context, bail, ensure};
use kube::{
    api::{DeleteParams, Patch, PatchParams, Preconditions},
    core::{Request, Status},
};
use serde_json::{Value, json};

use super::{Drain, Fate, Phase, Plan, Resource, Step, plan::has_died, say};
use crate::cluster::{explain, objects, request};
use crate::policy::core::{
    RestorePoint,
    annotations::ACCEPT_STATE_LOSS,
    text::{counted, first_few},
};
use crate::policy::flink::state::approval::token_for_edit;

impl Drain {
    /// The resource once it is suspended, with its savepoint if it is to have one.
    pub(super) async fn suspend(
        &self,
        plan: &Plan<'_>,
        step: &Step<Resource>,
    ) -> anyhow::Result<Resource> {
        let (label, planned, saves) = (&step.label, &step.subject, step.fate == Fate::Save);
        let before = self
            .resource(&planned.name)
            .await?
            .filter(|now| now.is_unchanged_since(planned));
        let before = before.context("it has changed since the plan was made")?;
        let keys = if saves {
            plan.savepoint_keys(planned)
        } else {
            Vec::new()
        };
        let patched = self.send(self.suspension(step, &keys)?, true).await?;
        let is_new_request = Resource::parse(&patched).generation != before.generation;
        say(format!(
            "Suspending {label} with {} savepoint",
            if saves { "a" } else { "no" }
        ));

        loop {
            let now = self.read_patiently(|| self.resource(&planned.name)).await;
            let now = now.context("someone else has deleted it")?;
            let is_suspended = matches!(now.phase(), Phase::Suspended(_));
            if saves && (is_suspended || has_died(&now.job_state)) {
                let jobs = self
                    .jobs()
                    .await
                    .into_iter()
                    .flatten()
                    .map(|job| (job, None));
                let path = now
                    .final_savepoint(&Vec::from_iter(jobs))
                    .filter(|_| now.recorded() != planned.recorded());
                let path =
                    path.context("its job has stopped, but its status names no new savepoint")?;
                say(format!("Savepoint of {label}: {path}"));
            }
            if is_suspended {
                return Ok(now);
            }
            ensure!(
                now.spec.is_suspended(),
                "something has set its job.state back, perhaps a GitOps tool"
            );
            // The text of an error can hold credentials, so it is not shown.
            let old_error = match now.error() {
                None => "",
                error if is_new_request && error == before.error() => {
                    ", whose status.error is as it was"
                }
                Some(_) => bail!(
                    "the operator reports an error, and may try again. If it lacks a directory, give --savepoint-dir.\n    \
                     To read it:\n      {}\n    To withdraw the request, unless the job has stopped by then:\n      {}",
                    self.options
                        .kubectl(&format!("get {label} -o jsonpath={{.status.error}}")),
                    self.options
                        .kubectl(&format!("patch {label} --type json"))
                        .then("-p")
                        .arg(self.withdrawal(planned, &now, &keys))
                ),
            };
            self.progress
                .wait_for(format!("the operator to suspend {label}{old_error}"))
                .await;
        }
    }

    fn suspension(
        &self,
        step: &Step<Resource>,
        keys: &[(&str, String)],
    ) -> anyhow::Result<http::Request<Vec<u8>>> {
        let Resource { model, object, .. } = &step.subject;
        let mut patch = json!({
            "apiVersion": object.at("apiVersion"), "kind": object.at("kind"),
            "metadata": {"name": model.name, "uid": model.uid},
            "spec": {"job": {"state": "suspended"}},
        });
        let (spec, params) = (&mut patch["spec"], PatchParams::apply("weir-drain"));
        if step.fate == Fate::Discard {
            // A stored `stateless` is often nobody's choice, and the webhook then refuses the loss. Only an apply
            // makes its sender a writer of a value that is there already. A protected job is still refused.
            spec["job"]["upgradeMode"] = "stateless".into();
            return Ok(self.requests()?.patch(
                &model.name,
                &params.force(),
                &Patch::Apply(patch),
            )?);
        }
        if step.fate == Fate::Save {
            spec["job"]["upgradeMode"] = "savepoint".into();
            spec["flinkConfiguration"] = keys.iter().cloned().collect();
        }
        Ok(self
            .requests()?
            .patch(&model.name, &params, &Patch::Merge(patch))?)
    }

    /// The JSON patch that takes a suspension back. It fails once the job has stopped, since the mode that it restores
    /// could then resume the job empty.
    fn withdrawal(&self, planned: &Resource, now: &Resource, keys: &[(&str, String)]) -> Value {
        let mode = json!(planned.spec.upgrade_mode().map(|mode| mode.to_string()));
        // A key that stayed would restart the job.
        let deployed =
            |key| Some(RestorePoint::at(now.deployed().flink_configuration.get(key)?).path);
        let keys = Value::from_iter(keys.iter().map(|(key, _)| (*key, deployed(key))));
        let spec = now.spec.merged(
            &json!({"job": {"state": "running", "upgradeMode": mode}, "flinkConfiguration": keys}),
        );
        let mut undone = json!(now.object);
        undone["spec"] = spec.json().to_value();
        if mode == "stateless" && self.options.protects(now) != Some(false) {
            let token = token_for_edit(&now.name, &now.spec, &spec);
            undone["metadata"]["annotations"][ACCEPT_STATE_LOSS] = token.into();
        }
        let mut patch =
            vec![json!({"op": "test", "path": "/status/jobStatus/state", "value": now.job_state})];
        patch.extend(
            json_patch::diff(&json!(now.object), &undone)
                .iter()
                .map(|it| json!(it)),
        );
        patch.into()
    }

    pub(super) async fn delete_all(&self, planned: &[Resource]) -> anyhow::Result<()> {
        // One that was edited or made anew in the meantime belongs to the next plan.
        for job in self.session_jobs().await? {
            if !job.is_terminating() && planned.iter().any(|it| job.is_unchanged_since(it)) {
                self.delete(&job, false).await?;
                say(format!("Deleted {}", job.label));
            }
        }
        loop {
            let jobs = self.read_patiently(|| self.session_jobs()).await;
            let names = Vec::from_iter(
                jobs.iter()
                    .filter(|it| it.is_terminating())
                    .map(|it| &it.name),
            );
            if names.is_empty() {
                return Ok(());
            }
            let count = counted(names.len(), "FlinkSessionJob");
            self.progress
                .wait_for(format!(
                    "the operator to release {count} ({})",
                    first_few(&names)
                ))
                .await;
        }
    }

    pub(super) async fn delete(&self, job: &Resource, dry_run: bool) -> anyhow::Result<String> {
        let preconditions = Some(Preconditions {
            uid: Some(job.uid.clone()),
            resource_version: None,
        });
        let params = DeleteParams {
            dry_run,
            preconditions,
            ..Default::default()
        };
        let reply = self.send(self.requests()?.delete(&job.name, &params)?, !dry_run);
        reply.await.context(format!("cannot delete {}", job.label))
    }

    async fn read_patiently<T>(&self, read: impl AsyncFn() -> anyhow::Result<T>) -> T {
        loop {
            match read().await {
                Ok(found) => return found,
                Err(error) => {
                    self.progress
                        .wait_for(format!("the API server ({error:#})"))
                        .await
                }
            }
        }
    }

    fn requests(&self) -> kube::Result<Request> {
        objects::requests(
            &objects::flink(self.job_kind()),
            Some(&self.options.namespace),
        )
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
            .get_all("warning")
            .iter()
            .filter(|_| shows_warnings)
        {
            // It escapes as JSON does.
            let quoted = header
                .as_bytes()
                .strip_prefix(b"299 - ")
                .unwrap_or_default();
            serde_json::from_slice(quoted)
                .iter()
                .for_each(|it: &String| say(format!("Warning: {it}")));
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
