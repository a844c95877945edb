//! Which fields of two statuses, or of two specs, differ.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::secrets;
use crate::policy::core::{json::Node, text};

/// An audit record keeps this many; the rest are only counted.
const MAX_KEPT: usize = 50;
const MAX_LISTED: usize = 8;
const MAX_FIELD_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 120;

/// One field that differs. Values are short JSON text with secrets hidden; an absent one is `None`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub field: String,
    pub stored: Option<String>,
    pub sent: Option<String>,
}

impl Difference {
    /// Its field and its two values.
    pub fn parts<'a>(&'a self, absent: &'a str) -> [&'a str; 3] {
        [
            &self.field,
            self.stored.as_deref().unwrap_or(absent),
            self.sent.as_deref().unwrap_or(absent),
        ]
    }
}

#[derive(Debug, Default)]
pub struct Differences {
    pub kept: Vec<Difference>,
    pub count: usize,
}

impl Differences {
    /// Of two statuses.
    pub fn between(stored: Node, sent: Node) -> Self {
        Self::below("", stored, sent)
    }

    /// A `field` that starts with `spec` tells `secrets` that the values are a user's.
    pub fn below(field: &str, stored: Node, sent: Node) -> Self {
        let mut differences = Self::default();
        if stored != sent {
            differences.compare(field, stored, sent, 0);
        }
        differences
    }

    /// The first few, and a count of the rest.
    pub fn listed(&self) -> Vec<String> {
        let listed = self
            .kept
            .iter()
            .take(MAX_LISTED)
            .map(|it| it.parts("nothing"));
        let mut lines = Vec::from_iter(
            listed.map(|[field, stored, sent]| format!("{field}: stored {stored}, sent {sent}")),
        );
        if self.count > lines.len() {
            lines.push(format!("and {} more", self.count - lines.len()));
        }
        lines
    }

    fn compare(&mut self, field: &str, stored: Node, sent: Node, embedding: usize) {
        // A status that is wiped or new is more use field by field than as one long value.
        let is_map = |node: Node| node.is_object() || (field.is_empty() && !node.is_set());
        if is_map(stored) && is_map(sent) {
            self.compare_members(field, stored, sent, embedding);
        } else if stored.is_array() && sent.is_array() {
            for (index, pair) in stored.items().zip_longest(sent.items()).enumerate() {
                let (stored, sent) = pair.or(Node::MISSING, Node::MISSING);
                if stored != sent {
                    self.compare(&format!("{field}[{index}]"), stored, sent, embedding);
                }
            }
        } else if embedding < secrets::MAX_EMBEDDING
            && let Some((stored, sent)) = stored.embedded().zip(sent.embedded())
        {
            self.compare(field, stored.node(), sent.node(), embedding + 1);
        } else {
            self.note(field, stored, sent, Some(embedding));
        }
    }

    fn compare_members(&mut self, field: &str, stored: Node, sent: Node, embedding: usize) {
        for (key, [stored, sent]) in stored.unequal(sent) {
            let shown_key = text::shorten(key, MAX_FIELD_BYTES);
            let field = if field.is_empty() {
                shown_key.into_owned()
            } else {
                format!("{field}.{shown_key}")
            };
            if secrets::is_sensitive(key) {
                self.note(&field, stored, sent, None);
            } else {
                self.compare(
                    &text::shorten(&field, MAX_FIELD_BYTES),
                    stored,
                    sent,
                    embedding,
                );
            }
        }
    }

    /// `embedding` is `None` for a field whose values are not to be shown at all.
    fn note(&mut self, field: &str, stored: Node, sent: Node, embedding: Option<usize>) {
        self.count += 1;
        if self.kept.len() < MAX_KEPT {
            let field = if field.is_empty() { "status" } else { field };
            let field = text::shown(field, MAX_FIELD_BYTES);
            self.kept.push(Difference {
                stored: show(&field, stored, embedding),
                sent: show(&field, sent, embedding),
                field,
            });
        }
    }
}

fn show(field: &str, value: Node, embedding: Option<usize>) -> Option<String> {
    value.is_set().then(|| {
        match embedding.map(|embedding| secrets::hide_field(field, value.to_value(), embedding)) {
            Some(shown) if shown != secrets::HIDDEN => {
                text::shown(&shown.to_string(), MAX_VALUE_BYTES)
            }
            _ => secrets::HIDDEN.to_owned(),
        }
    })
}
