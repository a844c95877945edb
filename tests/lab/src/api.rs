//! The Kubernetes API, with objects as plain JSON.

use serde_json::{Value, json};

use crate::http::{Http, Reply};

const JSON: &str = "application/json";

/// The least that names an object. `namespace` is empty for a cluster-wide one.
pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str) -> Value {
    let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object
}

/// A client of the API server.
///
/// Each call finds its URL from an object's `apiVersion`, `kind`, namespace and name. The methods
/// that return an `Api` give a changed copy: `api.as_user("ci").status().dry_run().put(&object)`.
#[derive(Clone)]
pub struct Api {
    http: Http,
    subresource: String,
    query: Vec<String>,
}

impl Api {
    pub(crate) fn new(http: Http) -> Self {
        Self {
            http,
            subresource: String::new(),
            query: Vec::new(),
        }
    }

    /// The connection underneath, with this client's credentials, for any other request.
    pub fn http(&self) -> &Http {
        &self.http
    }

    /// Authenticates with `token`, and so with the rights that RBAC gives its owner.
    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("Authorization", &format!("Bearer {token}"))
    }

    /// Impersonates `user`, such as `oncall` or `system:serviceaccount:flink:flink-operator`, with
    /// all rights.
    pub fn as_user(&self, user: &str) -> Self {
        self.as_member(user, &["system:masters", "system:authenticated"])
    }

    /// Impersonates `user` in `groups`, with only the rights that RBAC gives them.
    pub fn as_member(&self, user: &str, groups: &[&str]) -> Self {
        let http = self.http.with_header("Impersonate-User", user);
        let http = groups.iter().fold(http, |http, group| {
            http.and_header("Impersonate-Group", group)
        });
        Self {
            http,
            ..self.clone()
        }
    }

    /// Writes as the field manager `name`, in place of `lab`.
    pub fn manager(&self, name: &str) -> Self {
        self.with_header("User-Agent", name)
            .query(&format!("fieldManager={name}"))
    }

    fn with_header(&self, name: &str, value: &str) -> Self {
        Self {
            http: self.http.with_header(name, value),
            ..self.clone()
        }
    }

    pub fn status(&self) -> Self {
        self.subresource("status")
    }

    pub fn subresource(&self, name: &str) -> Self {
        Self {
            subresource: format!("/{name}"),
            ..self.clone()
        }
    }

    pub fn dry_run(&self) -> Self {
        self.query("dryRun=All")
    }

    /// Adds a URL-encoded parameter, such as `labelSelector=app%3Detl`.
    pub fn query(&self, parameter: &str) -> Self {
        let mut api = self.clone();
        api.query.push(parameter.to_owned());
        api
    }

    #[track_caller]
    pub fn get(&self, object: &Value) -> Reply {
        self.send("GET", &self.path_of(object), "", None)
    }

    /// The stored object, or `None` if there is none.
    #[track_caller]
    pub fn find(&self, object: &Value) -> Option<Value> {
        let reply = self.get(object);
        if reply.code == 404 {
            None
        } else {
            Some(reply.ok())
        }
    }

    /// The objects of a kind in `namespace`, or everywhere if that is empty.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let path = collection_of(&object(api_version, kind, namespace, ""));
        let Value::Array(mut items) = self.send("GET", &path, "", None).ok()["items"].take() else {
            panic!("{path} is not a list");
        };
        for item in &mut items {
            item["apiVersion"] = api_version.into();
            item["kind"] = kind.into();
        }
        items
    }

    #[track_caller]
    pub fn create(&self, object: &Value) -> Reply {
        self.send("POST", &collection_of(object), JSON, Some(object))
    }

    #[track_caller]
    pub fn put(&self, object: &Value) -> Reply {
        self.put_body(object, object)
    }

    /// A PUT whose body is of another kind than the object, as for the `scale` subresource.
    #[track_caller]
    pub fn put_body(&self, object: &Value, body: &Value) -> Reply {
        self.send("PUT", &self.path_of(object), JSON, Some(body))
    }

    #[track_caller]
    pub fn merge_patch(&self, object: &Value, patch: &Value) -> Reply {
        self.send(
            "PATCH",
            &self.path_of(object),
            "application/merge-patch+json",
            Some(patch),
        )
    }

    #[track_caller]
    pub fn json_patch(&self, object: &Value, patch: &Value) -> Reply {
        self.send(
            "PATCH",
            &self.path_of(object),
            "application/json-patch+json",
            Some(patch),
        )
    }

    /// Server-side apply, which takes over fields that other managers own.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Reply {
        let mut api = self.query("force=true");
        if !api
            .query
            .iter()
            .any(|parameter| parameter.starts_with("fieldManager="))
        {
            api = api.manager("lab");
        }
        api.send(
            "PATCH",
            &self.path_of(object),
            "application/apply-patch+yaml",
            Some(object),
        )
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) -> Reply {
        self.send("DELETE", &self.path_of(object), "", None)
    }

    /// The Events about `object` that have this reason, in their `v1` form (`message`, `count`,
    /// `series`). An empty `reason` gives them all.
    #[track_caller]
    pub fn events(&self, object: &Value, reason: &str) -> Vec<Value> {
        let mut events =
            Self::new(self.http.clone()).list("v1", "Event", text(object, "/metadata/namespace"));
        events.retain(|event| {
            let about = &event["involvedObject"];
            about["kind"] == object["kind"]
                && about["name"] == object["metadata"]["name"]
                && (reason.is_empty() || event["reason"] == reason)
        });
        events
    }

    /// A real token of a ServiceAccount, which is created if it is missing.
    #[track_caller]
    pub fn token(&self, namespace: &str, account: &str) -> String {
        self.request_token(namespace, account, Value::Null)
    }

    /// A token that names `pod` in `userInfo.extra`, as the one in a real pod does. The Pod is
    /// created if it is missing.
    #[track_caller]
    pub fn pod_token(&self, namespace: &str, account: &str, pod: &str) -> String {
        self.ensure(&object("v1", "ServiceAccount", namespace, account));
        let mut definition = crate::fixtures::pod(namespace, pod);
        definition["spec"]["serviceAccountName"] = account.into();
        self.ensure(&definition);
        self.request_token(
            namespace,
            account,
            json!({"apiVersion": "v1", "kind": "Pod", "name": pod}),
        )
    }

    #[track_caller]
    fn request_token(&self, namespace: &str, account: &str, bound_to: Value) -> String {
        let account = object("v1", "ServiceAccount", namespace, account);
        self.ensure(&account);
        let request = json!({"spec": {"expirationSeconds": 86_400, "boundObjectRef": bound_to}});
        let path = self.subresource("token").path_of(&account);
        text(
            &self.send("POST", &path, JSON, Some(&request)).ok(),
            "/status/token",
        )
        .to_owned()
    }

    /// Gives `user` every right, and waits until the API server honours that.
    #[track_caller]
    pub fn make_admin(&self, user: &str) {
        let name = format!("lab-admin:{user}");
        let mut binding = object(
            "rbac.authorization.k8s.io/v1",
            "ClusterRoleBinding",
            "",
            &name,
        );
        binding["roleRef"] = json!({"kind": "ClusterRole", "name": "cluster-admin"});
        binding["subjects"] = json!([{"kind": "User", "name": user}]);
        self.ensure(&binding);
        crate::eventually("the role binding is in effect", || {
            self.as_member(user, &[]).get(&binding).is_ok()
        });
    }

    /// Creates `object` unless it exists.
    #[track_caller]
    pub fn ensure(&self, object: &Value) {
        let reply = self.create(object);
        if reply.body["reason"] != "AlreadyExists" {
            reply.ok();
        }
    }

    /// The path of the object's URL, with the subresource.
    pub fn path_of(&self, object: &Value) -> String {
        format!(
            "{}/{}{}",
            collection_of(object),
            text(object, "/metadata/name"),
            self.subresource
        )
    }

    #[track_caller]
    fn send(&self, method: &str, path: &str, content_type: &str, body: Option<&Value>) -> Reply {
        let separator = if self.query.is_empty() { "" } else { "?" };
        let path = format!("{path}{separator}{}", self.query.join("&"));
        let body = body.map(Value::to_string).unwrap_or_default();
        self.http.send(method, &path, content_type, body.as_bytes())
    }
}

/// The string at a JSON pointer, or an empty one.
pub fn text<'a>(value: &'a Value, pointer: &str) -> &'a str {
    value
        .pointer(pointer)
        .and_then(Value::as_str)
        .unwrap_or_default()
}

fn collection_of(object: &Value) -> String {
    let (api_version, kind) = (
        text(object, "/apiVersion"),
        text(object, "/kind").to_lowercase(),
    );
    assert!(
        !api_version.is_empty() && !kind.is_empty(),
        "no apiVersion and kind in {object}"
    );
    let root = if api_version.contains('/') {
        "apis"
    } else {
        "api"
    };
    let plural = match kind.as_str() {
        "endpoints" => kind,
        _ if kind.ends_with('s') => format!("{kind}es"),
        _ if kind.ends_with("cy") => format!("{}ies", kind.trim_end_matches('y')),
        _ => format!("{kind}s"),
    };
    match text(object, "/metadata/namespace") {
        "" => format!("/{root}/{api_version}/{plural}"),
        namespace => format!("/{root}/{api_version}/namespaces/{namespace}/{plural}"),
    }
}
