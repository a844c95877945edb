//! `weir check`.

use std::io::{self, BufWriter, Write};

use anyhow::bail;

use super::{Exit, flags::ConfigArgs};
use crate::check::{Check, output};
use crate::policy::core::Severity;
use crate::render::Screen;

const EXAMPLES: &str = "\
Examples:
  weir check deployment.yaml                      A new object, or a saved AdmissionReview
  weir check --old live.yaml --new next.yaml      An edit of the spec, the status or both
  weir check --old main/ --new branch/ --prune    A pull request: what happens to each job?
  weir check . --exclude templates -o github      Annotations in GitHub Actions
  helm template . | weir check --config weir.yaml -
  kubectl get flinkdeployment analytics -o yaml | weir check --delete -

Exit status: 0 admitted, 1 something would be refused (see --fail-on), 2 could not check everything.";

/// Give the server's verdict on manifests or saved reviews, with no cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("input").required(true).multiple(true))]
pub struct Args {
    #[command(flatten)]
    check: Check,
    /// The least severity that gives exit status 1
    #[arg(long, value_name = "SEVERITY", default_value = "error", value_parser = super::flags::severity(), ignore_case = true)]
    fail_on: Severity,
    /// Text for people, JSON with every result, SARIF 2.1.0, or annotations for GitHub Actions
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
    #[command(flatten)]
    config: ConfigArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    Text,
    Json,
    Sarif,
    Github,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let report = args.check.run(args.config.load()?)?;
    let mut out = BufWriter::new(io::stdout());
    let written = match args.output {
        Output::Text => output::write_text(&report, Screen::of_stdout(), &mut out),
        Output::Json => output::write_json(&report, &mut out),
        Output::Sarif => output::write_sarif(&report, &mut out),
        Output::Github => output::write_github(&report, &mut out),
    };
    let written = written.and_then(|()| out.flush());
    // A pipeline must fail even if nobody reads the rest of the report.
    if !report.unreadable.is_empty() {
        let causes = Vec::from_iter(report.unreadable.into_iter().map(|it| it.message));
        bail!("{}", causes.join("\nweir: "));
    }
    if report
        .problems()
        .iter()
        .any(|it| it.severity <= args.fail_on)
    {
        return Ok(Exit::Findings);
    }
    Ok(written.map(|()| Exit::Fine)?)
}
