//! Which tool is behind a delete, as far as a review shows it.
//!
//! A DELETE does not name its client, so this goes by the user, the options, and what the tool left on the object.

use super::{cel, json::Node, review::Review};

/// The last one is both controllers, when the controller manager runs without an account for each.
const CONTROLLERS: [&str; 3] = [
    "system:serviceaccount:kube-system:namespace-controller",
    "system:serviceaccount:kube-system:generic-garbage-collector",
    "system:kube-controller-manager",
];
const FLUX_LABELS: [&str; 2] = [
    "kustomize.toolkit.fluxcd.io/name",
    "helm.toolkit.fluxcd.io/name",
];

/// A refusal would leave a namespace or an owner terminating for ever.
///
/// The controllers can have other user names. So a rule that is about to refuse must also ask whether the
/// namespace is terminating, and the garbage collector is also known by how it deletes: by uid, what has an owner.
pub fn is_kubernetes_controller(review: &Review) -> bool {
    CONTROLLERS.contains(&review.user)
        || (review.options.at("preconditions.uid").is_set()
            && review.options.get("propagationPolicy").is_set()
            && review
                .old_object
                .at("metadata.ownerReferences")
                .has_children())
}

/// CEL for a request that is not from the controllers' usual accounts.
pub fn not_from_controllers_filter() -> String {
    format!(
        "!(request.userInfo.username in {})",
        cel::list(&CONTROLLERS)
    )
}

/// Flux may act as any of a tenant's ServiceAccounts, and before 1.9 it never retries a refused prune.
pub fn is_flux(review: &Review) -> bool {
    let labels = review.old_object.at("metadata.labels");
    review.user.starts_with("system:serviceaccount:")
        && FLUX_LABELS.iter().any(|label| labels.get(label).is_set())
}

/// The garbage collector then removes what the object owns at once, without waiting for the operator.
pub fn is_foreground_delete(review: &Review) -> bool {
    match review.options.get("propagationPolicy").as_str() {
        Some(policy) => policy == "Foreground",
        None => review
            .old_object
            .at("metadata.finalizers")
            .strings()
            .iter()
            .any(|name| name == "foregroundDeletion"),
    }
}

/// The Helm release that an object belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HelmRelease {
    pub name: String,
    pub namespace: String,
}

impl HelmRelease {
    pub fn of(object: Node) -> Option<Self> {
        let annotations = object.at("metadata.annotations");
        let namespace = annotations
            .get("meta.helm.sh/release-namespace")
            .as_string();
        Some(Self {
            name: annotations.get("meta.helm.sh/release-name").as_string()?,
            namespace: namespace
                .or_else(|| object.at("metadata.namespace").as_string())
                .unwrap_or_default(),
        })
    }
}

/// With `ServerSideDiff=true`, Argo CD takes a refused dry run for "no difference", and shows the app as synced.
pub fn is_argo_cds_dry_run(review: &Review) -> bool {
    review.dry_run && review.field_manager() == Some("argocd-controller")
}

/// Whether the object tells the tool that manages it never to delete it.
pub fn is_kept(object: Node<'_>) -> Option<&'static str> {
    let says = |key: &str, value: &str| {
        ["metadata.annotations", "metadata.labels"]
            .iter()
            .filter_map(|map| object.at(map).get(key).as_str())
            .any(|written| written.trim().eq_ignore_ascii_case(value))
    };
    [
        "helm.sh/resource-policy: keep",
        "kustomize.toolkit.fluxcd.io/prune: disabled",
    ]
    .into_iter()
    .find(|mark| {
        mark.split_once(": ")
            .is_some_and(|(key, value)| says(key, value))
    })
}
