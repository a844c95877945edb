//! Tells an operator pod that is active from one that has been replaced. In doubt, it is active.

use jiff::Timestamp;

use super::{
    facts::{Facts, Lookup, Need, question},
    review::Review,
};

/// The operator's pod behind a write, as its token names it.
#[derive(Default)]
pub struct OperatorPod {
    pub user: String,
    pub name: Option<String>,
    pub uid: Option<String>,
}
question!(OperatorPod => LeaderStatus, |_it| "whether the operator's pod is still in charge");

pub fn status_of<'a>(review: &Review, facts: &'a Facts) -> Result<Lookup<&'a LeaderStatus>, Need> {
    facts.get(OperatorPod {
        user: review.user.into(),
        name: review.pod.map(String::from),
        uid: review.pod_uid.map(String::from),
    })
}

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
        .filter(|lease| {
            lease.is_operators && crate::policy::core::text::is_dns_name(lease.holder_pod())
        })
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

#[cfg(test)]
mod tests {
    use super::*;

    fn pod(name: &str, account: &str) -> Pod {
        Pod {
            name: name.into(),
            uid: "uid".into(),
            account: account.into(),
            terminating: false,
        }
    }

    fn lease(is_operators: bool, holder: &str, expires: Option<i64>) -> Lease {
        Lease {
            name: "lock".into(),
            is_operators,
            holder: holder.into(),
            expires: expires.map(|second| Timestamp::from_second(second).unwrap()),
        }
    }

    #[test]
    fn a_pod_that_is_gone_replaced_or_terminating_is_deposed() {
        let running = pod("old", "operator");
        let terminating = Pod {
            terminating: true,
            ..running.clone()
        };
        for (token_uid, found, why) in [
            (Some("uid"), Some(&running), None),
            (None, Some(&running), None),
            (
                Some("another"),
                Some(&running),
                Some("its pod has been replaced"),
            ),
            (
                Some("uid"),
                Some(&terminating),
                Some("its pod is terminating"),
            ),
            (Some("uid"), None, Some("its pod is gone")),
        ] {
            let expected = why.map_or(LeaderStatus::Active, |why| {
                LeaderStatus::Deposed(why.into())
            });

            assert_eq!(by_pod(token_uid, found), expected);
        }
    }

    #[test]
    fn a_rival_holds_an_unexpired_operator_lease_while_the_writer_holds_none() {
        let now = Timestamp::from_second(100).unwrap();
        let rival = || lease(true, "new", Some(101));
        for (leases, rivals) in [
            (vec![rival()], &["new"][..]),
            (vec![lease(true, "new_5f1c", Some(101))], &["new"]),
            (vec![lease(true, "old_5f1c", Some(101))], &[]),
            (vec![lease(true, "new", Some(100))], &[]),
            (vec![lease(true, "new", None)], &[]),
            (vec![lease(false, "new", Some(101))], &[]),
            (vec![lease(true, "../secrets", Some(101))], &[]),
            (vec![rival(), lease(false, "old", Some(101))], &[]),
            (vec![rival(), lease(true, "old", Some(99))], &["new"]),
        ] {
            let found = rival_leases(&pod("old", "operator"), &leases, now);

            let holders = Vec::from_iter(found.into_iter().map(Lease::holder_pod));
            assert_eq!(holders, rivals, "{leases:?}");
        }
    }

    #[test]
    fn only_a_pod_of_the_writers_own_account_deposes_it() {
        let (writer, lease) = (pod("old", "operator"), lease(true, "new", Some(1)));
        let deposed = LeaderStatus::Deposed("pod new holds the Lease lock".into());
        for (holder, expected) in [
            (Some(pod("new", "operator")), deposed),
            (Some(pod("new", "another")), LeaderStatus::Active),
            (None, LeaderStatus::Active),
        ] {
            assert_eq!(by_lease(&writer, &lease, holder.as_ref()), expected);
        }
    }
}
