//! A spec as Spark will read it for one role's pod, and the problems that were found in it.

use std::collections::BTreeMap;

use crate::policy::core::diagnostic::{Diagnostic, Severity};
use crate::policy::core::json::Node;
use crate::policy::core::rule_id::RuleId;
use crate::policy::core::{secrets, text};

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
    ("dynamicAllocation.enabled", None),
    ("dynamicAllocation.minExecutors", None),
    ("dynamicAllocation.maxExecutors", None),
    ("dynamicAllocation.initialExecutors", None),
    ("dynamicAllocation.shuffleTrackingEnabled", Some(TRACKING)),
];
pub const ACCOUNT: &str = "kubernetes.authenticate.driver.serviceAccountName";
pub const TRACKING: &str = "dynamicAllocation.shuffleTracking.enabled";

/// A value, and where it was written, as a path below the application's spec.
#[derive(Clone, Default)]
pub struct Setting {
    pub field: String,
    pub value: String,
}

/// In its methods' paths and keys, `ROLE` stands for the role, and a key omits `spark.`.
pub struct Draft<'a> {
    pub object: Node<'a>,
    /// A schedule's is its template.
    pub spec: Node<'a>,
    pub role: &'static str,
    pub conf: BTreeMap<String, Setting>,
    /// Each key that a field overrides with another value, and that field.
    pub overridden: Vec<(Setting, String)>,
    pub found: Vec<Diagnostic>,
}

impl<'a> Draft<'a> {
    pub fn new(object: Node<'a>, role: &'static str) -> Self {
        let template = object.at("spec.template");
        let spec = if template.is_set() {
            template
        } else {
            object.get("spec")
        };
        let keys = spec.get("sparkConf").members().into_iter();
        let conf = keys.filter_map(|(key, value)| {
            Some((
                key.strip_prefix("spark.")?.into(),
                Setting::read(format!("sparkConf.{key}"), value)?,
            ))
        });
        let mut draft = Self {
            object,
            spec,
            role,
            conf: conf.collect(),
            overridden: Vec::new(),
            found: Vec::new(),
        };
        let is_dynamic = spec.at("dynamicAllocation.enabled").is_true();
        if is_dynamic {
            // The operator then turns tracking on, unless its own field says otherwise.
            draft.conf.remove(TRACKING);
        }
        for (path, key) in FIELDS {
            if let Some(setting) = draft.field(path)
                && (is_dynamic || !path.starts_with("dynamic"))
                && let Some(loser) = draft
                    .conf
                    .insert(draft.named(key.unwrap_or(path)), setting.clone())
                && loser.value != setting.value
            {
                draft.overridden.push((loser, setting.field));
            }
        }
        draft
    }

    pub fn named(&self, path: &str) -> String {
        path.replace("ROLE", self.role)
    }

    pub fn at(&self, path: &str) -> Node<'a> {
        self.spec.at(&self.named(path))
    }

    pub fn field(&self, path: &str) -> Option<Setting> {
        Setting::read(self.named(path), self.at(path))
    }

    /// The `member` of each item of a list.
    pub fn each(&self, list: &str, member: &str) -> Vec<Setting> {
        Setting::each(&self.named(list), self.at(list), member)
    }

    /// The value that takes effect.
    pub fn get(&self, key: &str) -> Option<Setting> {
        self.conf.get(&self.named(key)).cloned()
    }

    pub fn is(&self, key: &str, word: &str) -> bool {
        self.get(key)
            .is_some_and(|it| it.value.eq_ignore_ascii_case(word))
    }

    pub fn count(&self, key: &str) -> Option<i64> {
        self.get(key)?.value.parse().ok()
    }

    /// The path of the template's container that Spark runs in, and that container.
    pub fn main_container(&self) -> (String, Node<'a>) {
        let list = self.named("ROLE.template.spec.containers");
        let containers = self.spec.at(&list);
        let is_named = |it: &Node<'_>| it.0["name"] == self.named("spark-kubernetes-ROLE");
        let index = containers.items().iter().position(is_named).unwrap_or(0);
        (format!("{list}[{index}]"), Node(&containers.0[index]))
    }

    pub fn path(&self, field: &str) -> String {
        let is_template = self.object.at("spec.template").is_set();
        let root = if is_template { "spec.template" } else { "spec" };
        format!("{root}.{}", text::shorten(&self.named(field), 200))
    }

    /// `field` is a whole path.
    pub fn report(&mut self, severity: Severity, field: &str, what: &str, fix: &str) {
        let found = Diagnostic::new(RuleId::InvalidSpec.name(), severity, self.named(what));
        self.found.push(found.at(field).fix(self.named(fix)));
    }

    /// Says nothing of a value that Spark will substitute.
    pub fn fault(&mut self, severity: Severity, setting: &Setting, what: &str, fix: &str) {
        if !setting.value.contains("${") {
            self.report(severity, &self.path(&setting.field), what, fix);
        }
    }

    pub fn warn(&mut self, field: &str, what: &str, fix: &str) {
        self.report(Severity::Warning, &self.path(field), what, fix);
    }
}

impl Setting {
    /// A list is joined with commas, as the operator passes it on.
    pub fn read(field: String, node: Node<'_>) -> Option<Self> {
        let value = match node.as_str() {
            Some(text) => text.trim().to_owned(),
            None if node.is_array() => node.strings().join(","),
            None if node.is_set() => node.raw(),
            None => return None,
        };
        (!value.is_empty()).then_some(Self { field, value })
    }

    pub fn each(path: &str, list: Node<'_>, member: &str) -> Vec<Self> {
        let items = list.items().into_iter().enumerate();
        Vec::from_iter(items.filter_map(|(index, it)| {
            Self::read(format!("{path}[{index}].{member}"), it.get(member))
        }))
    }

    /// The value if it is harmless to show.
    pub fn shown(&self) -> String {
        match secrets::shown("", &self.value) {
            secrets::HIDDEN => "this value".into(),
            shown => format!("\"{shown}\""),
        }
    }
}
