//! Says what a plan holds, and what is left to do after it.

use super::Outcome;
use super::options::Options;
use super::plan::{Fate, Obstacle, Plan, Step, Survey};
use super::resource::Resource;
use crate::policy::core::annotations::PROTECT_STATE;
use crate::policy::core::diagnostic::Fix;
use crate::policy::core::restore_point::RestorePoint;
use crate::policy::flink::Job;
use crate::render::say;

pub const DURABLE_DIRECTORY: &str = "give --savepoint-dir a URI such as s3://BUCKET/FOLDER, or file: and a folder on a lasting volume that all pods mount";

pub fn job_label(job: &Job) -> String {
    format!("{} ({})", job.name, job.id)
}

pub fn plan(plan: &Plan, survey: &Survey, options: &Options) {
    let is_settled = |step: &Step<_>| {
        matches!(step.fate, Fate::Saved(_) | Fate::NothingToLose) && !plan.suspends(step)
    };
    if !plan.clears_cluster && plan.resources.iter().all(is_settled) {
        return plan
            .resources
            .iter()
            .for_each(|step| paths(&step.subject.label, step));
    }
    if plan.resources.is_empty() && plan.jobs.is_empty() {
        return;
    }
    let what = if plan.clears_cluster {
        "session cluster"
    } else {
        "job"
    };
    let is_terminating = plan.clears_cluster
        && survey
            .cluster
            .as_ref()
            .is_some_and(|it| it.is_terminating());
    let state = if is_terminating {
        ", which is being deleted"
    } else {
        ""
    };
    say(&format!(
        "Plan for {what} {}/{}{state}:",
        options.namespace, options.name
    ));
    for step in &plan.resources {
        let resource = &step.subject;
        let verbs = match (&resource.git, plan.clears_cluster) {
            _ if resource.is_terminating() => ["", "wait for its delete"],
            (Some(_), _) => ["suspend it in Git with a savepoint", "remove it from Git"],
            (None, true) => ["suspend it with a savepoint, then delete it", "delete it"],
            (None, false) => ["suspend it with a savepoint", "stop it"],
        };
        line(&resource.label, step, verbs, options);
        match step.fate {
            Fate::Save if resource.git.is_some() => manifest_edit(step),
            Fate::Held(Obstacle::NotRunning(_))
                if plan.clears_cluster && resource.git.is_none() =>
            {
                let delete = options.kubectl(&format!("delete {}", resource.label));
                advise(&Fix::run("To give up only this one", delete));
            }
            _ => {}
        }
    }
    for step in &plan.jobs {
        line(
            &job_label(&step.subject),
            step,
            ["stop it with a savepoint", "cancel it"],
            options,
        );
    }
    if let (Err(unknown), true) = (&survey.jobs, plan.clears_cluster) {
        say(&format!(
            "  Then look again for other jobs. For now {unknown}"
        ));
    }
}

fn line<T>(label: &str, step: &Step<T>, [save, remove]: [&str; 2], options: &Options) {
    let what = match &step.fate {
        Fate::Save => save.into(),
        Fate::Saved(_) => format!("{remove}; it is suspended with a savepoint"),
        Fate::NothingToLose => format!("{remove}; it has no state to save"),
        Fate::Discard => format!("{remove} with no savepoint, and DISCARD its state"),
        Fate::Leaving => "wait for it; it is terminating already".into(),
        Fate::Held(Obstacle::Protected {
            label,
            is_certain: true,
            ..
        }) => format!("not discarded, because {label} is protected"),
        Fate::Held(Obstacle::Protected { label, .. }) => {
            format!("not discarded, because {label} may be protected")
        }
        Fate::Held(Obstacle::NotRunning(state)) => {
            format!("cannot be saved, because it is {state}")
        }
        Fate::Held(Obstacle::PodDisk) => {
            "cannot be saved, because its savepoint directory is on the pods' own disk".into()
        }
        Fate::Held(Obstacle::BlueGreenChild) => {
            "left alone, because its FlinkBlueGreenDeployment would undo a change".into()
        }
    };
    say(&format!("  {label}: {what}"));
    paths(label, step);
    if let Fate::Held(obstacle) = &step.fate {
        ways_on(obstacle, options).iter().for_each(advise);
    }
}

fn paths<T>(label: &str, step: &Step<T>) {
    match &step.fate {
        Fate::Save => {}
        Fate::Saved(path) => say(&format!("Savepoint of {label}: {path}")),
        _ => last_point(step.last_point.as_ref()),
    }
}

