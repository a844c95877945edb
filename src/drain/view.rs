//! Says what a plan holds, and what is left to do after it.

use super::plan::{Fate, Obstacle, Plan, Step};
use super::resource::Resource;
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::restore_point::RestorePoint;
use crate::render::say;

pub const DURABLE_DIRECTORY: &str = "give --savepoint-dir a URI such as s3://BUCKET/FOLDER, or file: and a folder on a lasting volume that all pods mount";
const SUSPENSION: &str = "spec:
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
        let is_terminating = survey.subject().is_some_and(Resource::is_terminating);
        let state = if is_terminating {
            ", which is being deleted"
        } else {
            ""
        };
        say(&format!("Plan for {}{state}:", self.name()));
        for step in &self.resources {
            let Resource { git, label, .. } = &step.subject;
            let verbs = match (git, clears_cluster) {
                _ if step.subject.is_terminating() => ["", "wait for its delete"],
                (Some(_), _) => ["suspend it in Git with a savepoint", "remove it from Git"],
                (None, true) => ["suspend it with a savepoint, then delete it", "delete it"],
                (None, false) => ["suspend it with a savepoint", "stop it"],
            };
            self.show_step(step, verbs);
            match step.fate {
                Fate::Save if git.is_some() => {
                    SUSPENSION
                        .lines()
                        .for_each(|line| say(&format!("      {line}")));
                    for (key, value) in &step.keys {
                        say(&format!(
                            "          {key}: {:?}",
                            RestorePoint::at(value).path
                        ));
                    }
                }
                Fate::Held(Obstacle::NotRunning(_)) if clears_cluster && git.is_none() => {
                    let mut purpose = "To give up only this one";
                    if self.options.protects(&step.subject) != Some(false) {
                        advise(self.lift(
                            "To give up only this one, lift its protection",
                            label,
                            false,
                        ));
                        purpose = "Then delete it";
                    }
                    advise(Fix::run(
                        purpose,
                        self.options.kubectl(&format!("delete {label}")),
                    ));
                }
                _ => {}
            }
        }
        for step in &self.jobs {
            self.show_step(step, ["stop it with a savepoint", "cancel it"]);
        }
        if let (Err(unknown), true) = (&survey.jobs, clears_cluster) {
            say(&format!(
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
        let mut ways_on: Vec<Fix> = Vec::new();
        let what = match &step.fate {
            Fate::Save => save.into(),
            Fate::Saved(_) => format!("{remove}; it is suspended with a savepoint"),
            Fate::NothingToLose => format!("{remove}; it has no state to save"),
            Fate::Discard => format!("{remove} with no savepoint, and DISCARD its state"),
            Fate::Leaving => "wait for it; it is terminating already".into(),
            Fate::Held(Obstacle::Protected {
                label,
                is_in_git,
                is_certain,
            }) => {
                ways_on.push("Without --discard-state it is saved".into());
                if let (Err(why), false) = (&self.options.protects_namespace, is_certain) {
                    ways_on.push(format!("Or give weir's configuration with --config, since the cluster's is unknown: {why}").into());
                }
                ways_on.push(self.lift("Or lift the protection", label, *is_in_git));
                format!(
                    "not discarded, because {label} {} protected",
                    if *is_certain { "is" } else { "may be" }
                )
            }
            Fate::Held(Obstacle::NotRunning(state)) => {
                ways_on.push("Run this again once it runs, or give up the state of every job with --discard-state".into());
                format!("cannot be saved, because it is {state}")
            }
            Fate::Held(Obstacle::Directory(fault)) => {
                ways_on.push(format!("To go on, {DURABLE_DIRECTORY}").into());
                format!("cannot be saved, because its savepoint directory is {fault}")
            }
            Fate::Held(Obstacle::BlueGreenChild) => {
                ways_on.push("Set job.state: suspended and job.upgradeMode: savepoint in its parent's template".into());
                "left alone, because its FlinkBlueGreenDeployment would undo a change".into()
            }
        };
        say(&format!("  {}: {what}", step.label));
        show_path(step);
        ways_on.into_iter().for_each(advise);
    }

    fn lift(&self, purpose: &str, label: &str, is_in_git: bool) -> Fix {
        match is_in_git {
            true => {
                format!("{purpose}: annotate {label} with {PROTECT_STATE}: \"false\" in Git").into()
            }
            false => Fix::run(
                purpose,
                self.options.kubectl(&format!(
                    "annotate --overwrite {label} {PROTECT_STATE}=false"
                )),
            ),
        }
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
            .find_map(|step| step.subject.git.as_ref())
        else {
            return false;
        };
        say(&format!(
            "{} ({app}) would undo a change by weir. In Git, with a sync after each step:",
            app.tool_name()
        ));
        say(
            "  1. Make the edits above, if any. Then run this again, and note the savepoints' paths.",
        );
        say("  2. Remove each job's manifest.");
        if self.survey.clears_cluster {
            say(&format!(
                "  3. Once they are gone, remove flinkdeployment/{}.",
                self.options.name
            ));
        }
        true
    }

    /// For a plan that leaves the drain nothing to do. Returns whether that is the end of it.
    pub fn conclude(&self) -> bool {
        let (name, clears_cluster) = (self.name(), self.survey.clears_cluster);
        let Some(subject) = self.survey.subject() else {
            say(&format!("The {name} is gone."));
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
            (_, true) if clears_cluster => {
                say(&format!("{state} The operator can now finish its delete."))
            }
            (_, true) => say(&format!(
                "The {name} is being deleted already, so it cannot be suspended."
            )),
            (Some(app), _) => say(&format!(
                "{state} It is now safe to delete: remove it from Git ({app})."
            )),
            (None, _) => {
                say(&format!("{state} It is now safe to delete:"));
                say(&format!(
                    "  {}",
                    self.options.kubectl(&format!("delete {}", subject.label))
                ));
            }
        }
        clears_cluster || !subject.is_terminating()
    }
}

fn show_path<T>(step: &Step<T>) {
    match &step.fate {
        Fate::Save => {}
        Fate::Saved(path) => say(&format!("Savepoint of {}: {path}", step.label)),
        _ => step.last_point.iter().for_each(show_last_point),
    }
}

pub fn show_last_point(
    RestorePoint {
        kind, path, exact, ..
    }: &RestorePoint,
) {
    let later = if *exact {
        ""
    } else {
        ", or a later chk-* beside it"
    };
    say(&format!(
        "    The last known {kind}, which may be old{later}: {path}"
    ));
}

/// A command gets a line of its own, to be copied.
pub fn advise(Fix { text, command }: Fix) {
    say(&format!(
        "    {text}{}",
        if command.is_some() { ':' } else { '.' }
    ));
    command.inspect(|command| say(&format!("      {command}")));
}
