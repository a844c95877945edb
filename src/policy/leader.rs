//! Tells an operator pod that is active from one that has been replaced. In doubt, it is active.

use jiff::Timestamp;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum LeaderStatus {
    #[default]
    Active,
    /// Says how weir knows that another pod has taken over.
    Deposed(String),
}

#[derive(Clone, Debug, Default)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub account: String,
    pub terminating: bool,
}

#[derive(Clone, Debug)]
pub struct Lease {
    pub name: String,
    /// Whether the configuration names it as an operator's.
    pub is_operators: bool,
    pub holder: String,
    pub expires: Option<Timestamp>,
}

impl Lease {
    /// controller-runtime adds `_` and a random id to the pod's name.
    pub fn holder_pod(&self) -> &str {
        self.holder.split('_').next().unwrap_or_default()
    }
}

/// By the pod alone. `found` is the pod of that name, if the API server still has one.
pub fn by_pod(token_pod_uid: Option<&str>, found: Option<&Pod>) -> LeaderStatus {
    match found {
        Some(pod) if token_pod_uid.is_some_and(|uid| uid != pod.uid) => {
            LeaderStatus::Deposed("its pod has been replaced".into())
        }
        Some(pod) if pod.terminating => LeaderStatus::Deposed("its pod is terminating".into()),
        Some(_) => LeaderStatus::Active,
        None => LeaderStatus::Deposed("its pod is gone".into()),
    }
}

/// The operator Leases that someone other than the writer holds now.
pub fn rival_leases<'a>(writer: &Pod, leases: &'a [Lease], now: Timestamp) -> Vec<&'a Lease> {
    let in_force = || {
        leases
            .iter()
            .filter(|lease| lease.expires.is_some_and(|expires| expires > now))
    };
    // Two operators can share a namespace, each leading through a Lease of its own.
    if in_force().any(|lease| lease.holder_pod() == writer.name) {
        return Vec::new();
    }
    in_force()
        .filter(|lease| lease.is_operators && crate::policy::text::is_dns_name(lease.holder_pod()))
        .collect()
}

/// A holder proves something only as a pod of the writer's own account: with `hostNetwork`, for one, the
/// holder is the node's name, and may well be the writer.
pub fn by_lease(writer: &Pod, lease: &Lease, holder: Option<&Pod>) -> LeaderStatus {
    match holder {
        Some(holder) if holder.account == writer.account => LeaderStatus::Deposed(format!(
            "pod {} holds the Lease {}",
            holder.name, lease.name
        )),
        _ => LeaderStatus::Active,
    }
}
