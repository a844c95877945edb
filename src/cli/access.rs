//! The flags of the commands that act on a cluster with the caller's rights.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::flags::ConfigArgs;
use crate::cluster::{KubeArgs, installation::WeirArgs};
use crate::facts::{Gatherer, Pace};
use crate::inspect::Access;
use crate::jobmanager::{self, JobManagers};
use crate::policy::core::values::kubernetes_name;
use crate::render::{Output, Page};

#[derive(clap::Args)]
pub struct AccessArgs {
    /// The namespace [default: the context's]
    #[arg(short, long, value_parser = kubernetes_name)]
    namespace: Option<String>,
    #[command(flatten)]
    job_manager: jobmanager::Args,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    weir: WeirArgs,
    #[command(flatten)]
    kube: KubeArgs,
}

impl AccessArgs {
    pub async fn connect(self) -> anyhow::Result<Access> {
        let config = self
            .config
            .config
            .is_some()
            .then(|| self.config.load())
            .transpose()?;
        let cluster = self.kube.config().await?;
        // The files that an installed weir's configuration names are in its pods, not here.
        let tls = config.clone().unwrap_or_default().job_manager;
        let job_managers =
            JobManagers::through_api_server(&self.job_manager, &tls, cluster.clone())?;
        let file = |path: Option<PathBuf>| path.map(|it| it.display().to_string());
        let flags = [
            [
                ("--kubeconfig", file(self.kube.kubeconfig)),
                ("--context", self.kube.context),
            ],
            [
                ("--config", file(self.config.config)),
                ("--weir-namespace", self.weir.weir_namespace.clone()),
            ],
        ];
        Ok(Access {
            namespace: self.namespace.or(Some(cluster.default_namespace.clone())),
            gatherer: Gatherer::new(cluster.try_into()?, job_managers, Pace::Command),
            weir: self.weir,
            config,
            flags: flags.map(|it| {
                it.into_iter()
                    .filter_map(|(flag, value)| Some([flag.into(), value?]))
                    .flatten()
                    .collect()
            }),
        })
    }
}

#[derive(clap::Args)]
pub struct OutputArgs {
    /// With json, one object that also holds what was not checked
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
}

impl OutputArgs {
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
