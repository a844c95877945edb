//! What weir remembers of a job that was deleted, and how it says where a job's state still is.

use crate::policy::core::{Fix, Kind, RestorePoint, ShellCommand, checkpoint_in, question};
use crate::policy::flink::Resource;

/// Asks for the latest restore point that weir has kept under a name.
pub struct Remembered {
    pub kind: &'static Kind,
    pub namespace: String,
    pub name: String,
}
question!(Remembered => Memory, |it| "whether weir remembers an earlier {} {}", it.kind, it.name);

pub struct Memory {
    pub point: RestorePoint,
    pub is_of_delete: bool,
}

pub fn restore_command(job: &Resource) -> ShellCommand {
    ShellCommand::new("weir restore")
        .arg(job.reference())
        .in_namespace(&job.namespace)
}

/// For an edit that the operator sits on.
pub fn past_obstacle(job: &Resource) -> Fix {
    if job.blocks_every_edit {
        return "That checkpoint was only in memory, so no state is left to keep. Delete it, and create it again with state.checkpoints.dir".into();
    }
    Fix::run(
        "If it stays so, this shows how to deploy the edit from its latest restore point",
        restore_command(job),
    )
}

/// No punctuation touches the path, so that it can be copied.
pub fn describe(job: &Resource, point: &RestorePoint) -> Fix {
    let RestorePoint { path, kind, .. } = point;
    let place = match (point.exact, checkpoint_in(path)) {
        (true, _) => format!("Its latest restore point is the {kind} {path}"),
        (false, Some(_)) => format!(
            "Its latest restore point is {path} or a later chk-* in that folder (take the highest with a _metadata file)"
        ),
        (false, None) => {
            format!("Its latest restore point is the highest chk-* with a _metadata file in {path}")
        }
    };
    Fix::run(
        format!("{place} and this shows the way back to it"),
        restore_command(job),
    )
}
