//! The `reconciler` section of the configuration file.

use std::num::NonZeroU32;
use std::time::Duration;

use jiff::SignedDuration;
use serde::Deserialize;

use crate::policy::core::values::{dns_name, dns_names};

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ReconcilerSettings {
    /// Empty means `registration.onlyNamespaces`, or else all.
    #[serde(deserialize_with = "dns_names")]
    pub namespaces: Vec<String>,
    #[serde(deserialize_with = "dns_name")]
    pub lease_name: String,
    /// By default the pod's own namespace, or the kubeconfig's.
    pub lease_namespace: Option<String>,
    pub lease_seconds: NonZeroU32,
    /// How long a resource must be left alone before weir annotates it.
    pub quiet_seconds: u32,
    /// How long a JobManager must stay up to count as recovered.
    pub stable_seconds: u32,
    /// How long a delete may wait for jobs that are on their way out, and the longest pause between looks at it.
    pub stuck_after_seconds: u32,
    /// How often a lasting finding's Event is renewed, and the longest pause before a JobManager is asked again.
    pub recheck_seconds: NonZeroU32,
    /// Whether `weir_finding` names each resource that has a finding. The operations port otherwise shows no names.
    pub finding_metrics: bool,
}

impl Default for ReconcilerSettings {
    fn default() -> Self {
        Self {
            namespaces: Vec::new(),
            lease_name: "weir".into(),
            lease_namespace: None,
            lease_seconds: const { NonZeroU32::new(15).expect("not zero") },
            quiet_seconds: 3,
            stable_seconds: 600,
            stuck_after_seconds: 60,
            recheck_seconds: const { NonZeroU32::new(600).expect("not zero") },
            finding_metrics: false,
        }
    }
}

impl ReconcilerSettings {
    pub fn stable(&self) -> SignedDuration {
        SignedDuration::from_secs(self.stable_seconds.into())
    }

    pub fn stuck_after(&self) -> SignedDuration {
        SignedDuration::from_secs(self.stuck_after_seconds.into())
    }

    pub fn recheck(&self) -> Duration {
        Duration::from_secs(self.recheck_seconds.get().into())
    }
}
