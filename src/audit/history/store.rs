//! The history's ConfigMap. weir makes it itself, so no Helm release or GitOps tool owns, compares or resets it.

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::core::v1::ConfigMap;
use serde::Deserialize;

use super::format::Stored;
use super::header::Run;
use super::records::Records;
use crate::audit::{Entry, Filter};
use crate::cluster::named::Named;
use crate::policy::core::kind::Kind;
use crate::policy::core::restore_point::RestorePoint;

/// A clock that is no further from the API server's is right.
const SKEW_TOLERANCE: SignedDuration = SignedDuration::from_secs(30);

pub struct Store(Named<ConfigMap>);

impl Store {
    /// `namespace` is weir's own.
    pub fn new(client: kube::Client, namespace: &str) -> Self {
        Self(Named::new(client, namespace, "weir-audit-history"))
    }

    /// One job's, newest first, each with the record of the write that weir took it at.
    pub async fn restore_points(
        &self,
        kind: &Kind,
        namespace: &str,
        name: &str,
    ) -> anyhow::Result<Vec<(RestorePoint, Entry)>> {
        let job = Filter::for_object(kind, namespace, name);
        let stored = self.read().await?.into_iter();
        let entries = stored.flat_map(|stored| stored.records.into_entries());
        let remembered = entries.rev().filter_map(|record| {
            let point = RestorePoint::deserialize(record.restore_point.as_ref()?).ok()?;
            job.selects(&record).then_some((point, record))
        });
        Ok(remembered.collect())
    }

    /// `None` if there is no such ConfigMap.
    pub(in crate::audit) async fn read(&self) -> anyhow::Result<Option<Stored>> {
        let now = Timestamp::now();
        let decode = |map: ConfigMap| {
            Stored::decode(&map.data.unwrap_or_default(), now, now).context(self.0.place.clone())
        };
        let found = self.0.get().await;
        let stored = found.and_then(|found| found.map(decode).transpose());
        stored.context("cannot read the history")
    }

    /// Adds the records that `run` has made after `since`.
    /// Returns the history's size in bytes, or `None` if another replica saved first.
    pub(super) async fn add(
        &self,
        mut run: Run,
        records: Records,
        since: Timestamp,
    ) -> anyhow::Result<Option<usize>> {
        let skew = Some(self.0.now().await?.duration_since(Timestamp::now()));
        let skew = skew
            .filter(|it| it.abs() > SKEW_TOLERANCE)
            .unwrap_or_default();
        let mut map = self.0.get_or_create().await?;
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
        Ok(self.0.replace(&map).await?.then_some(bytes))
    }
}
