//! Keeps the CA bundle and the path secret in a webhook configuration.

use anyhow::bail;
use k8s_openapi::ByteString;
use kube::api::{ObjectMeta, Patch};
use serde_json::{Value, json};

use super::paths;
use crate::cluster::{
    installation::Registered,
    named::{FIELD_MANAGER, as_weir, unless_conflict},
};

/// The chart sets it in the other certificate modes, so that pods from before a change of mode keep off.
const FOREIGN_BUNDLE: &str = "weir.dev/foreign-ca-bundle";

/// `None` leaves that field alone.
pub struct Wanted {
    pub bundle: Option<ByteString>,
    pub path_secret: Option<String>,
    /// Whether it also takes the place of an earlier secret of weir's making.
    pub replaces_secret: bool,
}

impl Wanted {
    /// Returns whether nothing was missing. A configuration that has changed since it was read is left alone.
    pub async fn inject(&self, client: &kube::Client, into: &Registered) -> anyhow::Result<bool> {
        let (mut metadata, mut missing, mut unserved) = (into.metadata.clone(), Vec::new(), None);
        let is_foreign = metadata
            .annotations
            .iter()
            .any(|all| all.contains_key(FOREIGN_BUNDLE));
        for webhook in &into.webhooks {
            let (stored, mut patch) = (&webhook.client_config, Value::Null);
            if self.bundle.is_some() && self.bundle != stored.ca_bundle && !is_foreign {
                patch["caBundle"] = json!(self.bundle);
            }
            if let Some(secret) = &self.path_secret {
                let old = paths::secret_of(webhook);
                if stored.service.iter().any(|it| it.path.is_none())
                    || self.replaces_secret && old.is_some_and(|old| old != secret)
                {
                    patch["service"]["path"] =
                        json!(into.phase.path().to_owned() + &paths::ending(secret));
                } else if old.is_none() {
                    // Someone has set it. After a rollback, it is the one that the older pods serve.
                    unserved = Some(&webhook.name);
                }
            }
            missing.extend(
                patch
                    .is_object()
                    .then(|| json!({"name": webhook.name, "clientConfig": patch})),
            );
        }

        let api = Registered::api(client, into.phase);
        let patch = async |base: &ObjectMeta, mut patch: Value| {
            patch["metadata"]["resourceVersion"] = json!(base.resource_version);
            unless_conflict(api.patch(&into.name, &as_weir(), &Patch::Strategic(patch))).await
        };
        if !missing.is_empty() {
            let Some(written) = patch(&metadata, json!({"webhooks": missing})).await? else {
                return Ok(false);
            };
            tracing::info!(kind = into.kind(), "filled in the registration");
            metadata = written.metadata;
        }
        // A server-side apply that sets a field which weir owns, as Helm 4's rollback does, fails on a conflict.
        let mut managers = metadata.managed_fields.take().unwrap_or_default();
        if managers
            .extract_if(.., |it| it.manager.as_deref() == Some(FIELD_MANAGER))
            .count()
            > 0
        {
            patch(&metadata, json!({"metadata": {"managedFields": managers}})).await?;
        }
        if let Some(name) = unserved {
            bail!(
                "the webhook {name:?} gets 404 from this replica: give it a Service with no path, which weir then fills in"
            );
        }
        Ok(missing.is_empty())
    }
}
