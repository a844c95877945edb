//! Looks up whether the operator pod behind a write is still the active one.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use super::connect::safe_in_path;
use crate::policy::core::leader::{self, LeaderStatus, OperatorPod};
use crate::policy::core::values::Patterns;

pub async fn leader_status(
    client: &Client,
    asked: &OperatorPod,
    operator_leases: &Patterns,
) -> kube::Result<LeaderStatus> {
    let account = asked
        .user
        .strip_prefix("system:serviceaccount:")
        .and_then(|account| account.split_once(':'));
    let (Some((namespace, _)), Some(pod_name)) = (account, &asked.name) else {
        return Ok(LeaderStatus::Active);
    };
    let pods = Api::<Pod>::namespaced(client.clone(), safe_in_path(namespace)?);
    let writer = pod(&pods, pod_name).await?;
    let by_pod = leader::by_pod(asked.uid.as_deref(), writer.as_ref());
    let (LeaderStatus::Active, Some(writer)) = (&by_pod, writer) else {
        return Ok(by_pod);
    };
    let listed = Api::<Lease>::namespaced(client.clone(), namespace)
        .list(&ListParams::default())
        .await?;
    let leases: Vec<_> = listed
        .into_iter()
        .filter_map(|listed| lease(listed, operator_leases))
        .collect();
    for rival in leader::rival_leases(&writer, &leases, Timestamp::now()) {
        let holder = pod(&pods, rival.holder_pod()).await?;
        if let deposed @ LeaderStatus::Deposed(_) =
            leader::by_lease(&writer, rival, holder.as_ref())
        {
            return Ok(deposed);
        }
    }
    Ok(LeaderStatus::Active)
}

async fn pod(pods: &Api<Pod>, name: &str) -> kube::Result<Option<leader::Pod>> {
    Ok(pods
        .get_opt(safe_in_path(name)?)
        .await?
        .map(|pod| leader::Pod {
            name: name.to_owned(),
            uid: pod.uid().unwrap_or_default(),
            terminating: pod.metadata.deletion_timestamp.is_some(),
            account: pod
                .spec
                .and_then(|spec| spec.service_account_name)
                .unwrap_or_default(),
        }))
}

fn lease(lease: Lease, operator_leases: &Patterns) -> Option<leader::Lease> {
    let name = lease.name_any();
    let spec = lease.spec?;
    let duration = spec
        .lease_duration_seconds
        .map(|seconds| SignedDuration::from_secs(seconds.into()));
    let expires = spec
        .renew_time
        .zip(duration)
        .and_then(|(renewed, duration)| renewed.0.checked_add(duration).ok());
    Some(leader::Lease {
        is_operators: operator_leases.matches(&name),
        name,
        holder: spec.holder_identity?,
        expires,
    })
}
