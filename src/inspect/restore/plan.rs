//! The write that starts a job from a path, on this release of the operator, with the approval that weir will ask for.

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Traces,
    points::{order, point_of},
};
use crate::inspect::Survey;
use crate::policy::core::{
    Fix, RestorePoint, ShellCommand,
    annotations::{ACCEPT_STATE_LOSS, PROTECT_STATE},
    checkpoint_in, secrets,
};
use crate::policy::flink::{
    UpgradeMode, Version,
    state::{
        approval::{token_for_create, token_for_edit},
        edit::{Effect, Loss, RECOVERY_PATH, SAVEPOINT_ON_DELETION, Workload},
    },
};
use crate::render::Page;

const HAS_NONCE: Version = Version(1, 8);
const NEEDS_DIRECTORIES: &str =
    "The mode savepoint needs state.checkpoints.dir and state.savepoints.dir";

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Edit,
    Create,
    DeleteAndCreate,
}

pub struct Plan {
    pub method: Method,
    /// A merge patch.
    pub manifest: Value,
    /// What to do once the manifest has those lines.
    pub steps: Vec<Fix>,
}

pub struct Planner<'a> {
    pub traces: &'a Traces,
    pub survey: &'a Survey,
}

impl Planner<'_> {
    fn command(&self, start: &'static str) -> ShellCommand {
        self.survey.command(start, &self.traces.subject)
    }
    /// The error says what stands in the way.
    pub fn plan(&self, path: &str) -> Result<Plan, String> {
        let Some(job) = self
            .traces
            .job(&self.survey.config)
            .filter(|job| job.deleted_at.is_none())
        else {
            return Ok(self.create(path));
        };
        if job.blue_green_child {
            return Err("A FlinkBlueGreenDeployment overwrites this spec, so give the path to that resource".into());
        }
        let is_deployed = job.last_reconciled.known().is_some();
        let error = self.traces.object.node().text("status.error");
        let obstacle = if job.defaults.release < HAS_NONCE {
            Some("Operator 1.7 has no savepointRedeployNonce")
        } else if job.is_session_job() && job.job_id.is_none() {
            Some("The operator cannot redeploy a session job that has no job id")
        } else {
            (job.has_ended() && error.contains("not externally addressable"))
                .then_some("The operator applies no edit to this job (FLINK-39043)")
        };
        let obstacle = obstacle.filter(|_| is_deployed);
        let is_own = checkpoint_in(path).is_some()
            && job.job_id.as_ref().is_some_and(|id| path.contains(id));
        let is_live = !(job.has_ended()
            || job.is_forgotten
            || job.job_manager_is_missing
            || job.deployed().is_suspended());
        let is_saved = obstacle.is_some() && job.saves_on_deletion();
        if is_own && is_live && (is_saved || job.drops_checkpoints_on_cancel()) {
            return Err("A restore stops the job, and Flink then deletes this checkpoint. Copy the folder that holds it, and give the copy with --from".into());
        }

        let mut lines = stateful(&job);
        let spec = job.spec.merged(&lines["spec"]);
        let config = job.config(&spec);
        let lacks_directory =
            config.checkpoint_directory().is_none() || config.savepoint_directory().is_none();
        if lacks_directory
            && job.knows_defaults
            && job.spec.upgrade_mode() == Some(UpgradeMode::Stateless)
        {
            return Err(format!("{NEEDS_DIRECTORIES}, so set them first"));
        }
        let resumes = job.spec.is_suspended()
            && job.restore_point().is_some_and(|own| own.is_at(path))
            && job.edit(&spec).effect == Effect::RestartWithState;
        if obstacle.is_some() && resumes {
            return self.edit(&job, lines);
        }
        lines["spec"]["job"]["initialSavepointPath"] = path.into();
        if let Some(why) = obstacle {
            return Ok(self.delete_and_create(&job, lines, why));
        }
        if is_deployed {
            let specs = [Some(&*job.spec), job.last_reconciled.known()]
                .into_iter()
                .flatten();
            let nonce = specs
                .filter_map(|spec| spec.job.as_ref()?.savepoint_redeploy_nonce)
                .max();
            lines["spec"]["job"]["savepointRedeployNonce"] =
                nonce.unwrap_or(0).wrapping_add(1).into();
        }
        self.edit(&job, lines)
    }

    fn edit(&self, job: &Workload, mut lines: Value) -> Result<Plan, String> {
        let spec = job.spec.merged(&lines["spec"]);
        let prediction = job.edit(&spec);
        // A namespace's protection may be hidden from the caller.
        let may_be_protected =
            !self.survey.knows_config || self.survey.config.state_loss.protects(job);
        match prediction.loss {
            None if job.unreadable().is_none() => {}
            Some(Loss::Redeploy) if !may_be_protected => {}
            Some(Loss::Redeploy | Loss::Rewind) => {
                lines = approved(&lines, token_for_edit(&job.name, &job.spec, &spec))
            }
            _ => {
                return Err(format!(
                    "No edit is sure to restore it: the job {prediction}"
                ));
            }
        }
        let mut steps = vec![match &job.git {
            Some(app) => format!(
                "Commit them in Git, since {} ({app}) would revert an edit in the cluster",
                app.tool_name()
            )
            .into(),
            None => Fix::run(
                "Apply the manifest, or add --apply, or run",
                self.command("kubectl patch")
                    .then("--type=merge -p")
                    .arg(&lines),
            ),
        }];
        if !job.knows_defaults {
            let release = job.defaults.release;
            steps.push(format!("This is for operator {release}, which weir assumes. With 1.7, leave out the nonce, delete the job and create it again").into());
        }
        Ok(Plan {
            method: Method::Edit,
            manifest: lines,
            steps,
        })
    }

    fn delete_and_create(&self, job: &Workload, lines: Value, why: &str) -> Plan {
        let mut steps = Vec::new();
        if job.saves_on_deletion() && !job.delete().is_safe() {
            steps.push(format!("Set {SAVEPOINT_ON_DELETION} to \"false\" in the cluster, or the delete can hang").into());
        }
        if self.survey.config.state_loss.refuses_delete(job) {
            let lift = self
                .command("kubectl annotate --overwrite")
                .then(&format!("{PROTECT_STATE}=false"));
            steps.push(Fix::run("It is protected, so let the present run go", lift));
        }
        steps.push(Fix::run(
            format!("{why}, so only a delete and a create will do"),
            self.command("kubectl delete"),
        ));
        if let Some(app) = &job.git {
            steps.insert(
                0,
                format!(
                    "Commit them in Git, and wait until {} has applied them",
                    app.tool_name()
                )
                .into(),
            );
        }
        steps.push(create_again(job.git.as_ref()));
        Plan {
            method: Method::DeleteAndCreate,
            manifest: lines,
            steps,
        }
    }

    fn create(&self, path: &str) -> Plan {
        let mut lines =
            json!({"spec": {"job": {"initialSavepointPath": path, "upgradeMode": "savepoint"}}});
        let mut steps: Vec<Fix> =
            vec![format!("If its mode was last-state, keep that. {NEEDS_DIRECTORIES}").into()];
        let last = self
            .traces
            .records
            .entries
            .iter()
            .rev()
            .find_map(|it| Some((point_of(it)?, it)));
        // Only the manifest says whether it is protected.
        if let Some((point, _)) = last.as_ref().filter(|(point, _)| {
            order(path, point).is_some_and(|it| it.is_lt())
                || point
                    .initial_path
                    .iter()
                    .any(|it| RestorePoint::at(it).is_at(path) && !point.is_at(path))
        }) {
            lines = approved(
                &lines,
                token_for_create(
                    &self.traces.subject.name,
                    Some(&RestorePoint::at(path).path),
                    &point.path,
                ),
            );
        }
        if self.traces.object.node().is_set() {
            steps.push(Fix::run(
                "Wait until its delete is over. If that hangs, this says why",
                self.command("weir explain"),
            ));
        }
        steps.push(create_again(last.and_then(|(_, record)| {
            record.fields()["app"].as_str().map(String::from)
        })));
        Plan {
            method: Method::Create,
            manifest: lines,
            steps,
        }
    }
}

