//! The HTTPS server that answers AdmissionReviews, and the plain one for probes and metrics.

mod body;
mod listener;
mod metrics;
mod ops;
mod reachability;
mod reply;
mod reviewer;
mod routes;

use tokio_util::sync::CancellationToken;

pub use listener::{address, bind, serve_reviews};
pub use metrics::Metrics;
pub use ops::serve_ops;
pub use reachability::watch_reachability;
pub use reviewer::{Cluster, Reviewer};
pub use routes::routes;

/// The two steps of a graceful stop.
#[derive(Clone, Default)]
pub struct Lifecycle {
    /// Not ready, still answering, and telling each caller to reconnect.
    pub draining: CancellationToken,
    /// Taking no new connection, and finishing the reviews under way.
    pub closing: CancellationToken,
}
