//! What a live registration lacks of the one that the configuration calls for.

use k8s_openapi::api::admissionregistration::v1::ValidatingWebhook;
use kube::core::{Selector, SelectorExt};

const NAME_LABEL: &str = "kubernetes.io/metadata.name";

/// Whether the webhook sees a namespace that has no label but its name.
pub fn selects(webhook: &ValidatingWebhook, namespace: &str) -> bool {
    let labels = [(NAME_LABEL.to_owned(), namespace.to_owned())].into();
    Selector::try_from(webhook.namespace_selector.clone().unwrap_or_default())
        .is_ok_and(|selector| selector.matches(&labels))
}
