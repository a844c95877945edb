//! weir behind a real Argo CD, and behind a stand-in for Flux.

mod argo_chart;
mod argo_deletes;
mod argo_edits;
mod argo_health;
mod flux;
#[allow(dead_code, reason = "the chart's own tests use the rest")]
#[path = "../../cluster/install/pod.rs"]
mod pod;
mod team;

use team::WEIR;

/// The elements of a JSON array, or none.
fn items(array: &serde_json::Value) -> &[serde_json::Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
