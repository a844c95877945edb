//! A spec as Spark will read it for one role's pod, and the problems that were found in it.

use std::{cell::RefCell, collections::BTreeMap};

use super::*;
use crate::policy::core::secrets;

pub const ROLES: [&str; 2] = ["driver", "executor"];

/// Kubeflow's fields, and the keys that they override. A key is the field's own path unless another is given.
const FIELDS: &[(&str, Option<&str>)] = &[
    ("ROLE.cores", None),
    ("ROLE.memory", None),
    ("ROLE.memoryOverhead", None),
    ("executor.instances", None),
    ("ROLE.coreRequest", Some("kubernetes.ROLE.request.cores")),
    ("ROLE.coreLimit", Some("kubernetes.ROLE.limit.cores")),
    ("ROLE.javaOptions", Some("ROLE.extraJavaOptions")),
    ("driver.serviceAccount", Some(ACCOUNT)),
    ("deps.jars", Some("jars")),
    ("deps.files", Some("files")),
    ("deps.pyFiles", Some("submit.pyFiles")),
    ("deps.archives", Some("archives")),
    ("deps.packages", Some("jars.packages")),
    (DYNAMIC, None),
    ("dynamicAllocation.minExecutors", None),
    ("dynamicAllocation.maxExecutors", None),
    ("dynamicAllocation.initialExecutors", None),
    ("dynamicAllocation.shuffleTrackingEnabled", Some(TRACKING)),
];
pub const ACCOUNT: &str = "kubernetes.authenticate.driver.serviceAccountName";
pub const DYNAMIC: &str = "dynamicAllocation.enabled";
pub const TRACKING: &str = "dynamicAllocation.shuffleTracking.enabled";

/// A place in an object, which may be empty.
#[derive(Clone)]
pub struct Place<'a> {
    pub path: String,
    pub node: Node<'a>,
    /// As the operator passes it on: a list is joined with commas.
    pub value: String,
}

/// In its methods' paths, keys and messages, `ROLE` stands for the role. A key omits `spark.`.
pub struct Draft<'a> {
    pub object: Place<'a>,
    /// A schedule's is its template.
    spec: Place<'a>,
    pub role: &'static str,
    pub conf: BTreeMap<String, Place<'a>>,
    /// Each key that a field overrides with another value, and that field's path.
    pub overridden: Vec<(Place<'a>, String)>,
    pub found: RefCell<Vec<Diagnostic>>,
}

impl<'a> Draft<'a> {
    pub fn new(object: Node<'a>, role: &'static str) -> Self {
        let spec = if object.at("spec.template").is_set() {
            "spec.template"
        } else {
            "spec"
        };
        let object = Place::new(String::new(), object);
        let spec = object.at(spec);
        let keys = spec.at("sparkConf").members();
        let conf = keys
            .filter_map(|(key, it)| Some((key.strip_prefix("spark.")?.into(), it.given()?)))
            .collect();
        let mut draft = Self {
            object,
            spec,
            role,
            conf,
            overridden: Vec::new(),
            found: RefCell::default(),
        };
        let is_dynamic = draft.at(DYNAMIC).node.is_true();
        if is_dynamic {
            // The operator then turns tracking on, unless its own field says otherwise.
            draft.conf.remove(TRACKING);
        }
        for (path, key) in FIELDS {
            if let Some(field) = draft.at(path).given()
                && (is_dynamic || !path.starts_with("dynamic"))
                && let Some(loser) = draft
                    .conf
                    .insert(draft.named(key.unwrap_or(path)), field.clone())
                && loser.value != field.value
            {
                draft.overridden.push((loser, field.path));
            }
        }
        draft
    }

    pub fn named(&self, text: &str) -> String {
        text.replace("ROLE", self.role)
    }

    /// Below the application's spec.
    pub fn at(&self, path: &str) -> Place<'a> {
        self.spec.at(&self.named(path))
    }

    /// The value that takes effect.
    pub fn get(&self, key: &str) -> Option<Place<'a>> {
        self.conf.get(&self.named(key)).cloned()
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// The key, if it has this value.
    pub fn set_to(&self, key: &str, word: &str) -> Option<Place<'a>> {
        self.get(key)
            .filter(|it| it.value.eq_ignore_ascii_case(word))
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.set_to(key, "true").is_some()
    }

    pub fn count(&self, key: &str) -> Option<i64> {
        self.get(key)?.value.parse().ok()
    }

    /// The template's container that Spark runs in.
    pub fn main_container(&self) -> Place<'a> {
        let list = self.at("ROLE.template.spec.containers");
        let main = list
            .items()
            .find_or_first(|it| it.at("name").value == self.named("spark-kubernetes-ROLE"));
        main.unwrap_or(list)
    }

    /// Says nothing of a value that Spark will substitute.
    pub fn fault(
        &self,
        is_certain: bool,
        places: impl IntoIterator<Item = Place<'a>>,
        what: &str,
        fix: &str,
    ) {
        for it in places
            .into_iter()
            .filter(|it| !(it.path.starts_with(&self.spec.path) && it.value.contains("${")))
        {
            let found = error_if(is_certain, self.named(what));
            self.found
                .borrow_mut()
                .push(found.at(text::shorten(&it.path, 200)).fix(self.named(fix)));
        }
    }

    pub fn refuse(&self, places: impl IntoIterator<Item = Place<'a>>, what: &str, fix: &str) {
        self.fault(true, places, what, fix);
    }

    pub fn warn(&self, places: impl IntoIterator<Item = Place<'a>>, what: &str, fix: &str) {
        self.fault(false, places, what, fix);
    }
}

impl<'a> Place<'a> {
    fn new(path: String, node: Node<'a>) -> Self {
        let value = match node.as_str() {
            Some(text) => text.trim().into(),
            None if node.is_array() || node.is_object() || !node.is_set() => {
                node.strings().join(",")
            }
            None => node.to_string(),
        };
        Self {
            path: path.trim_start_matches('.').into(),
            node,
            value,
        }
    }

    pub fn at(&self, path: &str) -> Self {
        Self::new(format!("{}.{path}", self.path), self.node.at(path))
    }

    pub fn members(&self) -> impl Iterator<Item = (&'a str, Self)> + use<'a> {
        let path = self.path.clone();
        self.node
            .members()
            .into_iter()
            .map(move |(key, it)| (key, Self::new(format!("{path}.{key}"), it)))
    }

    pub fn items(&self) -> impl Iterator<Item = Self> + use<'a> {
        let path = self.path.clone();
        (0..)
            .zip(self.node.items())
            .map(move |(index, it)| Self::new(format!("{path}[{index}]"), it))
    }

    /// That member of each of its items.
    pub fn each(&self, member: &str) -> Vec<Self> {
        self.items()
            .filter_map(|it| it.at(member).given())
            .collect()
    }

    pub fn given(self) -> Option<Self> {
        self.when(|value| !value.is_empty())
    }

    pub fn when(self, holds: impl FnOnce(&str) -> bool) -> Option<Self> {
        holds(&self.value).then_some(self)
    }

    /// The value if it is harmless to show.
    pub fn shown(&self) -> String {
        match secrets::shown("", &self.value) {
            secrets::HIDDEN => "this value".into(),
            shown => format!("\"{shown}\""),
        }
    }
}
