//! Where a job's state still is, and the write that brings it back.

mod plan;
mod points;
mod traces;

use anyhow::{Context, bail, ensure};
use jiff::Timestamp;
use kube::api::{Api, DynamicObject, Patch, PatchParams};
use serde_json::{Value, json};

use super::{Access, Reference, Survey};
use crate::cluster::{objects, request};
use crate::policy::core::{App, Fix, Kind, SnapshotKind, checkpoint_in, secrets::HIDDEN};
use crate::policy::flink::kinds;
use crate::render::Page;
use plan::{Method, Plan};

pub(super) use {points::Source, points::rank, traces::Traces};

pub struct WayBack {
    survey: Survey,
    traces: Traces,
    pub plan: Option<Plan>,
    /// A person must check the path before weir acts on it.
    is_doubtful: bool,
}

pub(super) fn has_state(kind: &Kind) -> bool {
    [kinds::DEPLOYMENT, kinds::SESSION_JOB].contains(&kind)
}

/// Writes the page, and gives the same as JSON.
pub async fn find(
    access: Access,
    reference: &Reference,
    from: Option<&str>,
    page: &mut Page,
) -> anyhow::Result<(Value, WayBack)> {
    let (kind, name) = (reference.profiles[0].kind, &reference.name);
    ensure!(
        has_state(kind),
        "only a FlinkDeployment or a FlinkSessionJob has restore points"
    );
    let survey = Survey::of_one(access).await?;
    let object = reference
        .find(&survey)
        .await?
        .map(|it| it.1)
        .unwrap_or_default();
    let exists = object.node().is_set();
    ensure!(
        !exists || object.at("spec.job").is_object(),
        "{name} is a session cluster, which has no state of its own; name one of its FlinkSessionJobs"
    );
    let traces = Traces::gather(&survey, kind, name, object).await;
    let (job, now, subject) = (
        traces.job(&survey.config),
        Timestamp::now(),
        &traces.subject,
    );
    let points::Ranking { points, doubt } = rank(&traces, job.as_ref(), now);

    let again = |text: &str, path: &str| {
        Fix::run(
            text,
            survey
                .command("weir restore", subject)
                .then("--from")
                .arg(path),
        )
    };
    let (mut path, mut cautions) = (from, Vec::new());
    let first = points.first().filter(|_| from.is_none());
    if let Some(points::Point { at, lost_at, .. }) = first {
        cautions.extend(doubt.map(Fix::from));
        match checkpoint_in(&at.path) {
            _ if at.path.contains(HIDDEN) => cautions.push(again(
                "weir keeps no credentials, so give the whole path",
                "PATH",
            )),
            _ if at.exact => path = Some(&at.path),
            Some((folder, _)) => {
                path = Some(&at.path);
                let text = "Flink deletes a checkpoint when it has a later one, so first list that folder. If its highest chk-* with a _metadata file is another, run";
                cautions.push(again(text, &format!("{folder}/chk-N")));
            }
            None => cautions.push(again(
                "List that folder, and give its highest chk-* that has a _metadata file",
                &format!("{}/chk-N", at.path),
            )),
        }
        if points
            .iter()
            .any(|it| lost_at.is_some() && it.lost_at > *lost_at)
        {
            cautions.push("The first is from before the earliest of several losses. If the job had its state back since, give a later one with --from".into());
        }
        if !exists && at.kind == SnapshotKind::Checkpoint && lost_at.is_some() {
            cautions.push("If savepoint-on-deletion stopped the job, its checkpoints are gone, and the operator's log names the savepoint".into());
        }
    } else if from.is_none() {
        cautions.push(again("Its checkpoints may still be in its state.checkpoints.dir, in a folder for each run. Give the highest chk-* that has a _metadata file", "PATH"));
    }
    let planner = plan::Planner {
        survey: &survey,
        traces: &traces,
    };
    let mut plan = path.and_then(|path| {
        planner
            .plan(path)
            .map_err(|why| cautions.push(why.into()))
            .ok()
    });
    if let Some(plan) = plan
        .as_mut()
        .filter(|it| it.manifest["spec"]["job"]["initialSavepointPath"].is_string())
    {
        if job.is_some_and(|job| job.job_state == "RUNNING" && job.deleted_at.is_none()) {
            cautions.push("The present run is stopped with no savepoint, and what it has processed since that point is processed again".into());
        }
        plan.steps.push("Once it has completed a checkpoint, take the path and any nonce out of the manifest, or a later create goes back to them".into());
    }

    page.write(
        0,
        &format!(
            "Restore points of {subject}{}",
            if exists {
                ""
            } else {
                ", which does not exist now"
            }
        ),
    );
    points.iter().for_each(|it| it.write(page, now));
    if points.is_empty() {
        page.write(2, "None that weir could find.");
    }
    page.section("The way back");
    cautions.iter().for_each(|it| page.step(2, it));
    if let Some(plan) = &plan {
        page.write(2, "Put these lines in its manifest:");
        plan::write_yaml(page, 4, &plan.manifest);
        plan.steps.iter().for_each(|it| page.step(2, it));
    }
    survey.report.write_unchecked(page);

    let steps = |steps: &[Fix]| {
        Value::from_iter(steps.iter().map(
            |it| json!({"text": it.text, "command": it.command.as_ref().map(ToString::to_string)}),
        ))
    };
    let fields = survey.report.to_json(json!({
        "kind": kind.name, "namespace": subject.namespace, "name": name, "exists": exists,
        "restorePoints": points, "cautions": steps(&cautions),
        "restore": plan.as_ref().map(|it| json!({"method": it.method, "manifest": it.manifest, "steps": steps(&it.steps)})),
    }));
    let is_doubtful = first.and(doubt).is_some();
    Ok((
        fields,
        WayBack {
            survey,
            traces,
            plan,
            is_doubtful,
        },
    ))
}

impl WayBack {
    /// The patch for `--apply`, or why weir leaves the write to a person.
    pub fn patch(&self) -> anyhow::Result<Value> {
        let plan = self.plan.as_ref().context("there is no edit to make")?;
        if let Some(app) = App::in_git(self.traces.object.node()) {
            bail!(
                "{} would revert it, so make the edit in Git",
                app.tool_name()
            );
        }
        ensure!(
            plan.method == Method::Edit,
            "it takes a create, for which weir has no manifest"
        );
        ensure!(
            !self.is_doubtful,
            "check the path, and then give it with --from"
        );
        Ok(plan.manifest.clone())
    }

    /// Fails if the spec is no longer the one that the plan was made for.
    pub async fn apply(&self, mut patch: Value) -> anyhow::Result<()> {
        let Traces {
            kind,
            subject,
            object,
            ..
        } = &self.traces;
        let (client, name) = (self.survey.access.gatherer.client.clone(), &subject.name);
        let api = Api::<DynamicObject>::namespaced_with(
            client,
            &subject.namespace,
            &objects::flink(kind),
        );
        let now = json!(request(api.get_metadata(name)).await?.metadata);
        let is_same = ["uid", "generation"]
            .iter()
            .all(|key| now[key] == json!(object.at("metadata").get(key)));
        ensure!(
            is_same,
            "{name} has changed meanwhile, so nothing was applied; run this again"
        );
        patch["metadata"]["resourceVersion"] = now["resourceVersion"].clone();
        // Without strict validation, an older operator's CRD would drop the nonce in silence.
        let params = PatchParams::apply("weir-restore").validation_strict();
        request(api.patch(name, &params, &Patch::Merge(patch)))
            .await
            .map(drop)
            .context("the edit was not made")
    }
}
