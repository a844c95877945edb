//! Looks up whether the operator pod behind a write is still the active one.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{coordination::v1::Lease, core::v1::Pod};
use kube::{Api, Client, ResourceExt};

use super::connect::safe_in_path;
use crate::policy::core::{
    leader::{self, LeaderStatus, OperatorPod},
    values::Patterns,
};

pub async fn leader_status(
    client: &Client,
    asked: &OperatorPod,
    operator_leases: &Patterns,
) -> kube::Result<LeaderStatus> {
    let user = Vec::from_iter(asked.user.split(':'));
    let (["system", "serviceaccount", namespace, _], Some(name)) = (&user[..], &asked.name) else {
        return Ok(LeaderStatus::Active);
    };
    let pods = Api::namespaced(client.clone(), safe_in_path(namespace)?);
    let writer = pod(&pods, name).await?;
    let mut status = leader::by_pod(asked.uid.as_deref(), writer.as_ref());
    if let (LeaderStatus::Active, Some(writer)) = (&status, writer) {
        let listed = Api::namespaced(client.clone(), namespace)
            .list(&Default::default())
            .await?;
        let leases = Vec::from_iter(
            listed
                .into_iter()
                .filter_map(|it| lease(it, operator_leases)),
        );
        for rival in leader::rival_leases(&writer, &leases, Timestamp::now()) {
            if status == LeaderStatus::Active {
                status = leader::by_lease(
                    &writer,
                    rival,
                    pod(&pods, rival.holder_pod()).await?.as_ref(),
                );
            }
        }
    }
    Ok(status)
}

async fn pod(pods: &Api<Pod>, name: &str) -> kube::Result<Option<leader::Pod>> {
    let found = pods.get_opt(safe_in_path(name)?).await?;
    Ok(found.map(|pod| leader::Pod {
        name: name.into(),
        uid: pod.uid().unwrap_or_default(),
        terminating: pod.metadata.deletion_timestamp.is_some(),
        account: pod
            .spec
            .and_then(|it| it.service_account_name)
            .unwrap_or_default(),
    }))
}

fn lease(lease: Lease, operator_leases: &Patterns) -> Option<leader::Lease> {
    let (name, spec) = (lease.name_any(), lease.spec?);
    let duration = SignedDuration::from_secs(spec.lease_duration_seconds?.into());
    Some(leader::Lease {
        is_operators: operator_leases.matches(&name),
        name,
        holder: spec.holder_identity?,
        expires: spec.renew_time?.0.checked_add(duration).ok(),
    })
}
