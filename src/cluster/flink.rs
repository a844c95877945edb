//! Consistent reads of Flink resources. A cache could refuse a delete over a job that has just gone.

use kube::api::{GetParams, ListParams};
use kube::core::{ApiResource, DynamicObject, Request, Resource};

use super::connect::safe_in_path;
use crate::policy::json::{Document, Node};
use crate::policy::operators::flink::{FlinkDeployment, SessionJob};

/// Each page is read whole, and a session job with its status is several kilobytes.
const PAGE_SIZE: u32 = 500;

/// The session jobs that name `cluster`. Without the CRD there are none.
pub async fn session_jobs(
    client: &kube::Client,
    cluster: &FlinkDeployment,
) -> kube::Result<Vec<SessionJob>> {
    let mut jobs = Vec::new();
    collect_session_jobs(client, cluster, &mut jobs, |_| false).await?;
    Ok(jobs)
}

/// The same, page by page, so that a caller who runs out of time keeps what has come. Returns whether the list is
/// whole: it stops early once `is_enough`.
pub async fn collect_session_jobs(
    client: &kube::Client,
    cluster: &FlinkDeployment,
    jobs: &mut Vec<SessionJob>,
    is_enough: impl Fn(&[SessionJob]) -> bool,
) -> kube::Result<bool> {
    let requests = requests(
        &crate::cluster::resources::flink_session_jobs(),
        &cluster.namespace,
    )?;
    let mut params = ListParams::default().limit(PAGE_SIZE);
    loop {
        let next_page = read(client, requests.list(&params), |page| {
            let items = page.get("items").items();
            let listed = items.iter().map(|item| SessionJob::read(item.root()));
            jobs.extend(listed.filter(|job| job.cluster == cluster.name));
            page.at("metadata.continue").as_string()
        });
        match next_page.await?.flatten().filter(|token| !token.is_empty()) {
            Some(_) if is_enough(jobs) => return Ok(false),
            Some(token) => params.continue_token = Some(token),
            None => return Ok(true),
        }
    }
}

pub async fn deployment(
    client: &kube::Client,
    namespace: &str,
    name: &str,
) -> kube::Result<Option<FlinkDeployment>> {
    let request = requests(&crate::cluster::resources::flink_deployments(), namespace)?
        .get(safe_in_path(name)?, &GetParams::default());
    read(client, request, FlinkDeployment::read).await
}

fn requests(resource: &ApiResource, namespace: &str) -> kube::Result<Request> {
    Ok(Request::new(DynamicObject::url_path(
        resource,
        Some(safe_in_path(namespace)?),
    )))
}

/// `None` for a 404.
async fn read<T>(
    client: &kube::Client,
    request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    take: impl FnOnce(Node<'_>) -> T,
) -> kube::Result<Option<T>> {
    let text = match client
        .request_text(request.map_err(kube::Error::BuildRequest)?)
        .await
    {
        Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
        reply => reply?,
    };
    let document =
        Document::parse_str(&text).map_err(|error| kube::Error::Service(error.into()))?;
    Ok(Some(take(document.root())))
}
