//! `weir check`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::Exit;
use super::audit::Output;
use super::flags::ConfigArgs;
use crate::audit::view::Screen;
use crate::check::report::Report;
use crate::check::writes::Inputs;
use crate::check::{admission, documents};
use crate::policy::decision::Verdict;

const EXAMPLES: &str = "\
Examples:
  weir check deployment.yaml                      A new object, or a saved AdmissionReview
  weir check --old live.yaml --new next.yaml      An edit of the spec, the status or both
  weir check --old main/ --new branch/ -o json    Folders, paired by kind, namespace and name
  helm template . | weir check --config weir.yaml -
  kubectl get flinkdeployment analytics -o yaml | weir check --delete -

Exit status: 0 admitted, 1 something would be refused, 2 could not check everything.";

/// Give the server's verdict on manifests or saved reviews, with no cluster
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, group = clap::ArgGroup::new("input").required(true).multiple(true))]
pub struct Args {
    /// The same as --new
    #[arg(value_name = "FILE", group = "input")]
    files: Vec<PathBuf>,
    /// Objects to write, or saved reviews: a YAML or JSON file, a folder, or - for standard input
    #[arg(long, env = "WEIR_NEW", value_name = "FILE", group = "input")]
    new: Vec<PathBuf>,
    /// Objects as they are stored. A new object that has none here is created
    #[arg(long, env = "WEIR_OLD", value_name = "FILE")]
    old: Vec<PathBuf>,
    /// Stored objects to delete
    #[arg(long, env = "WEIR_DELETE", value_name = "FILE", group = "input")]
    delete: Vec<PathBuf>,
    /// Who writes, such as system:serviceaccount:flink:flink-operator [default: a saved review's user, or a person]
    #[arg(long = "as", alias = "user", env = "WEIR_AS", value_name = "USER")]
    user: Option<String>,
    /// The namespace of objects that name none [default: the stored object's, or default]
    #[arg(short, long, env = "WEIR_NAMESPACE", value_name = "NAME")]
    namespace: Option<String>,
    /// With json, one object that lists the results
    #[arg(
        short,
        long,
        env = "WEIR_OUTPUT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
    /// Not used: kubectl's flag is accepted so that one alias can serve every command
    #[arg(long, hide = true)]
    context: Option<String>,
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let config = args.config.load()?;
    let new = [args.files, args.new].concat();
    let dashes = [&new, &args.old, &args.delete]
        .into_iter()
        .flatten()
        .filter(|path| path.as_os_str() == "-");
    ensure!(dashes.count() <= 1, "standard input can be read only once");
    let inputs = Inputs {
        old: documents::read(&args.old)?,
        new: documents::read(&new)?,
        deleted: documents::read(&args.delete)?,
    };
    ensure!(
        !inputs.new.is_empty() || !inputs.deleted.is_empty(),
        "found nothing to check: the input holds no object"
    );

    let plan = inputs.plan(args.namespace.as_deref(), &config)?;
    let mut report = Report::new(plan.skipped, plan.notes);
    for write in plan.writes {
        let source = write.source.clone();
        let outcome = admission::admit(write, args.user.as_deref(), &config);
        report.add(outcome.with_context(|| format!("cannot check {source}"))?);
    }
    let mut out = BufWriter::new(io::stdout());
    let written = match args.output {
        Output::Text => report.write_text(Screen::of_stdout(), &mut out),
        Output::Json => report.write_json(&mut out),
    };
    match written.and_then(|()| out.flush()) {
        // A refusal must fail a pipeline even if nobody reads the rest of the report.
        _ if report.verdict() == Verdict::Refused => Ok(Exit::Findings),
        written => Ok(written.map(|()| Exit::Fine)?),
    }
}
