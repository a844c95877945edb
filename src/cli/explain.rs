//! `weir explain`: one object on one screen. It only reads.

use super::{
    Exit,
    access::{AccessArgs, OutputArgs},
};
use crate::inspect::{Reference, explain::explain};
use crate::render::{Page, Screen};

const EXAMPLES: &str = "\
Examples:
  weir explain flinkdeployment/orders -n team-a
  weir explain sparkapplication/nightly -o json

It changes nothing, needs only rights in the object's namespace, and works before weir is installed.
Exit status: 0 nothing is wrong, 1 something is wrong or at risk, 2 could not read the object.";

/// Say why a job is not running, what was done to it, and what a restart or a delete would do
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// A Flink or Spark resource
    #[arg(value_name = "KIND/NAME")]
    object: Reference,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let mut page = Page::new(Screen::of_stdout());
    let (fields, finds_fault) =
        explain(args.access.connect().await?, &args.object, &mut page).await?;
    args.output.print(page, &fields)?;
    Ok(Exit::fine_if(!finds_fault))
}
