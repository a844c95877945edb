//! How people say where JobManagers are.

use super::address::UrlTemplate;

#[derive(Clone, Debug, Default, clap::Args)]
#[group(id = "jobmanager")]
pub struct Args {
    /// Where JobManagers answer, with {name} and {namespace} [default: each cluster's REST Service]
    #[arg(long, env = "WEIR_JOBMANAGER_URL", value_name = "TEMPLATE")]
    pub jobmanager_url: Option<UrlTemplate>,
}