fn create_again(app: Option<impl std::fmt::Display>) -> Fix {
    let through = app.map(|app| format!(", through {app}"));
    format!(
        "Create it again from that manifest{}",
        through.unwrap_or_default()
    )
    .into()
}

/// What makes the job run, and keep the restored state at its next restart.
fn stateful(job: &Workload) -> Value {
    let mode = job
        .spec
        .upgrade_mode()
        .filter(|mode| *mode != UpgradeMode::Stateless)
        .unwrap_or(UpgradeMode::Savepoint);
    let mut spec = json!({"job": {"upgradeMode": mode.to_string()}});
    if job.spec.is_suspended() {
        spec["job"]["state"] = "running".into();
    }
    let config = job.config(&job.spec);
    if mode == UpgradeMode::Savepoint
        && config.savepoint_directory().is_none()
        && let Some(beside) = config
            .checkpoint_directory()
            .filter(|it| secrets::shown(it.key, it.value) == it.value)
    {
        spec["flinkConfiguration"]["state.savepoints.dir"] =
            format!("{}/savepoints", beside.value.trim().trim_end_matches('/')).into();
    }
    // Flink would prefer it to the operator's path.
    if config.get(RECOVERY_PATH).is_some() {
        spec["flinkConfiguration"][RECOVERY_PATH] = Value::Null;
    }
    json!({"spec": spec})
}

/// Strings are quoted as in JSON, which YAML reads the same, so that a path is one line whatever is in it.
pub fn write_yaml(page: &mut Page, indent: usize, lines: &Value) {
    for (key, value) in lines.as_object().into_iter().flatten() {
        page.unbroken(
            indent,
            &if value.is_object() {
                format!("{key}:")
            } else {
                format!("{key}: {value}")
            },
        );
        write_yaml(page, indent + 2, value);
    }
}

fn approved(lines: &Value, token: String) -> Value {
    json!({"metadata": {"annotations": {ACCEPT_STATE_LOSS: token}}, "spec": lines["spec"]})
}
