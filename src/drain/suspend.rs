//! Has the operator stop a session job with a savepoint.
//!
//! A savepoint that leaves the job running would let it write output that a restore then repeats. And a stop behind the
//! operator's back would leave the resource without the path.

use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::target::{Drain, Outcome, read};
use crate::cluster::objects;
use crate::policy::core::json::Node;
use crate::policy::flink::Kind;
use crate::policy::flink::is_terminal;
use crate::policy::flink::model::effective::EffectiveConfig;
use crate::policy::flink::model::schema::FlinkSpec;
use crate::policy::flink::model::specs::ParsedSpec;
use crate::policy::flink::state::edit::{LAST_STATE_FALLBACK, recorded_savepoint};
use crate::render::{Progress, say};

/// How far a session job is on its way to being suspended.
struct Suspension {
    spec: FlinkSpec,
    generation: Option<i64>,
    cluster: Option<String>,
    is_requested: bool,
    /// It has stopped, and the operator is not about to start it again.
    has_stopped: bool,
    /// Flink's word for it.
    job_state: String,
    savepoint: Option<String>,
    error: Option<String>,
}

impl Suspension {
    fn read(job: Node<'_>) -> Self {
        let text = |path| job.at(path).as_string().filter(|text| !text.is_empty());
        let recorded = job.at("status.reconciliationStatus.lastReconciledSpec");
        let is_suspended = ParsedSpec::recorded(recorded).is_some_and(|spec| spec.is_suspended());
        let is_upgrading =
            text("status.reconciliationStatus.state").is_some_and(|state| state == "UPGRADING");
        let is_requested = text("spec.job.state").is_some_and(|state| state == "suspended");
        let job_state = text("status.jobStatus.state").unwrap_or_default();
        let has_ended = is_terminal(&job_state);
        Self {
            spec: FlinkSpec::read(job.get("spec")).unwrap_or_default(),
            generation: job.at("metadata.generation").as_i64(),
            cluster: text("spec.deploymentName"),
            has_stopped: match is_requested {
                _ if recorded.is_blank() && job_state.is_empty() => true,
                true => has_ended || (is_suspended && !is_upgrading),
                false => has_ended && !is_suspended && !is_upgrading,
            },
            is_requested,
            job_state,
            savepoint: recorded_savepoint(job),
            error: text("status.error"),
        }
    }
}

impl Drain {
    pub(super) async fn suspend_with_savepoint(
        &self,
        name: &str,
        waiting_for: &mut String,
    ) -> anyhow::Result<Outcome> {
        let mut progress = Progress::new(waiting_for, "the API server");
        let (namespace, label) = (&self.cluster.namespace, format!("flinksessionjob/{name}"));
        let look = || {
            read(
                &self.gatherer,
                Kind::FlinkSessionJob,
                namespace,
                name,
                Suspension::read,
            )
        };
        let fail = |why: &str| {
            say(&format!("No savepoint of {label}: {why}"));
            Ok(Outcome::Unfinished)
        };
        // While the plan waited for an answer, the job may have gone, or been made anew for another cluster.
        let Some(before) = look()
            .await?
            .filter(|job| job.cluster.as_ref() == Some(&self.cluster.name))
        else {
            return Ok(Outcome::Done);
        };
        if before.has_stopped {
            say(&match &before.savepoint {
                Some(path) => format!(
                    "Last savepoint or checkpoint of {label}, which has stopped already: {path}"
                ),
                None => format!("{label} does not run, and its status names no savepoint"),
            });
            return Ok(Outcome::Done);
        }
        if before.job_state != "RUNNING" {
            return fail(&format!(
                "its job is not RUNNING but {:?}",
                before.job_state
            ));
        }

        let patch = Patch::Merge(self.suspending_patch(&before.spec).await?);
        let reply = self
            .write_session_job(|jobs| jobs.patch(name, &PatchParams::default(), &patch))
            .await;
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) => return fail(&format!("it cannot be suspended: {error:#}")),
        };
        let patched = reply.and_then(|json| objects::read(&json, |job, _| Suspension::read(job)));
        let is_new_request = patched.is_some_and(|job| job.generation != before.generation);
        say(&format!("Suspending {label} with a savepoint"));
        loop {
            let what = match look().await {
                Ok(None) => return fail("someone else has deleted it"),
                Ok(Some(now)) if now.has_stopped => {
                    return match now
                        .savepoint
                        .filter(|path| Some(path) != before.savepoint.as_ref())
                    {
                        Some(path) if !matches!(&*now.job_state, "FAILED" | "CANCELED") => {
                            say(&format!("Savepoint of {label}: {path}"));
                            Ok(Outcome::Done)
                        }
                        _ => fail("its job has stopped, but its status names no new savepoint"),
                    };
                }
                Ok(Some(now)) if !now.is_requested => {
                    return fail("something has set its job.state back, perhaps a GitOps tool");
                }
                // The text of an error can hold credentials, so it is not shown.
                Ok(Some(now))
                    if now.error.is_some() && !(is_new_request && now.error == before.error) =>
                {
                    let outcome =
                        fail("the operator reports an error, and may try again. To read it:");
                    say(&self.kubectl(&format!("get {label} -o jsonpath={{.status.error}}")));
                    say("To withdraw the request:");
                    say(&self.kubectl(&format!(r#"patch {label} --type merge -p '{{"spec":{{"job":{{"state":"running"}}}}}}'"#)));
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

    async fn suspending_patch(&self, job: &FlinkSpec) -> anyhow::Result<Value> {
        let (namespace, name) = (&self.cluster.namespace, &self.cluster.name);
        let spec_of = |cluster: Node<'_>| FlinkSpec::read(cluster.get("spec")).unwrap_or_default();
        let cluster = read(
            &self.gatherer,
            Kind::FlinkDeployment,
            namespace,
            name,
            spec_of,
        )
        .await?;
        let defaults = self.config.flink_operator.defaults_in(namespace);
        let config = EffectiveConfig::new(job, cluster.as_ref(), defaults);

        // Otherwise the operator would cancel a job that has begun to restart in the meantime.
        let mut keys = json!({LAST_STATE_FALLBACK: "false"});
        let given = self.options.savepoint_dir.as_deref();
        if let Some(directory) = given {
            // Operators from 1.11 prefer the second name.
            keys["state.savepoints.dir"] = directory.into();
            keys["execution.checkpointing.savepoint-dir"] = directory.into();
        }
        // The operator rejects savepoint mode without a checkpoint directory, though a suspended job writes nothing there.
        let directory = given.or(config.savepoint_directory().map(|entry| entry.value));
        if let (Some(directory), None) = (directory, config.checkpoint_directory()) {
            keys["state.checkpoints.dir"] = directory.into();
        }
        Ok(
            json!({"spec": {"job": {"state": "suspended", "upgradeMode": "savepoint"}, "flinkConfiguration": keys}}),
        )
    }
}