pub fn last_point(point: Option<&RestorePoint>) {
    if let Some(RestorePoint {
        kind, path, exact, ..
    }) = point
    {
        let later = if *exact {
            ""
        } else {
            ", or a later chk-* beside it"
        };
        say(&format!(
            "    The last known {kind}, which may be old{later}: {path}"
        ));
    }
}

fn ways_on(obstacle: &Obstacle, options: &Options) -> Vec<Fix> {
    match obstacle {
        Obstacle::Protected {
            label,
            is_in_git,
            is_certain,
        } => {
            let mut ways = vec!["Without --discard-state it is saved".into()];
            if let (Err(why), false) = (&options.protects_namespace, is_certain) {
                ways.push(format!("Or give weir's configuration with --config, since the cluster's is unknown: {why}").into());
            }
            ways.push(match is_in_git {
                true => format!("Or lift the protection: annotate {label} with {PROTECT_STATE}: \"false\" in Git").into(),
                false => Fix::run(
                    "Or lift the protection",
                    options.kubectl(&format!("annotate --overwrite {label} {PROTECT_STATE}=false")),
                ),
            });
            ways
        }
        Obstacle::NotRunning(_) => vec![
            "Run this again once it runs, or give up the state of every job with --discard-state"
                .into(),
        ],
        Obstacle::PodDisk => vec![format!("To go on, {DURABLE_DIRECTORY}").into()],
        Obstacle::BlueGreenChild => vec![
            "Set job.state: suspended and job.upgradeMode: savepoint in its parent's template"
                .into(),
        ],
    }
}

/// A command gets a line of its own, to be copied.
pub fn advise(fix: &Fix) {
    match &fix.command {
        Some(command) => {
            say(&format!("    {}:", fix.text));
            say(&format!("      {command}"));
        }
        None => say(&format!("    {}.", fix.text)),
    }
}

fn manifest_edit(step: &Step<Resource>) {
    let lines = [
        "spec:",
        "  job:",
        "    state: suspended",
        "    upgradeMode: savepoint",
        "  flinkConfiguration:",
    ];
    let keys = step
        .keys
        .iter()
        .map(|(key, value)| format!("    {key}: {:?}", RestorePoint::at(value).path));
    for line in lines.map(String::from).into_iter().chain(keys) {
        say(&format!("      {line}"));
    }
}

/// Says what is left to do in Git, if anything.
pub fn steps_in_git(plan: &Plan, options: &Options) -> bool {
    let is_left = |step: &&Step<Resource>| {
        plan.clears_cluster || plan.suspends(step) || matches!(step.fate, Fate::Held(_))
    };
    let left = plan
        .resources
        .iter()
        .filter(is_left)
        .map(|step| &step.subject);
    let Some(app) = left
        .filter(|it| !it.is_terminating())
        .find_map(|it| it.git.as_ref())
    else {
        return false;
    };
    say(&format!(
        "{} ({app}) would undo a change by weir. In Git, with a sync after each step:",
        app.tool_name()
    ));
    say("  1. Make the edits above, if any. Then run this again, and note the savepoints' paths.");
    say("  2. Remove each job's manifest.");
    if plan.clears_cluster {
        say(&format!(
            "  3. Once they are gone, remove flinkdeployment/{}.",
            options.name
        ));
    }
    true
}

/// For a plan that leaves the drain nothing to do.
pub fn conclusion(plan: &Plan, survey: &Survey, options: &Options) -> Outcome {
    let name = format!("{}/{}", options.namespace, options.name);
    let subject = if plan.clears_cluster {
        survey.cluster.as_ref()
    } else {
        survey.resources.first()
    };
    let Some(subject) = subject else {
        say(&format!(
            "{} {name} is gone.",
            if plan.clears_cluster {
                "Session cluster"
            } else {
                "Job"
            }
        ));
        return Outcome::Done;
    };
    if steps_in_git(plan, options) {
        return if options.dry_run {
            Outcome::Done
        } else {
            Outcome::Unfinished
        };
    }
    let state = match plan.clears_cluster {
        true => format!("No job is left on {name}."),
        false => format!("Job {name} does not run."),
    };
    match &subject.git {
        _ if subject.is_terminating() && !plan.clears_cluster => {
            say(&format!(
                "Job {name} is being deleted already, so it cannot be suspended."
            ));
            return Outcome::Unfinished;
        }
        _ if subject.is_terminating() => {
            say(&format!("{state} The operator can now finish its delete."))
        }
        Some(app) => say(&format!(
            "{state} It is now safe to delete: remove it from Git ({app})."
        )),
        None => {
            say(&format!("{state} It is now safe to delete:"));
            say(&format!(
                "  {}",
                options.kubectl(&format!("delete {}", subject.label))
            ));
        }
    }
    Outcome::Done
}
