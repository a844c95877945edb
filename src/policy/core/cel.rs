//! Pieces of the CEL filters that the API server runs before it calls weir.
//!
//! A filter that errors counts as a failed webhook, so every field is tested before it is read. Only syntax
//! that Kubernetes 1.29 accepts is used.

use derive_more::Display;
use itertools::Itertools;

/// The RFC 3339 times of this century. It knows each month's length, since `timestamp()` errors on a day too many.
const TIME: &str = concat!(
    "^20([0-9]{2}-((0[1-9]|1[0-2])-(0[1-9]|1[0-9]|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)",
    "|([02468][048]|[13579][26])-02-29)",
    "T([01][0-9]|2[0-3])(:[0-5][0-9]){2}([.][0-9]{1,9})?(Z|[+-]([01][0-9]|2[0-3]):[0-5][0-9])$",
);

/// A field of the stored or the new object. It displays as the expression that reads it.
#[derive(Display)]
#[display("{expression}")]
pub struct Field {
    expression: String,
    /// What must hold before `expression` can be evaluated.
    guards: Vec<String>,
}

impl Field {
    /// A dotted path in the object that is being written.
    pub fn sent(path: &str) -> Self {
        Self::below("object", path)
    }

    /// A dotted path in the stored object.
    pub fn stored(path: &str) -> Self {
        Self::below("oldObject", path)
    }

    /// A field that [`with_statuses`] has read from the sent status. It is null if it is missing.
    pub fn sent_status(path: &str) -> Self {
        Self::bound("sent", path)
    }

    pub fn stored_status(path: &str) -> Self {
        Self::bound("stored", path)
    }

    /// The stored field and the sent one.
    pub fn both_statuses(path: &str) -> (Self, Self) {
        (Self::stored_status(path), Self::sent_status(path))
    }

    fn bound(variable: &str, path: &str) -> Self {
        Self {
            expression: format!("{variable}.{}", last_key(path)),
            guards: Vec::new(),
        }
    }

    /// For paths whose keys are identifiers.
    fn below(root: &str, path: &str) -> Self {
        let mut field = Self {
            expression: root.to_owned(),
            guards: Vec::new(),
        };
        for (depth, key) in path.split('.').enumerate() {
            // `has()` errors on a list. The object, and its `metadata`, `spec` and `status`, are never one.
            if depth >= 2 {
                field.guards.push(format!("type({field}) == map"));
            }
            field.expression = format!("{}.{key}", field.expression);
            field.guards.push(format!("has({})", field.expression));
        }
        field
    }

    /// For one more key of any spelling, in a value of any type.
    pub fn key(mut self, key: &str) -> Self {
        let (parent, key) = (&self.expression, quote(key));
        self.guards
            .push(format!("type({parent}) == map && {key} in {parent}"));
        self.expression = format!("{parent}[{key}]");
        self
    }

    pub fn exists(&self) -> String {
        format!("({})", self.guards.join(" && "))
    }

    pub fn is_set(&self) -> String {
        self.and(format!("{self} != null"))
    }

    /// `test` holds, and is evaluated only if the field can be read.
    pub fn and(&self, test: impl std::fmt::Display) -> String {
        let guards = self.guards.iter().map(|guard| format!("{guard} && "));
        format!("({}{test})", String::from_iter(guards))
    }

    /// `cel_type` is `int`, `double`, `string`, `map` or `list`.
    pub fn is(&self, cel_type: &str) -> String {
        self.and(format!("type({self}) == {cel_type}"))
    }

    /// The opposite of `Node::is_blank`.
    pub fn is_filled(&self) -> String {
        self.and(format!("{self} != null && {self} != ''"))
    }

    /// The field's value, or `default` when it is missing or null.
    pub fn or(&self, default: &str) -> String {
        format!("({} ? {self} : {default})", self.is_set())
    }

    /// For a field that exists.
    pub fn is_in(&self, texts: &[&str]) -> String {
        format!("{self} in {}", list(texts))
    }
}

/// The write leaves this key of `.status` as it is.
pub fn keeps_in_status(key: &str) -> String {
    format!("object.?status.?{key} == oldObject.?status.?{key}")
}

/// `test`, which reads these `paths` below `.status` with [`Field::both_statuses`].
pub fn with_statuses(paths: &[&str], test: &str) -> String {
    let fields = paths
        .iter()
        .map(|path| format!("'{}': {}", last_key(path), status_or_null(path)))
        .join(", ");
    // CEL has no `let`, but a loop over one item gives that item a name.
    format!(
        "[[oldObject, object].map(it, {{{fields}}})].exists(both, [both[0]].exists(stored, [both[1]].exists(sent, {test})))"
    )
}

fn status_or_null(path: &str) -> String {
    match path.rsplit_once('.') {
        None => format!("it.?status.?{path}.orValue(null)"),
        // `.?` errors on a list.
        Some((parent, key)) => format!(
            "(type({}) == map ? it.status.{parent}.?{key}.orValue(null) : null)",
            status_or_null(parent)
        ),
    }
}

fn last_key(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(_, key)| key)
}

pub fn any(conditions: impl IntoIterator<Item = String>) -> String {
    let any = conditions
        .into_iter()
        .map(|it| format!("({it})"))
        .join(" || ");
    if any.is_empty() { "false".into() } else { any }
}

pub fn list(texts: &[&str]) -> String {
    format!("[{}]", texts.iter().copied().map(quote).join(", "))
}

/// Both fields, which must exist, are times for which `operator` holds. False if either is anything else.
pub fn times_compare(left: &Field, operator: &str, right: &Field) -> String {
    let both_are_times =
        format!("[{left}, {right}].all(time, type(time) == string && time.matches('{TIME}'))");
    format!("({both_are_times} && timestamp({left}) {operator} timestamp({right}))")
}

pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
