//! The flags of `weir serve`, with those of each part.

use std::net::SocketAddr;

use super::webhook::address;
use crate::audit::LogArgs;
use crate::certs::TlsArgs;
use crate::cluster::KubeArgs;
use crate::jobmanager;
use crate::policy::core::values::kubernetes_name;

#[derive(clap::Args)]
pub struct Options {
    /// HTTPS: POST /validate and POST /mutate
    #[arg(long, value_name = "ADDR", default_value = "[::]:10250", value_parser = address)]
    pub listen: SocketAddr,
    /// HTTP: /healthz, /readyz and /metrics
    #[arg(long, value_name = "ADDR", default_value = "[::]:8080", value_parser = address)]
    pub ops_listen: SocketAddr,
    #[command(flatten)]
    pub tls: TlsArgs,
    #[command(flatten)]
    pub audit: LogArgs,
    /// Keep recent refusals, warnings, edits and findings in a ConfigMap in this namespace, where `weir audit` finds them
    #[arg(long, value_name = "NAMESPACE", value_parser = kubernetes_name)]
    pub audit_history: Option<String>,
    #[command(flatten)]
    pub kube: KubeArgs,
    #[command(flatten)]
    pub job_managers: jobmanager::Args,
    /// Only answer reviews
    #[arg(long)]
    pub no_reconciler: bool,
    /// After SIGTERM, fail /readyz but keep answering for this long, while the Service drops this pod
    #[arg(long, value_name = "SECONDS", default_value_t = 0)]
    pub drain_seconds: u64,
}
