//! Gathers what the fence needs to know about the operator pod behind a write.

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Pod;
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};

use super::connect::safe_in_path;
use crate::policy::config::Patterns;
use crate::policy::review::Review;
use crate::policy::rules::fence::{self, Standing};

pub async fn standing(
    client: &Client,
    review: &Review<'_>,
    operator_leases: &Patterns,
) -> kube::Result<Standing> {
    let account = review
        .user
        .strip_prefix("system:serviceaccount:")
        .and_then(|account| account.split_once(':'));
    let (Some((namespace, _)), Some(pod_name)) = (account, &review.pod) else {
        return Ok(Standing::InCharge);
    };
    let pods = Api::<Pod>::namespaced(client.clone(), safe_in_path(namespace)?);
    let writer = pod(&pods, pod_name).await?;
    let by_pod = fence::by_pod(review.pod_uid().as_deref(), writer.as_ref());
    let (Standing::InCharge, Some(writer)) = (&by_pod, writer) else {
        return Ok(by_pod);
    };
    let listed = Api::<Lease>::namespaced(client.clone(), namespace)
        .list(&ListParams::default())
        .await?;
    let leases: Vec<_> = listed
        .into_iter()
        .filter_map(|listed| lease(listed, operator_leases))
        .collect();
    for rival in fence::rival_leases(&writer, &leases, Timestamp::now()) {
        let holder = pod(&pods, rival.holder_pod()).await?;
        if let deposed @ Standing::Deposed(_) = fence::by_lease(&writer, rival, holder.as_ref()) {
            return Ok(deposed);
        }
    }
    Ok(Standing::InCharge)
}

async fn pod(pods: &Api<Pod>, name: &str) -> kube::Result<Option<fence::Pod>> {
    Ok(pods
        .get_opt(safe_in_path(name)?)
        .await?
        .map(|pod| fence::Pod {
            name: name.to_owned(),
            uid: pod.uid().unwrap_or_default(),
            terminating: pod.metadata.deletion_timestamp.is_some(),
            account: pod
                .spec
                .and_then(|spec| spec.service_account_name)
                .unwrap_or_default(),
        }))
}

fn lease(lease: Lease, operator_leases: &Patterns) -> Option<fence::Lease> {
    let name = lease.name_any();
    let spec = lease.spec?;
    let duration = spec
        .lease_duration_seconds
        .map(|seconds| SignedDuration::from_secs(seconds.into()));
    let expires = spec
        .renew_time
        .zip(duration)
        .and_then(|(renewed, duration)| renewed.0.checked_add(duration).ok());
    Some(fence::Lease {
        is_operators: operator_leases.matches(&name),
        name,
        holder: spec.holder_identity?,
        expires,
    })
}
