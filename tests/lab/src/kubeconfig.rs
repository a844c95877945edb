//! A kubeconfig for a server that is no control plane: a fake, or a closed port.

use std::path::{Path, PathBuf};

use serde_json::json;

use crate::watchdog::write_file;

/// Writes one with no credentials into `folder`.
pub fn anonymous_kubeconfig(folder: &Path, server: &str) -> PathBuf {
    let config = json!({
        "current-context": "anonymous",
        "clusters": [{"name": "anonymous", "cluster": {"server": server}}],
        "contexts": [{"name": "anonymous", "context": {"cluster": "anonymous"}}],
    });
    write_file(folder, "kubeconfig", config.to_string())
}
