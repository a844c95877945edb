//! weir's webhook configurations as the API server holds them.

use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhookConfiguration, ServiceReference, ValidatingWebhook,
    ValidatingWebhookConfiguration,
};
use kube::api::{ApiResource, DynamicObject, ListParams};
use kube::{Api, Client, ResourceExt};

use crate::cluster::request;
use crate::policy::core::webhook::Phase;

/// One webhook configuration. It has no `Debug`, because its paths hold the callers' secret.
#[derive(Clone)]
pub struct Registered {
    pub phase: Phase,
    pub name: String,
    /// Only weir's. Mutating ones have the same fields.
    pub webhooks: Vec<ValidatingWebhook>,
}

impl Registered {
    /// Every configuration that has a webhook of weir's.
    pub async fn list(client: &Client) -> anyhow::Result<Vec<Self>> {
        let mut found = Vec::new();
        for phase in [Phase::Validating, Phase::Mutating] {
            let listed = request(api(client, phase).list(&ListParams::default())).await?;
            found.extend(listed.into_iter().filter_map(|it| Self::of(phase, it)));
        }
        Ok(found)
    }

    /// The two configurations of this name, less any that is missing.
    pub async fn named(client: &Client, name: &str) -> anyhow::Result<Vec<Self>> {
        let mut found = Vec::new();
        for phase in [Phase::Validating, Phase::Mutating] {
            let stored = request(api(client, phase).get_opt(name)).await?;
            found.extend(stored.and_then(|it| Self::of(phase, it)));
        }
        Ok(found)
    }

    fn of(phase: Phase, mut object: DynamicObject) -> Option<Self> {
        let mut webhooks: Vec<ValidatingWebhook> =
            serde_json::from_value(object.data.get_mut("webhooks")?.take()).ok()?;
        webhooks.retain(|webhook| webhook.name.ends_with(".weir.dev"));
        (!webhooks.is_empty()).then(|| Self {
            phase,
            name: object.name_any(),
            webhooks,
        })
    }

    /// `None` if it calls weir by URL.
    pub fn service(&self) -> Option<ServiceReference> {
        self.webhooks.first()?.client_config.service.clone()
    }

    pub fn selects(&self, namespace: &str) -> bool {
        let mut webhooks = self.webhooks.iter();
        webhooks.any(|webhook| super::drift::selects(webhook, namespace))
    }
}

fn api(client: &Client, phase: Phase) -> Api<DynamicObject> {
    let resource = match phase {
        Phase::Validating => ApiResource::erase::<ValidatingWebhookConfiguration>(&()),
        Phase::Mutating => ApiResource::erase::<MutatingWebhookConfiguration>(&()),
    };
    Api::all_with(client.clone(), &resource)
}
