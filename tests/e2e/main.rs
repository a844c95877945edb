//! weir's image and chart, the Flink operator and Flink, as pods on a real cluster.
//!
//! It runs only by name, and only on the cluster that `WEIR_E2E_KUBECONFIG` names. See docs/testing.md.

mod availability;
mod cluster;
mod flink;
mod install;
mod jobs;
mod release;
mod state;
mod writer;
