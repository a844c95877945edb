//! Says what a plan holds, and what is left to do after it.

use super::{Fate, Plan, Resource, Step, plan::Obstacle, say};
use crate::policy::core::{RestorePoint, annotations::PROTECT_STATE};

pub const DURABLE_DIRECTORY: &str = "give --savepoint-dir a URI such as s3://BUCKET/FOLDER, or file: and a folder on a lasting volume that all pods mount";
const SUSPENSION: &str = "      spec:
        job:
          state: suspended
          upgradeMode: savepoint
        flinkConfiguration:";

impl Plan<'_> {
    pub fn show(&self) {
        let (survey, clears_cluster) = (self.survey, self.survey.clears_cluster);
        let is_settled = |step: &Step<_>| {
            !clears_cluster
                && matches!(step.fate, Fate::Saved(_) | Fate::NothingToLose)
                && !self.suspends(step)
        };
        if self.jobs.is_empty() && self.resources.iter().all(is_settled) {
            return self.resources.iter().for_each(show_path);
        }
        match survey.subject().is_some_and(Resource::is_terminating) {
            true => say(format!("Plan for {}, which is being deleted:", self.name())),
            false => say(format!("Plan for {}:", self.name())),
        }
        for step in &self.resources {
            let job = &step.subject;
            let verbs = match (&job.git, clears_cluster) {
                _ if job.is_terminating() => ["", "wait for its delete"],
                (Some(_), _) => ["suspend it in Git with a savepoint", "remove it from Git"],
                (None, true) => ["suspend it with a savepoint, then delete it", "delete it"],
                (None, false) => ["suspend it with a savepoint", "stop it"],
            };
            self.show_step(step, verbs);
            match (&step.fate, &job.git) {
                (Fate::Save, Some(_)) => {
                    SUSPENSION.lines().for_each(say);
                    for (key, value) in self.savepoint_keys(job) {
                        say(format!(
                            "          {key}: {:?}",
                            RestorePoint::at(&value).path
                        ));
                    }
                }
                (Fate::Held(Obstacle::NotRunning(_)), None) if clears_cluster => {
                    say("    To give up only this one:");
                    if self.options.protects(job) != Some(false) {
                        self.show_lifting(&job.label);
                    }
                    self.show_command(format!("delete {}", job.label));
                }
                _ => {}
            }
        }
        for step in &self.jobs {
            self.show_step(step, ["stop it with a savepoint", "cancel it"]);
        }
        if let (Err(unknown), true) = (&survey.jobs, clears_cluster) {
            say(format!(
                "  Then look again for other jobs. For now {unknown}"
            ));
        }
    }

    fn name(&self) -> String {
        let what = if self.survey.clears_cluster {
            "session cluster"
        } else {
            "job"
        };
        format!("{what} {}/{}", self.options.namespace, self.options.name)
    }

    fn show_step<T>(&self, step: &Step<T>, [save, remove]: [&str; 2]) {
        let tell = |what: &str| {
            say(format!("  {}: {what}", step.label));
            show_path(step);
        };
        match &step.fate {
            Fate::Save => tell(save),
            Fate::Saved(_) => tell(&format!("{remove}; it is suspended with a savepoint")),
            Fate::NothingToLose => tell(&format!("{remove}; it has no state to save")),
            Fate::Discard => tell(&format!(
                "{remove} with no savepoint, and DISCARD its state"
            )),
            Fate::Leaving => tell("wait for it; it is terminating already"),
            Fate::Held(Obstacle::Protected {
                label,
                is_in_git,
                is_certain,
            }) => {
                let is = if *is_certain { "is" } else { "may be" };
                tell(&format!("not discarded, because {label} {is} protected"));
                if let (Err(why), false) = (&self.options.protects_namespace, is_certain) {
                    say(format!(
                        "    Give weir's configuration with --config, since the cluster's is unknown: {why}."
                    ));
                }
                say("    Without --discard-state it is saved. Or lift the protection:");
                match is_in_git {
                    true => say(format!(
                        "      annotate {label} with {PROTECT_STATE}: \"false\" in Git"
                    )),
                    false => self.show_lifting(label),
                }
            }
            Fate::Held(Obstacle::NotRunning(state)) => {
                tell(&format!("cannot be saved, because it is {state}"));
                say(
                    "    Run this again once it runs, or give up the state of every job with --discard-state.",
                );
            }
            Fate::Held(Obstacle::Directory(fault)) => {
                tell(&format!(
                    "cannot be saved, because its savepoint directory is {fault}"
                ));
                say(format!("    To go on, {DURABLE_DIRECTORY}."));
            }
            Fate::Held(Obstacle::BlueGreenChild) => {
                tell("left alone, because its FlinkBlueGreenDeployment would undo a change");
                say(
                    "    Set job.state: suspended and job.upgradeMode: savepoint in its parent's template.",
                );
            }
        }
    }

    fn show_lifting(&self, label: &str) {
        self.show_command(format!(
            "annotate --overwrite {label} {PROTECT_STATE}=false"
        ));
    }

    fn show_command(&self, arguments: String) {
        say(format!("      {}", self.options.kubectl(&arguments)));
    }

    /// Returns whether there are any.
    pub fn show_steps_in_git(&self) -> bool {
        let is_left = |step: &&Step<Resource>| {
            !step.subject.is_terminating()
                && (self.survey.clears_cluster
                    || self.suspends(step)
                    || matches!(step.fate, Fate::Held(_)))
        };
        let Some(app) = self
            .resources
            .iter()
            .filter(is_left)
            .find_map(|it| it.subject.git.as_ref())
        else {
            return false;
        };
        let (tool, name) = (app.tool_name(), &self.options.name);
        say(format!(
            "{tool} ({app}) would undo a change by weir. In Git, with a sync after each step:"
        ));
        say(
            "  1. Make the edits above, if any. Then run this again, and note the savepoints' paths.",
        );
        say("  2. Remove each job's manifest.");
        if self.survey.clears_cluster {
            say(format!(
                "  3. Once they are gone, remove flinkdeployment/{name}."
            ));
        }
        true
    }

    /// For a plan that leaves the drain nothing to do. Returns whether that is the end of it.
    pub fn conclude(&self) -> bool {
        let (name, clears_cluster) = (self.name(), self.survey.clears_cluster);
        let Some(subject) = self.survey.subject() else {
            say(format!("The {name} is gone."));
            return true;
        };
        if self.show_steps_in_git() {
            return self.options.dry_run;
        }
        let state = match clears_cluster {
            true => format!("No job is left on {name}."),
            false => format!("The {name} does not run."),
        };
        match (&subject.git, subject.is_terminating()) {
            (_, true) if clears_cluster => say(state + " The operator can now finish its delete."),
            (_, true) => say(format!(
                "The {name} is being deleted already, so it cannot be suspended."
            )),
            (Some(app), _) => say(format!(
                "{state} It is now safe to delete: remove it from Git ({app})."
            )),
            (None, _) => {
                say(state + " It is now safe to delete:");
                self.show_command(format!("delete {}", subject.label));
            }
        }
        clears_cluster || !subject.is_terminating()
    }
}

fn show_path<T>(step: &Step<T>) {
    match &step.fate {
        Fate::Save => {}
        Fate::Saved(path) => say(format!("Savepoint of {}: {path}", step.label)),
        _ => step.last_point.iter().cloned().for_each(show_last_point),
    }
}

pub fn show_last_point(
    RestorePoint {
        kind, path, exact, ..
    }: RestorePoint,
) {
    let later = if exact {
        ""
    } else {
        ", or a later chk-* beside it"
    };
    say(format!(
        "    The last known {kind}, which may be old{later}: {path}"
    ));
}
