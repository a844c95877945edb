//! Keeps the CA bundle and the path secret in a webhook configuration.

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use kube::api::{ObjectMeta, Patch};
use serde_json::{Value, json};

use super::paths;
use crate::cluster::installation::Registered;
use crate::cluster::named::{FIELD_MANAGER, as_weir, unless_conflict};

/// The chart sets it in the other certificate modes, so that pods from before a change of mode keep off.
const FOREIGN_BUNDLE: &str = "weir.dev/foreign-ca-bundle";

/// What every webhook should have. `None` leaves that field alone.
pub struct Wanted {
    pub bundle: Option<ByteString>,
    pub path_secret: Option<String>,
    /// Whether it also takes the place of an earlier secret of weir's making.
    pub replaces_secret: bool,
}

impl Wanted {
    /// Returns whether nothing was missing. A configuration that has changed since it was read is left alone.
    pub async fn inject(&self, client: &kube::Client, into: &Registered) -> anyhow::Result<bool> {
        let api = Registered::api(client, into.phase);
        let patch = async |base: &ObjectMeta, mut patch: Value| {
            patch["metadata"]["resourceVersion"] = json!(base.resource_version);
            unless_conflict(api.patch(&into.name, &as_weir(), &Patch::Strategic(patch))).await
        };
        let missing = Vec::from_iter(
            into.webhooks
                .iter()
                .filter_map(|webhook| self.missing(webhook, into)),
        );
        let mut metadata = into.metadata.clone();
        if !missing.is_empty() {
            let Some(written) = patch(&metadata, json!({"webhooks": missing})).await? else {
                return Ok(false);
            };
            tracing::info!(
                configuration = api.resource_url(),
                "filled in the registration"
            );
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
        Ok(missing.is_empty())
    }

    /// A path that someone has set is never replaced: after a rollback, it is the one that the older pods serve.
    fn missing(&self, webhook: &ValidatingWebhook, of: &Registered) -> Option<Value> {
        let (stored, mut missing) = (&webhook.client_config, Value::Null);
        let is_foreign = of
            .metadata
            .annotations
            .iter()
            .any(|all| all.contains_key(FOREIGN_BUNDLE));
        if self.bundle.is_some() && self.bundle != stored.ca_bundle && !is_foreign {
            missing["caBundle"] = json!(self.bundle);
        }
        if let (Some(secret), Some(service)) = (&self.path_secret, &stored.service) {
            let is_outdated = |old| self.replaces_secret && old != secret;
            if service.path.is_none() || secret_of(webhook).is_some_and(is_outdated) {
                missing["service"]["path"] =
                    json!(of.phase.path().to_owned() + &paths::ending(secret));
            }
        }
        missing
            .is_object()
            .then(|| json!({"name": webhook.name, "clientConfig": missing}))
    }
}

/// `None` unless weir has filled in its path.
pub fn secret_of(webhook: &ValidatingWebhook) -> Option<&str> {
    paths::secret_in(webhook.client_config.service.as_ref()?.path.as_ref()?)
}
