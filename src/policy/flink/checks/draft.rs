//! What a check looks at, and what it says.

use super::*;
use crate::policy::core::{secrets, warning};

/// A written object, as one release of the operator with one set of defaults sees it.
pub struct Draft<'a> {
    pub kind: &'static Kind,
    pub sent: &'a Resource,
    pub stored: &'a Resource,
    pub stored_json: Node<'a>,
    pub spec: &'a Spec,
    pub last_reconciled: Option<&'a Spec>,
    /// A session job's.
    pub cluster: Option<&'a Spec>,
    /// A session job's cluster, or a pending snapshot's target, does not exist.
    pub refers_to_nothing: bool,
    pub config: EffectiveConfig<'a>,
    /// The release and the defaults are known, not assumed.
    pub is_proven: bool,
}

/// A warning, until `proof` makes it an error.
pub fn problem(
    field: impl Into<String>,
    what: impl Into<String>,
    fix: impl Into<String>,
) -> Diagnostic {
    warning(what).at(field).fix(fix.into())
}

pub fn key_field(key: &str) -> String {
    format!("spec.flinkConfiguration[{}]", shorten(key, 200))
}

pub fn process_field(process: Process, rest: &str) -> String {
    format!("spec.{}.{rest}", process.field())
}

/// The value in quotes if it is harmless to show, and else words that stand for it.
pub fn quoted(key: &str, value: &str) -> String {
    match secrets::shown(key, value) {
        secrets::HIDDEN => "this value".into(),
        shown => format!("\"{}\"", shorten(shown, 60)),
    }
}

impl<'a> Draft<'a> {
    pub fn new(
        kind: &'static Kind,
        [stored, sent]: [&'a Resource; 2],
        stored_json: Node<'a>,
        operator: &'a Operator,
    ) -> Self {
        Self {
            kind,
            sent,
            stored,
            stored_json,
            spec: &sent.spec,
            last_reconciled: stored.last_reconciled.known(),
            cluster: None,
            refers_to_nothing: false,
            config: sent.config(&sent.spec, operator),
            is_proven: false,
        }
    }

    pub fn under(&self, defaults: Defaults<'a>) -> Self {
        let config = match self.cluster {
            // That release validates a session job by its cluster's keys alone.
            Some(cluster) if defaults.release <= Version(1, 7) => {
                EffectiveConfig::new(cluster, None, defaults)
            }
            cluster => EffectiveConfig::new(self.spec, cluster, defaults),
        };
        Self { config, ..*self }
    }

    /// A field of the spec.
    pub fn at(&self, path: &str) -> Node<'a> {
        self.spec.json().at(path)
    }

    pub fn text(&self, path: &str) -> Option<&'a str> {
        self.at(path).as_str()
    }

    /// A field of `jobManager` or `taskManager`.
    pub fn of(&self, process: Process, path: &str) -> Node<'a> {
        self.at(process.field()).at(path)
    }

    /// The spec's own.
    pub fn keys(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        self.spec.flink_configuration.iter()
    }

    pub fn own(&self, key: &str) -> Option<&'a str> {
        self.spec.flink_configuration.get(key)
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.config.get(key).is_some()
    }

    /// The operator leaves most of a session job alone until its cluster exists.
    pub fn has_cluster(&self) -> bool {
        self.kind == kinds::DEPLOYMENT || self.cluster.is_some()
    }

    pub fn flink_version(&self) -> Option<Version> {
        self.cluster.unwrap_or(self.spec).flink_version
    }

    pub fn pod(&self, process: Process) -> Pod<'a> {
        Pod::of(self.spec, process, |key| self.config.get(key))
    }

    /// Missing unless this release takes it in place of `resource`.
    pub fn resources(&self, process: Process) -> Node<'a> {
        let resources = self.of(process, "resources");
        let has = |side| resources.get(side).has_children();
        let counts = self.config.release() >= Version(1, 16) && (has("requests") || has("limits"));
        if counts { resources } else { Node::MISSING }
    }

    /// Where the operator takes `cpu` or `memory` from.
    fn amount_parent(&self, process: Process, name: &str) -> &'static str {
        let resources = self.resources(process);
        let has = |side| resources.get(side).get(name).is_set();
        match has("limits") && !has("requests") {
            true => "resources.limits",
            false if resources.is_set() => "resources.requests",
            false => "resource",
        }
    }

    pub fn amount(&self, process: Process, name: &str) -> Option<String> {
        let value = self
            .of(process, self.amount_parent(process, name))
            .get(name);
        value.is_set().then(|| configuration::text(value))
    }

    pub fn amount_field(&self, process: Process, name: &str) -> String {
        process_field(
            process,
            &format!("{}.{name}", self.amount_parent(process, name)),
        )
    }

    /// A problem with a key that is set. It says so if the key is not in this spec.
    pub fn at_key(&self, key: &str, what: impl Into<String>, fix: impl Into<String>) -> Diagnostic {
        let origin = match self.cluster.and_then(|it| it.flink_configuration.get(key)) {
            _ if self.own(key).is_some() => "",
            Some(_) => " (the key comes from the session cluster)",
            None => " (the key comes from the operator's defaults)",
        };
        problem(key_field(key), what.into() + origin, fix)
    }

    /// `{}` in `what` stands for the key's value.
    pub fn at_value(&self, key: &str, what: &str, fix: impl Into<String>) -> Diagnostic {
        let value = quoted(
            key,
            self.own(key)
                .or_else(|| self.config.get(key))
                .unwrap_or_default(),
        );
        self.at_key(key, what.replace("{}", &value), fix)
    }

    pub fn malformed(&self, key: &str, expected: Type) -> Diagnostic {
        self.at_value(
            key,
            "Flink cannot read {}",
            format!("use {}", expected.expected()),
        )
    }

    /// The problem with an option, if it is set and is not of this type.
    pub fn unless_typed(&self, names: &[&str], expected: Type) -> Option<Diagnostic> {
        let Entry { key, value } = self.config.option(names)?;
        (!expected.accepts(value)).then(|| self.malformed(key, expected))
    }
}
