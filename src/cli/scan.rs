//! `weir scan`: what is wrong or at risk in a cluster. It only reads.

use std::io::{self, Write};

use anyhow::ensure;
use clap::builder::BoolishValueParser;

use super::Exit;
use super::audit::Output;
use super::drain::kubernetes_name;
use super::flags::ConfigArgs;
use crate::cluster::KubeArgs;
use crate::cluster::installation::WeirArgs;
use crate::facts::{Gatherer, Pace};
use crate::inspect::{self, scan::scan};
use crate::jobmanager::{self, JobManagers};

use crate::policy::core::diagnostic::Severity;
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
    #[arg(short = 'A', long, env = "WEIR_ALL_NAMESPACES", value_parser = BoolishValueParser::new())]
    all_namespaces: bool,
    /// The least severity that gives exit status 1 [default: warning]
    #[arg(
        long,
        env = "WEIR_FAIL_ON",
        value_name = "SEVERITY",
        ignore_case = true,
        value_parser = super::flags::severity()
    )]
    fail_on: Option<Severity>,
    #[command(flatten)]
    access: Access,
}

// The flags that `weir explain` has too.
#[derive(clap::Args)]
pub struct Access {
    /// The namespace [default: the context's]
    #[arg(short, long, env = "WEIR_NAMESPACE", value_parser = kubernetes_name)]
    namespace: Option<String>,
    /// With json, one object that also holds what was not checked
    #[arg(
        short,
        long,
        env = "WEIR_OUTPUT",
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    pub output: Output,
    #[command(flatten)]
    job_manager: jobmanager::Args,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    weir: WeirArgs,

    #[command(flatten)]
    kube: KubeArgs,
}

impl Access {
    /// Also gives the namespace.
    pub async fn connect(&self) -> anyhow::Result<(inspect::Access, String)> {
        let given = self.config.config.is_some().then(|| self.config.load());
        let given = given.transpose()?;
        let kube_config = self.kube.config().await?;
        let namespace = self
            .namespace
            .as_ref()
            .unwrap_or(&kube_config.default_namespace)
            .clone();
        // The files that an installed weir's configuration names are in its pods, not here.
        let tls = given
            .as_ref()
            .map(|config| config.job_manager.clone())
            .unwrap_or_default();
        let job_managers =
            JobManagers::through_api_server(&self.job_manager, &tls, kube_config.clone())?;
        let client = kube::Client::try_from(kube_config)?;
        let gatherer = Gatherer::new(client, job_managers, Pace::Command);
        Ok((
            inspect::Access {
                gatherer,
                weir: self.weir.clone(),
                config: given,
            },
            namespace,
        ))
    }
}

/// `weir scan | head` must not turn findings into a success.
pub fn print(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (access, namespace) = args.access.connect().await?;
    let namespace = (!args.all_namespaces).then_some(namespace.as_str());
    let scan = scan(&access, namespace).await?;
    print(&match args.access.output {
        Output::Text => scan.to_text(namespace, Page::new(Screen::of_stdout())),
        Output::Json => scan.to_json(),
    })?;
    ensure!(
        scan.flink_deployments.is_some(),
        "could not list the FlinkDeployments"
    );
    ensure!(
        !args
            .fail_on
            .is_some_and(|least| scan.report.may_miss(least)),
        "some workloads could not be checked"
    );
    Ok(
        match scan.report.has(args.fail_on.unwrap_or(Severity::Warning)) {
            true => Exit::Findings,
            false => Exit::Fine,
        },
    )
}
