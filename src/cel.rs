//! Pieces of the CEL filters that the API server runs before it calls weir.
//!
//! A filter that errors counts as a failed webhook, so every field is tested before it is read. Only syntax
//! that Kubernetes 1.28 accepts is used, which rules out optional chaining.

use std::fmt;

/// A field of the stored or the new object. It displays as the expression that reads it.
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

    /// For paths that a schema makes objects all the way down, and whose keys are identifiers.
    pub fn below(root: &str, path: &str) -> Self {
        let mut field = Self {
            expression: root.to_owned(),
            guards: Vec::new(),
        };
        for key in path.split('.') {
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

    /// The field exists and `test` holds.
    pub fn and(&self, test: impl fmt::Display) -> String {
        format!("({} && {test})", self.guards.join(" && "))
    }

    /// `cel_type` is `int`, `double`, `string`, `map` or `list`.
    pub fn is(&self, cel_type: &str) -> String {
        self.and(format!("type({self}) == {cel_type}"))
    }

    /// The opposite of `Node::is_blank`.
    pub fn is_filled(&self) -> String {
        self.and(format!("{self} != null && {self} != ''"))
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.expression)
    }
}

pub fn any(conditions: impl IntoIterator<Item = String>) -> String {
    let conditions: Vec<String> = conditions
        .into_iter()
        .map(|condition| format!("({condition})"))
        .collect();
    if conditions.is_empty() {
        "false".to_owned()
    } else {
        conditions.join(" || ")
    }
}

pub fn quote(text: &str) -> String {
    format!("'{}'", text.replace('\\', "\\\\").replace('\'', "\\'"))
}
