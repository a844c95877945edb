//! Finds the Flink operators. Anyone can make a ConfigMap, so each counts only where its operator has the right to act.

use std::collections::BTreeSet;

use anyhow::Context;
use futures::{StreamExt, TryStreamExt, stream};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::authorization::v1::SubjectAccessReview;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Pod, PodSpec};
use kube::api::{ListParams, PostParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;

use super::connect::request;
use crate::policy::core::text::is_dns_name;
use crate::policy::flink::model::config_map::{STOCK_ACCOUNT, STOCK_NAME};
use crate::policy::flink::model::operator::Found;
use crate::policy::flink::{DEPLOYMENTS, GROUP};

const STOCK_DEPLOYMENT: &str = "flink-kubernetes-operator";
/// Bounds the questions that one planted ConfigMap can cause.
const MOST_NAMESPACES: usize = 250;
const AT_ONCE: usize = 4;

/// `only` is `registration.onlyNamespaces`.
pub async fn search(client: &Client, only: &[String]) -> anyhow::Result<Vec<Found>> {
    let api = Api::<ConfigMap>::all(client.clone());
    // In small pages, since each may hold a megabyte.
    let mut params = ListParams::default()
        .fields(&format!("metadata.name={STOCK_NAME}"))
        .limit(8);
    let mut all = Vec::new();
    loop {
        let page = request(api.list(&params)).await?;
        for object in page.items {
            all.extend(verify(client, Found::new(&json!(object)), only).await?);
        }
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(all);
        }
    }
}

/// Confines what a ConfigMap claims to what is proven. `None` if its operator acts nowhere.
async fn verify(
    client: &Client,
    mut found: Found,
    only: &[String],
) -> anyhow::Result<Option<Found>> {
    let home = found.name.namespace.clone();
    // Where the chart confines weir, a list of pods would only fill the API server's audit log with denials.
    let may_list = only.is_empty() || only.contains(&home);
    match pods(client, &home, may_list).await {
        Ok(pods) => pods.iter().for_each(|pod| found.mind_pod(&json!(pod))),
        Err(why) => found.doubt = Some(format!("cannot see the operator's pod: {why}")),
    }
    if !may_write_statuses(client, &home, "").await? {
        let claimed = match found.namespaces.take() {
            Some(watched) => Vec::from_iter(watched),
            None if only.is_empty() => [vec![home.clone()], namespaces(client).await].concat(),
            None => only.to_vec(),
        };
        let claimed = claimed.into_iter().filter(|name| is_dns_name(name));
        let home = &home;
        let proven: BTreeSet<_> = stream::iter(claimed)
            .take(MOST_NAMESPACES)
            .map(|name| async move {
                anyhow::Ok(
                    may_write_statuses(client, home, &name)
                        .await?
                        .then_some(name),
                )
            })
            .buffer_unordered(AT_ONCE)
            .try_collect()
            .await?;
        found.namespaces = Some(proven.into_iter().flatten().collect());
    }
    Ok(Some(found).filter(|it| it.namespaces.as_ref().is_none_or(|names| !names.is_empty())))
}

async fn namespaces(client: &Client) -> Vec<String> {
    let api = Api::<Namespace>::all(client.clone());
    let listed =
        request(api.list_metadata(&ListParams::default().limit(MOST_NAMESPACES as u32))).await;
    listed.iter().flatten().map(ResourceExt::name_any).collect()
}

/// Asks about the operator's account in `home`. An empty `namespace` is the whole cluster.
async fn may_write_statuses(client: &Client, home: &str, namespace: &str) -> anyhow::Result<bool> {
    let api = Api::<SubjectAccessReview>::all(client.clone());
    // Not the wider groups: a right that every account has would vouch for any tenant.
    let review = serde_json::from_value(json!({"spec": {
        "user": format!("system:serviceaccount:{home}:{STOCK_ACCOUNT}"),
        "groups": [format!("system:serviceaccounts:{home}")],
        "resourceAttributes": {
            "namespace": namespace, "verb": "update", "group": GROUP, "resource": DEPLOYMENTS, "subresource": "status",
        },
    }}))?;
    let answer = request(api.create(&PostParams::default(), &review)).await?;
    Ok(answer
        .status
        .context("an access review has no answer")?
        .allowed)
}

/// The operator's pods. Where weir may not list them, the chart's Deployment and the holders of Leases show them.
async fn pods(client: &Client, home: &str, may_list: bool) -> anyhow::Result<Vec<PodSpec>> {
    let pods = Api::<Pod>::namespaced(client.clone(), home);
    let deployments = Api::<Deployment>::namespaced(client.clone(), home);
    let deployment = request(deployments.get_opt(STOCK_DEPLOYMENT)).await;
    let template = deployment
        .ok()
        .flatten()
        .and_then(|it| it.spec.template.spec);
    let params = ListParams::default().limit(16);
    let own = params
        .clone()
        .fields(&format!("spec.serviceAccountName={STOCK_ACCOUNT}"));
    let listed = if may_list {
        request(pods.list(&own)).await.ok()
    } else {
        None
    };
    let running = match listed {
        Some(listed) => listed.items,
        None if template.is_some() => Vec::new(),
        None => {
            let leases =
                request(Api::<Lease>::namespaced(client.clone(), home).list(&params)).await?;
            let holders = leases.into_iter().filter_map(|it| it.spec?.holder_identity);
            let mut held = Vec::new();
            for name in Vec::from_iter(holders.filter(|name| is_dns_name(name))) {
                held.extend(request(pods.get_opt(&name)).await?);
            }
            held
        }
    };
    let specs = running.into_iter().filter_map(|pod| pod.spec);
    let specs = specs.filter(|spec| spec.service_account_name.as_deref() == Some(STOCK_ACCOUNT));
    Ok(specs.chain(template).collect())
}
