//! Which fields of two statuses, or of two specs, differ.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::secrets;
use crate::policy::core::json::Node;
use crate::policy::core::text;

/// An audit record keeps this many; the rest are only counted.
const MAX_KEPT: usize = 50;
const MAX_LISTED: usize = 8;
const MAX_FIELD_BYTES: usize = 200;
const MAX_VALUE_BYTES: usize = 120;

/// One field that differs. Values are short JSON text with secrets hidden; an absent one is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub field: String,
    pub stored: Option<String>,
    pub sent: Option<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [stored, sent] =
            [&self.stored, &self.sent].map(|value| value.as_deref().unwrap_or("nothing"));
        write!(formatter, "{}: stored {stored}, sent {sent}", self.field)
    }
}

#[derive(Debug, Default)]
pub struct Differences {
    pub kept: Vec<Difference>,
    pub count: usize,
}

impl Differences {
    pub fn between(stored: Node<'_>, sent: Node<'_>) -> Self {
        let mut differences = Self::default();
        differences.compare("", stored, sent, 0);
        differences
    }

    /// Their fields start with `spec`, which tells `secrets` that the values are a user's.
    pub fn between_specs(stored: Node<'_>, sent: Node<'_>) -> Self {
        let mut differences = Self::default();
        differences.compare("spec", stored, sent, 0);
        differences
    }

    /// The first few, and a count of the rest.
    pub fn listed(&self) -> Vec<String> {
        let mut lines =
            Vec::from_iter(self.kept.iter().take(MAX_LISTED).map(Difference::to_string));
        if self.count > lines.len() {
            lines.push(format!("and {} more", self.count - lines.len()));
        }
        lines
    }

    fn compare(&mut self, field: &str, stored: Node<'_>, sent: Node<'_>, embedding: usize) {
        if stored == sent {
            return;
        }
        // A status that is wiped or new is more use field by field than as one long value.
        let is_map = |node: Node<'_>| node.is_object() || (field.is_empty() && !node.is_set());
        if is_map(stored) && is_map(sent) {
            self.compare_members(field, stored, sent, embedding);
        } else if stored.is_array() && sent.is_array() {
            let (stored_items, sent_items) = (stored.items(), sent.items());
            for index in 0..stored_items.len().max(sent_items.len()) {
                let [stored, sent] = [&stored_items, &sent_items]
                    .map(|items| *items.get(index).unwrap_or(&Node::MISSING));
                self.compare(&format!("{field}[{index}]"), stored, sent, embedding);
            }
        } else if !self.compare_embedded(field, stored, sent, embedding) {
            self.note(field, stored, sent, Some(embedding));
        }
    }

    fn compare_members(&mut self, field: &str, stored: Node<'_>, sent: Node<'_>, embedding: usize) {
        for key in stored.unequal_keys(sent) {
            let (stored, sent) = (stored.get(key), sent.get(key));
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

    /// Looks inside two strings that both hold a JSON object. False if they do not.
    fn compare_embedded(
        &mut self,
        field: &str,
        stored: Node<'_>,
        sent: Node<'_>,
        embedding: usize,
    ) -> bool {
        if embedding == secrets::MAX_EMBEDDING {
            return false;
        }
        let (Some(stored), Some(sent)) = (stored.embedded(), sent.embedded()) else {
            return false;
        };
        self.compare(field, Node(&stored), Node(&sent), embedding + 1);
        true
    }

    /// `embedding` is `None` for a field whose values are not to be shown at all.
    fn note(&mut self, field: &str, stored: Node<'_>, sent: Node<'_>, embedding: Option<usize>) {
        self.count += 1;
        if self.kept.len() < MAX_KEPT {
            let field = if field.is_empty() { "status" } else { field };
            let field = text::shorten(&text::printable(field), MAX_FIELD_BYTES).into_owned();
            self.kept.push(Difference {
                stored: show(&field, stored, embedding),
                sent: show(&field, sent, embedding),
                field,
            });
        }
    }
}

fn show(field: &str, value: Node<'_>, embedding: Option<usize>) -> Option<String> {
    value.is_set().then(|| {
        match embedding.map(|embedding| secrets::hide_field(field, value.to_value(), embedding)) {
            Some(shown) if shown != secrets::HIDDEN => {
                text::shorten(&text::printable(&shown.to_string()), MAX_VALUE_BYTES).into_owned()
            }
            _ => secrets::HIDDEN.to_owned(),
        }
    })
}
