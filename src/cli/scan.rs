//! `weir scan`: what is wrong or at risk in a cluster. It only reads.

use anyhow::ensure;

use super::{
    Exit,
    access::{AccessArgs, OutputArgs},
};
use crate::inspect::scan::scan;
use crate::policy::core::Severity;
use crate::render::{Page, Screen};

const EXAMPLES: &str = "\
Examples:
  weir scan                       The context's namespace, and weir's own installation
  weir scan -A --fail-on error    Every namespace, for cron: fails only on what is broken now
  weir scan -n team-a -o json | jq -r '.findings[].remedy'

It changes nothing, and works before weir is installed.
Exit status: 0 nothing but notes, 1 a warning or an error, 2 could not run or could not list the FlinkDeployments,
or with --fail-on could not check some workload.";

/// Report what is wrong or at risk in a cluster, each with its remedy
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Scan every namespace, whatever --namespace says
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// The least severity that gives exit status 1 [default: warning]
    #[arg(
        long,
        value_name = "SEVERITY",
        ignore_case = true,
        value_parser = super::flags::severity()
    )]
    fail_on: Option<Severity>,
    #[command(flatten)]
    access: AccessArgs,
    #[command(flatten)]
    output: OutputArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mut access, mut page) = (args.access.connect().await?, Page::new(Screen::of_stdout()));
    access.namespace.take_if(|_| args.all_namespaces);
    let (fields, report) = scan(access, &mut page).await?;
    args.output.print(page, &fields)?;
    ensure!(
        fields["flinkDeployments"].is_number(),
        "could not list the FlinkDeployments"
    );
    ensure!(
        !args.fail_on.is_some_and(|least| report.may_miss(least)),
        "some workloads could not be checked"
    );
    Ok(Exit::fine_if(
        !report.has(args.fail_on.unwrap_or(Severity::Warning)),
    ))
}
