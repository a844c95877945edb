//! The HTTPS server that answers AdmissionReviews, and the plain one for probes and metrics.

mod body;
mod listener;
mod metrics;
mod ops;
mod reply;
mod reviewer;
mod routes;
mod self_test;

pub use listener::{address, bind, serve_reviews};
pub use metrics::Metrics;
pub use ops::serve_ops;
pub use reviewer::Reviewer;
pub use self_test::SelfTest;
