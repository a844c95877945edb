//! Consistent reads of objects as JSON text. A cache could refuse a delete over a job that has just gone.
//!
//! kube's own parsing fails on a whole list if one object in it is nested too deeply, and then logs the body.

use std::{collections::BTreeMap, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use kube::{
    Client,
    api::{GetParams, GroupVersionKind, ListParams},
    core::{ApiResource, DynamicObject, ListMeta, Request, Resource},
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};

use super::connect::safe_in_path;
use crate::policy::core::{Json, Kind};

/// Each page is read whole, and a session job with its status is several kilobytes.
const PAGE_SIZE: u32 = 500;
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);

pub fn resource(group: &str, version: &str, plural: &str) -> ApiResource {
    ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), plural)
}

pub fn flink(kind: &Kind) -> ApiResource {
    ApiResource {
        kind: kind.name.into(),
        ..resource(kind.group, "v1beta1", kind.plural)
    }
}

/// The object's JSON, or `None` if there is no such object.
pub async fn get(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    name: &str,
) -> kube::Result<Option<String>> {
    retrying(|| get_once(client, resource, namespace, name)).await
}

/// As `get`, for an answer that is not worth waiting for a busy API server.
pub async fn get_once(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    name: &str,
) -> kube::Result<Option<String>> {
    let request = requests(resource, namespace)?.get(safe_in_path(name)?, &GetParams::default());
    send(client, request.map_err(kube::Error::BuildRequest)?).await
}

/// Hands each object's JSON to `keep`, page by page. `None` is every namespace. Returns whether the resource is served.
pub async fn list(
    client: &Client,
    resource: &ApiResource,
    namespace: Option<&str>,
    selection: ListParams,
    mut keep: impl FnMut(&str),
) -> kube::Result<bool> {
    #[derive(Deserialize)]
    struct Reply<'a> {
        #[serde(default)]
        metadata: ListMeta,
        #[serde(borrow)]
        items: Option<Vec<&'a RawValue>>,
    }
    let requests = requests(resource, namespace)?;
    let mut params = selection.limit(PAGE_SIZE);
    loop {
        let request = requests.list(&params).map_err(kube::Error::BuildRequest)?;
        let reply =
            tokio::time::timeout(PAGE_TIMEOUT, retrying(|| send(client, request.clone()))).await;
        let Some(text) = reply.map_err(|_| no_answer())?? else {
            return Ok(false);
        };
        // serde's message would quote the text that it did not expect.
        let page: Reply<'_> = serde_json::from_str(&text)
            .map_err(|_| kube::Error::Service("its reply is not a list".into()))?;
        page.items
            .iter()
            .flatten()
            .for_each(|item| keep(item.get()));
        params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if params.continue_token.is_none() {
            return Ok(true);
        }
    }
}

/// What `keep` makes of each object, in the first of `versions` that is served.
pub async fn list_first_served<T>(
    client: &Client,
    versions: &[ApiResource],
    namespace: Option<&str>,
    selection: ListParams,
    keep: impl Fn(&str) -> Option<T>,
) -> anyhow::Result<Vec<T>> {
    let mut kept = Vec::new();
    for resource in versions {
        let list = list(client, resource, namespace, selection.clone(), |json| {
            kept.extend(keep(json))
        });
        if list
            .await
            .map_err(|error| anyhow::anyhow!(super::explain(&error)))?
        {
            break;
        }
    }
    Ok(kept)
}

/// As much of one object as can be read. Fields that are nested too deeply, such as `spec.flinkConfiguration`, are null.
pub fn read(json: &str) -> Json {
    let shallow = |_| {
        Json::of(
            &serde_json::from_str(json)
                .ok()
                .map(|it| without_deep_fields(it, 0)),
        )
    };
    Json::parse(json).unwrap_or_else(shallow)
}

/// Keeps those members of the object, and of its `metadata`, `spec` and `status`, that parse in their place.
fn without_deep_fields(json: &RawValue, depth: usize) -> Value {
    match serde_json::from_str::<BTreeMap<String, &RawValue>>(json.get()) {
        Ok(members) if depth < 2 => members
            .into_iter()
            .map(|(key, member)| (key, without_deep_fields(member, depth + 1)))
            .collect(),
        _ => serde_json::from_str(&format!("[[{json}]]"))
            .map_or(Value::Null, |[[value]]: [[Value; 1]; 1]| value),
    }
}

pub(super) fn no_answer() -> kube::Error {
    kube::Error::Service("the API server did not answer".into())
}

pub fn requests(resource: &ApiResource, namespace: Option<&str>) -> kube::Result<Request> {
    let namespace = namespace.map(safe_in_path).transpose()?;
    Ok(Request::new(DynamicObject::url_path(resource, namespace)))
}

/// `None` for a 404.
async fn send(client: &Client, request: http::Request<Vec<u8>>) -> kube::Result<Option<String>> {
    match client.request_text(request).await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
        reply => reply.map(Some),
    }
}

/// Repeats a read that was throttled, or that met a passing fault.
pub async fn retrying<T, F: Future<Output = kube::Result<T>>>(
    request: impl Fn() -> F,
) -> kube::Result<T> {
    // Together the pauses fit into the time that a review has by default.
    let pauses = ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(1))
        .with_max_times(5);
    let is_passing = |error: &kube::Error| match error {
        // kube gives 0 for a proxy's error in JSON of its own.
        kube::Error::Api(status) => matches!(status.code, 0 | 429 | 500..),
        other => matches!(other, kube::Error::Service(_) | kube::Error::HyperError(_)),
    };
    request.retry(pauses).when(is_passing).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_loses_only_the_fields_that_are_nested_too_deeply() {
        for depth in [1, 125, 126, 127, 130, 5000] {
            let nested = format!("{}1{}", r#"{"a":"#.repeat(depth), "}".repeat(depth));
            let object =
                format!(r#"{{"spec":{{"flinkConfiguration":{nested},"deploymentName":"etl"}}}}"#);

            let read = read(&object);
            assert!(read.at("spec.deploymentName") == "etl", "{depth}");
            assert_eq!(
                read.at("spec.flinkConfiguration").is_set(),
                depth <= 125,
                "{depth}"
            );
        }
    }
}
