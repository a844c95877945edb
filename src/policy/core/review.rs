//! An AdmissionReview request, borrowed from its body.

use anyhow::{Context, ensure};
use itertools::Itertools;
use k8s_openapi::api::core::v1::ObjectReference;

use super::app::App;
use crate::policy::core::json::Node;

pub const API_VERSION: &str = "admission.k8s.io/v1";

pub struct Review<'a> {
    pub uid: &'a str,
    pub operation: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: Option<&'a str>,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
    pub user: &'a str,
    /// The pod that the writer's token is bound to.
    pub pod: Option<&'a str>,
    pub pod_uid: Option<&'a str>,
    pub dry_run: bool,
    pub object: Node<'a>,
    pub old_object: Node<'a>,
    /// The request's DeleteOptions, CreateOptions or UpdateOptions.
    pub options: Node<'a>,
}

impl<'a> Review<'a> {
    pub fn of(root: Node<'a>) -> anyhow::Result<Self> {
        let request = root.get("request");
        ensure!(
            root.get("apiVersion") == API_VERSION && root.get("kind") == "AdmissionReview",
            "the body is not an AdmissionReview of {API_VERSION}"
        );
        ensure!(request.is_object(), "the review has no `request` object");
        let filled = |node: Node<'a>| node.as_str().filter(|text| !text.is_empty());
        let required = |path| {
            filled(request.at(path)).with_context(|| {
                format!("the review's `request.{path}` is missing or not a string")
            })
        };
        let (object, old_object) = (request.get("object"), request.get("oldObject"));
        // The reviews of a `deletecollection` name their object only inside `oldObject`.
        let identity = |key| {
            let in_metadata = |object: Node<'a>| filled(object.get("metadata").get(key));
            filled(request.get(key))
                .or_else(|| in_metadata(old_object))
                .or_else(|| in_metadata(object))
                .unwrap_or_default()
        };
        let user_info = request.get("userInfo");
        let extra = |key| {
            user_info
                .get("extra")
                .get(key)
                .items()
                .exactly_one()
                .ok()?
                .as_str()
        };
        Ok(Self {
            uid: required("uid")?,
            operation: required("operation")?,
            resource: required("resource.resource")?,
            group: request.text("resource.group"),
            subresource: filled(request.get("subResource")),
            kind: request.text("kind.kind"),
            namespace: identity("namespace"),
            name: identity("name"),
            user: user_info.text("username"),
            pod: extra("authentication.kubernetes.io/pod-name"),
            pod_uid: extra("authentication.kubernetes.io/pod-uid"),
            dry_run: request.get("dryRun").is_true(),
            object,
            old_object,
            options: request.get("options"),
        })
    }

    /// The name that the writer has given itself for `managedFields`.
    pub fn field_manager(&self) -> Option<&'a str> {
        self.options.get("fieldManager").as_str()
    }

    pub fn is_being_deleted(&self) -> bool {
        self.old_object.at("metadata.deletionTimestamp").is_set()
    }

    /// The stored spec and the sent one.
    pub fn specs(&self) -> [Node<'a>; 2] {
        [self.old_object, self.object].map(|it| it.get("spec"))
    }

    /// The stored object, or on CREATE the new one.
    pub fn subject(&self) -> Node<'a> {
        if self.old_object.is_object() {
            self.old_object
        } else {
            self.object
        }
    }

    pub fn app(&self) -> Option<App> {
        App::of(self.object).or_else(|| App::of(self.old_object))
    }

    /// The user, with the pod when the token names one.
    pub fn writer(&self) -> String {
        match &self.pod {
            Some(pod) => format!("{} (pod {pod})", self.user),
            None => self.user.to_string(),
        }
    }

    pub fn reference(&self) -> ObjectReference {
        let subject = self.subject();
        let version = subject
            .get("apiVersion")
            .as_str()
            .and_then(|it| it.rsplit('/').next());
        ObjectReference {
            api_version: Some(format!("{}/{}", self.group, version.unwrap_or_default())),
            kind: Some(self.kind.into()),
            namespace: (!self.namespace.is_empty()).then(|| self.namespace.into()),
            name: Some(self.name.into()),
            uid: subject.at("metadata.uid").as_string(),
            ..ObjectReference::default()
        }
    }
}
