//! `weir scan`: what is wrong or at risk in a cluster. It only reads.

use std::io::{self, Write};

use anyhow::ensure;
use clap::builder::BoolishValueParser;

use super::{Exit, audit::Output, flags::ConfigArgs};
use crate::cluster::{KubeArgs, installation::WeirArgs};
use crate::facts::{Gatherer, Pace};
use crate::inspect::{self, scan::scan};
use crate::jobmanager::{self, JobManagers};
use crate::policy::core::{Severity, values::kubernetes_name};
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

// The flags that `weir explain` and `weir restore` have too.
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
    output: Output,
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
    pub async fn connect(&self) -> anyhow::Result<inspect::Access> {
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
        let flag =
            |name: &str, value: Option<&str>| value.map(|value| [name, value].map(String::from));
        let file = |name, path: &Option<std::path::PathBuf>| {
            flag(name, path.as_ref().and_then(|it| it.to_str()))
        };
        let flags = [
            [
                file("--kubeconfig", &self.kube.kubeconfig),
                flag("--context", self.kube.context.as_deref()),
            ],
            [
                file("--config", &self.config.config),
                flag("--weir-namespace", self.weir.weir_namespace.as_deref()),
            ],
        ];
        Ok(inspect::Access {
            gatherer: Gatherer::new(client, job_managers, Pace::Command),
            weir: self.weir.clone(),
            config: given,
            namespace: Some(namespace),
            flags: flags.map(|it| it.into_iter().flatten().flatten().collect()),
        })
    }

    pub fn print(&self, page: Page, fields: &serde_json::Value) -> io::Result<()> {
        let text = match self.output {
            Output::Text => page.into_text(),
            Output::Json => format!("{fields:#}\n"),
        };
        match io::stdout().write_all(text.as_bytes()) {
            // `weir scan | head` must not turn findings into a success.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    let (mut access, mut page) = (args.access.connect().await?, Page::new(Screen::of_stdout()));
    access.namespace.take_if(|_| args.all_namespaces);
    let (fields, report) = scan(access, &mut page).await?;
    args.access.print(page, &fields)?;
    ensure!(
        fields["flinkDeployments"].is_number(),
        "could not list the FlinkDeployments"
    );
    ensure!(
        !args.fail_on.is_some_and(|least| report.may_miss(least)),
        "some workloads could not be checked"
    );
    Ok(if report.has(args.fail_on.unwrap_or(Severity::Warning)) {
        Exit::Findings
    } else {
        Exit::Fine
    })
}
