//! What each part's metrics have in common.

use prometheus_client::registry::Metric;

pub use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
pub use prometheus_client::registry::Registry;

pub type Labels<const N: usize> = [(&'static str, &'static str); N];

pub fn register<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
