//! Finds the Flink operators. Anyone can make a ConfigMap, so each counts only where its operator has the right to act.

use std::collections::BTreeSet;

use k8s_openapi::api::{
    apps::v1::Deployment,
    authorization::v1::SubjectAccessReview,
    coordination::v1::Lease,
    core::v1::{ConfigMap, Namespace, Pod, PodSpec},
};
use kube::{Api, Client, ResourceExt, api::ListParams};
use serde_json::json;

use super::request;
use crate::policy::core::text::is_dns_name;
use crate::policy::flink::{
    DEPLOYMENTS, Found, GROUP,
    model::config_map::{STOCK_ACCOUNT, STOCK_NAME},
};

/// Bounds the questions that one planted ConfigMap can cause.
const MOST_NAMESPACES: u32 = 250;

/// `only` is `registration.onlyNamespaces`.
pub async fn search(client: &Client, only: &[String]) -> anyhow::Result<Vec<Found>> {
    let (api, mut all) = (Api::<ConfigMap>::all(client.clone()), Vec::new());
    // In small pages, since each may hold a megabyte.
    let mut params = ListParams::default()
        .fields(&format!("metadata.name={STOCK_NAME}"))
        .limit(8);
    loop {
        let page = request(api.list(&params)).await?;
        for object in page.items {
            all.extend(verify(client, Found::new(&json!(object)), only).await?);
        }
        params.continue_token = page.metadata.continue_.filter(|it| !it.is_empty());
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
    match pods(client, &home, only.is_empty() || only.contains(&home)).await {
        Ok(pods) => pods.iter().for_each(|pod| found.mind_pod(&json!(pod))),
        Err(why) => found.doubt = Some(format!("cannot see the operator's pod: {why}")),
    }
    if !may_write_statuses(client, &home, "").await? {
        let mut claimed = found
            .namespaces
            .clone()
            .map_or(only.to_vec(), Vec::from_iter);
        if found.namespaces.is_none() && only.is_empty() {
            let (api, params) = (
                Api::<Namespace>::all(client.clone()),
                ListParams::default().limit(MOST_NAMESPACES),
            );
            claimed.push(home.clone());
            claimed.extend(
                request(api.list_metadata(&params))
                    .await
                    .iter()
                    .flatten()
                    .map(|it| it.name_any()),
            );
        }
        claimed.truncate(MOST_NAMESPACES as usize);
        let proven = found.namespaces.insert(BTreeSet::new());
        for name in claimed {
            if is_dns_name(&name) && may_write_statuses(client, &home, &name).await? {
                proven.insert(name);
            }
        }
    }
    Ok(Some(found).filter(|it| it.namespaces != Some(BTreeSet::new())))
}

/// Asks about the operator's account in `home`. An empty `namespace` is the whole cluster.
async fn may_write_statuses(client: &Client, home: &str, namespace: &str) -> anyhow::Result<bool> {
    // Not the wider groups: a right that every account has would vouch for any tenant.
    let review: SubjectAccessReview = serde_json::from_value(json!({"spec": {
        "user": format!("system:serviceaccount:{home}:{STOCK_ACCOUNT}"),
        "groups": [format!("system:serviceaccounts:{home}")],
        "resourceAttributes": {
            "namespace": namespace, "verb": "update",
            "group": GROUP, "resource": DEPLOYMENTS, "subresource": "status",
        },
    }}))?;
    let answer = request(Api::all(client.clone()).create(&Default::default(), &review)).await?;
    Ok(answer.status.is_some_and(|it| it.allowed))
}

/// Where weir may not list the operator's pods, the chart's Deployment or the holders of Leases show them.
async fn pods(client: &Client, home: &str, may_list: bool) -> anyhow::Result<Vec<PodSpec>> {
    let deployments = Api::<Deployment>::namespaced(client.clone(), home);
    let deployment = request(deployments.get("flink-kubernetes-operator")).await;
    let template = deployment.ok().and_then(|it| it.spec.template.spec);
    let (pods, mut running) = (Api::<Pod>::namespaced(client.clone(), home), Vec::new());
    let params = ListParams::default().limit(16);
    let own = params
        .clone()
        .fields(&format!("spec.serviceAccountName={STOCK_ACCOUNT}"));
    if may_list && let Ok(listed) = request(pods.list(&own)).await {
        running = listed.items;
    } else if template.is_none() {
        for lease in request(Api::<Lease>::namespaced(client.clone(), home).list(&params)).await? {
            if let Some(name) = lease
                .spec
                .and_then(|it| it.holder_identity)
                .filter(|it| is_dns_name(it))
            {
                running.extend(request(pods.get_opt(&name)).await?);
            }
        }
    }
    let specs = running.into_iter().filter_map(|pod| pod.spec);
    let specs = specs.filter(|it| it.service_account_name.as_deref() == Some(STOCK_ACCOUNT));
    Ok(specs.chain(template).collect())
}
