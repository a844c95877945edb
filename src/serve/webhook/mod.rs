//! The HTTPS server that answers AdmissionReviews, and the plain one for probes and metrics.

mod body;
mod listener;
mod metrics;
mod ops;
mod reachability;
mod reply;
mod reviewer;
mod routes;

pub use listener::{address, bind, serve_reviews};
pub use metrics::Metrics;
pub use ops::serve_ops;
pub use reachability::watch_reachability;
pub use reviewer::{Cluster, Reviewer};
pub use routes::routes;
