//! The chart, the plain manifests, the monitoring files and the image.

mod availability;
mod balancer;
mod callers;
mod chart;
mod confinement;
mod exercise;
mod helm;
mod image;
mod lifecycle;
mod monitoring;
mod pod;
mod reachability;
mod registrations;
mod release;
mod upgrades;

use std::path::{Path, PathBuf};

const WEIR: &str = env!("CARGO_BIN_EXE_weir");

fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

/// The elements of a JSON array, or none.
fn items(array: &serde_json::Value) -> &[serde_json::Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}
