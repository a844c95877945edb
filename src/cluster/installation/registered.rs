//! weir's webhook configurations as the API server holds them.

use k8s_openapi::api::admissionregistration::v1::{ServiceReference, ValidatingWebhook};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, ObjectMeta},
    core::{GroupVersionKind, Selector, SelectorExt},
};

use crate::cluster::request;
use crate::policy::core::Phase;

pub const PHASES: [Phase; 2] = [Phase::Validating, Phase::Mutating];

/// It has no `Debug`, because its paths hold the callers' secret.
#[derive(Clone)]
pub struct Registered {
    pub phase: Phase,
    pub name: String,
    pub metadata: ObjectMeta,
    /// Only weir's. Mutating ones have the same fields.
    pub webhooks: Vec<ValidatingWebhook>,
}

impl Registered {
    pub fn api(client: &Client, phase: Phase) -> Api<DynamicObject> {
        let kind = GroupVersionKind::gvk("admissionregistration.k8s.io", "v1", kind(phase));
        Api::all_with(client.clone(), &ApiResource::from_gvk(&kind))
    }
    pub async fn list(client: &Client) -> anyhow::Result<Vec<Self>> {
        let mut found = Vec::new();
        for phase in PHASES {
            let listed = request(Self::api(client, phase).list(&Default::default())).await?;
            found.extend(listed.into_iter().filter_map(|it| Self::of(phase, it)));
        }
        Ok(found)
    }

    /// The two configurations of this name, less any that is missing.
    pub async fn named(client: &Client, name: &str) -> anyhow::Result<Vec<Self>> {
        let mut found = Vec::new();
        for phase in PHASES {
            let stored = request(Self::api(client, phase).get_opt(name)).await?;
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
            metadata: object.metadata,
            webhooks,
        })
    }

    /// `None` if it calls weir by URL.
    pub fn service(&self) -> Option<ServiceReference> {
        self.webhooks.first()?.client_config.service.clone()
    }

    /// The host and port that the API server calls.
    pub fn address(&self) -> (String, u16) {
        if let Some(service) = self.service() {
            return (format!("{}.{}.svc", service.name, service.namespace), 443);
        }
        let url = self.webhooks[0].client_config.url.as_ref();
        let url: http::Uri = url.and_then(|url| url.parse().ok()).unwrap_or_default();
        let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
        (host.into(), url.port_u16().unwrap_or(443))
    }

    pub fn kind(&self) -> &'static str {
        kind(self.phase)
    }

    /// Whether it sees a namespace that has no label but its name.
    pub fn selects(&self, namespace: &str) -> bool {
        let labels = [("kubernetes.io/metadata.name".into(), namespace.into())].into();
        // A probe selects its object by a label, and guards nothing.
        self.webhooks.iter().any(|webhook| {
            let selector =
                Selector::try_from(webhook.namespace_selector.clone().unwrap_or_default());
            webhook
                .object_selector
                .iter()
                .all(|it| it.match_labels.is_none())
                && selector.is_ok_and(|it| it.matches(&labels))
        })
    }
}

pub(super) fn kind(phase: Phase) -> &'static str {
    match phase {
        Phase::Validating => "ValidatingWebhookConfiguration",
        Phase::Mutating => "MutatingWebhookConfiguration",
    }
}
