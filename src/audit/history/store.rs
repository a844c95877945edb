//! The history's ConfigMap. weir makes it itself, so no Helm release or GitOps tool owns, compares or resets it.

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Client};
use serde::Deserialize;
use serde_json::json;

use super::format::Stored;
use super::header::Run;
use super::records::Records;
use crate::audit::{Entry, Filter};
use crate::cluster::{api_server_time, request};
use crate::policy::core::kind::Kind;
use crate::policy::core::restore_point::RestorePoint;

const NAME: &str = "weir-audit-history";
const FIELD_MANAGER: &str = "weir";
/// A clock that is no further from the API server's is right.
const SKEW_TOLERANCE: SignedDuration = SignedDuration::from_secs(30);

pub struct Store {
    api: Api<ConfigMap>,
    pub(super) place: String,
}

impl Store {
    /// `namespace` is weir's own.
    pub fn new(client: Client, namespace: &str) -> Self {
        Self {
            api: Api::namespaced(client, namespace),
            place: format!("ConfigMap {namespace}/{NAME}"),
        }
    }

    /// One job's, newest first, each with the record of the write that weir took it at.
    pub async fn restore_points(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Vec<(RestorePoint, Entry)>> {
        let job = Filter::for_object(kind, namespace, name);
        let entries = self
            .read()
            .await?
            .map(|stored| stored.records.into_entries());
        let remembered = entries.into_iter().flatten().rev().filter_map(|record| {
            let point = RestorePoint::deserialize(record.restore_point.as_ref()?).ok()?;
            job.selects(&record).then_some((point, record))
        });
        Ok(remembered.collect())
    }

    /// `None` if there is no such ConfigMap.
    pub(in crate::audit) async fn read(&self) -> anyhow::Result<Option<Stored>> {
        let now = Timestamp::now();
        let decode = |map: ConfigMap| Stored::decode(&map.data.unwrap_or_default(), now, now);
        let found = request(self.api.get_opt(NAME)).await;
        let stored = found.and_then(|found| found.map(decode).transpose());
        stored.with_context(|| format!("cannot read the history in {}", self.place))
    }

    /// Adds the records that `run` has made after `since`.
    /// Returns the history's size in bytes, or `None` if another replica saved first.
    pub(super) async fn add(
        &self,
        mut run: Run,
        records: Records,
        since: Timestamp,
    ) -> anyhow::Result<Option<usize>> {
        let skew = self.skew().await?;
        let mut map = match request(self.api.get_opt(NAME)).await? {
            Some(map) => map,
            None => self.create_empty().await.context("cannot create it")?,
        };
        // Off the threads that answer reviews.
        let merged = tokio::task::spawn_blocking(move || {
            // Times are stored by the API server's clock, and a record is old only if both clocks say so.
            let now = run.until.min(run.until + skew);
            (run.started, run.until) = (run.started + skew, run.until + skew);

            let data = map.data.get_or_insert_default();
            let mut stored = Stored::decode(data, since + skew, now)?;
            stored.add(&run, records, now, skew);
            let bytes = stored.records.bytes;
            stored.encode(data);
            anyhow::Ok((map, bytes))
        });
        let (map, bytes) = merged.await??;
        let params = PostParams {
            field_manager: Some(FIELD_MANAGER.into()),
            dry_run: false,
        };
        request(async {
            match self.api.replace(NAME, &params, &map).await {
                Err(kube::Error::Api(status)) if status.code == 409 => Ok(None),
                other => other.map(|_| Some(bytes)),
            }
        })
        .await
    }

    /// How far the API server's clock is ahead of this replica's.
    async fn skew(&self) -> anyhow::Result<SignedDuration> {
        let time = api_server_time(&self.api.clone().into_client()).await?;
        let skew = time.duration_since(Timestamp::now());
        Ok(if skew.abs() > SKEW_TOLERANCE {
            skew
        } else {
            SignedDuration::ZERO
        })
    }

    /// An apply has the name in its URL, unlike a POST, so RBAC can confine `create` to this one ConfigMap.
    async fn create_empty(&self) -> anyhow::Result<ConfigMap> {
        // None of the chart's labels: tools prune by them.
        let metadata =
            json!({"name": NAME, "labels": {"app.kubernetes.io/managed-by": FIELD_MANAGER}});
        let empty = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata});
        let params = PatchParams::apply(FIELD_MANAGER);
        request(self.api.patch(NAME, &params, &Patch::Apply(empty))).await
    }
}
