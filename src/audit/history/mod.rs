//! The recent refusals, warnings, edits, findings and restore points of all replicas, in one ConfigMap. weir makes it
//! itself, so no Helm release or GitOps tool owns, compares or resets it.

mod format;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod header;
mod records;
#[cfg(test)]
mod tests;
mod writer;

use anyhow::Context;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use serde::Deserialize;

use super::{Entry, Filter};
use crate::cluster::Named;
use crate::policy::core::{Kind, RestorePoint};
use format::Stored;

pub use writer::History;

pub struct Store(Named<ConfigMap>);

impl Store {
    pub fn new(client: kube::Client, weirs_namespace: &str) -> Self {
        Self(Named::new(client, weirs_namespace, "weir-audit-history"))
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
            .into_iter()
            .flat_map(|it| it.records.into_entries());
        let remembered = entries.rev().filter_map(|record| {
            let point = RestorePoint::deserialize(record.restore_point.as_ref()?).ok()?;
            job.selects(&record).then_some((point, record))
        });
        Ok(remembered.collect())
    }

    pub(super) async fn read(&self) -> anyhow::Result<Option<Stored>> {
        let now = Timestamp::now();
        let decode = |map: ConfigMap| {
            Stored::decode(&map.data.unwrap_or_default(), now, now).context(self.0.place.clone())
        };
        let found = self
            .0
            .get()
            .await
            .and_then(|found| found.map(decode).transpose());
        found.context("cannot read the history")
    }
}
