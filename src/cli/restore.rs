//! `weir restore`: where a job's state is, and the edit that brings it back.

use super::{
    Exit,
    access::{AccessArgs, OutputArgs},
};
use crate::inspect::{Reference, restore};
use crate::policy::core::secrets::HIDDEN;
use crate::render::{Page, Screen, confirm};

const EXAMPLES: &str = "\
Examples:
  weir restore flinkdeployment/orders -n team-a    List its restore points, and print the edit
  weir restore flinksessionjob/views --apply       Make that edit, after asking
  weir restore flinkdeployment/orders --from s3://savepoints/savepoint-1f2e3d-0a1b2c3d4e5f

It works for a deleted job too. It cannot look into storage, and never deletes or creates a job.
Exit status: 0 it printed or made the edit, 1 it could not, 2 could not run.";

/// List a job's restore points, and print the edit that restores one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A FlinkDeployment or a FlinkSessionJob
    #[arg(value_name = "KIND/NAME")]
    object: Reference,
    /// The savepoint or chk-* folder to restore [default: the first that is listed]
    #[arg(long, hide_env_values = true, value_name = "PATH", value_parser = snapshot)]
    from: Option<String>,
    /// Make the edit, after asking
    #[arg(long)]
    apply: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    output: OutputArgs,
}

fn snapshot(text: &str) -> Result<String, &'static str> {
    let path = text.trim();
    let last = path
        .trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default();
    let is_job_id = last.len() == 32 && last.bytes().all(|byte| byte.is_ascii_hexdigit());
    if !(path.starts_with('/') || path.contains(":/"))
        || path.contains(HIDDEN)
        || path.contains(char::is_control)
    {
        Err("give the whole path, such as s3://BUCKET/FOLDER/chk-42")
    } else if is_job_id || ["chk-N", "chk-*"].contains(&last) {
        Err(
            "Flink needs one checkpoint: list the job's folder, and give its highest chk-* that has a _metadata file",
        )
    } else {
        Ok(path.to_owned())
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut page = Page::new(Screen::of_stdout());
    let (fields, way_back) = restore::find(
        args.access.connect().await?,
        &args.object,
        args.from.as_deref(),
        &mut page,
    )
    .await?;
    args.output.print(page, &fields)?;
    match way_back.patch() {
        _ if !args.apply => return Ok(way_back.plan.map_or(Exit::Findings, |_| Exit::Fine)),
        Ok(patch) if args.yes || confirm()? => {
            way_back.apply(patch).await?;
            eprintln!(
                "Applied. Put the same lines in its manifest, so that the next deployment keeps the state."
            );
            return Ok(Exit::Fine);
        }
        Ok(_) => eprintln!("Nothing has changed."),
        Err(why) => eprintln!("Not applied: {why}."),
    }
    Ok(Exit::Findings)
}
