//! What the operator does to a job, and to its state, when its spec is edited or its resource is deleted.
//!
//! Start at `Workload::read`, which takes a stored object with its status.

mod changes;
mod effect;
mod pod_template;
mod reconcile;
mod rescale;
mod state;
#[cfg(test)]
pub mod tests;
mod upgrade;
mod workload;

use crate::policy::core::json::Document;
use crate::policy::flink::model::specs::ParsedSpec;
pub use effect::{Effect, Loss, Prediction};
pub use state::{Deletion, SAVEPOINT_ON_DELETION, protects_state, shows_state};
pub use upgrade::LAST_STATE_FALLBACK;
pub use workload::{Workload, assume_deployed, recorded_savepoint};

/// Whether the operator sees no difference between two specs, but for one key of `flinkConfiguration`.
pub fn differ_only_in(key: &str, specs: [serde_json::Value; 2]) -> bool {
    let [one, other] = specs.map(|mut spec| {
        let configuration = spec.get_mut("flinkConfiguration");
        if let Some(serde_json::Value::Object(configuration)) = configuration {
            configuration.remove(key);
        }
        Document::parse_string(spec.to_string()).ok()
    });
    match [&one, &other].map(|document| ParsedSpec::read(document.as_ref()?.root()).ok()) {
        [Some(one), Some(other)] => changes::between(&one, &other, &|_| false).is_empty(),
        _ => false,
    }
}
