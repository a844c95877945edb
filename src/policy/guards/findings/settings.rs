//! The `reconciler` section of the configuration file.

use std::{num::NonZeroU32, time::Duration};

use jiff::SignedDuration;
use serde::Deserialize;
use smart_default::SmartDefault;

use crate::policy::core::values::{self, dns_name, dns_names};

#[derive(Clone, Debug, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ReconcilerSettings {
    /// Empty means `registration.onlyNamespaces`, or else all.
    #[serde(deserialize_with = "dns_names")]
    pub namespaces: Vec<String>,
    #[serde(deserialize_with = "dns_name")]
    #[default = "weir"]
    pub lease_name: String,
    /// By default the pod's own namespace, or the kubeconfig's.
    pub lease_namespace: Option<String>,
    #[default(values::positive(15))]
    pub lease_seconds: NonZeroU32,
    /// How long a resource must be left alone before weir annotates it.
    #[default = 3]
    pub quiet_seconds: u32,
    /// How long a JobManager must stay up to count as recovered.
    #[default = 600]
    pub stable_seconds: u32,
    /// How long a delete may wait for jobs that are on their way out, and the longest pause between looks at it.
    #[default = 60]
    pub stuck_after_seconds: u32,
    /// How often a lasting finding's Event is renewed, and the longest pause before a JobManager is asked again.
    #[default(values::positive(600))]
    pub recheck_seconds: NonZeroU32,
    /// Whether `weir_finding` names each resource that has a finding. The operations port otherwise shows no names.
    pub finding_metrics: bool,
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
