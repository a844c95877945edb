//! Who has written which fields of an object, from its `managedFields`.

use jiff::Timestamp;

use super::{json::Node, text};

/// One entry of `managedFields`.
#[derive(Clone, Copy, PartialEq)]
pub struct Manager<'a>(Node<'a>);

impl<'a> Manager<'a> {
    /// Takes a whole object.
    pub fn all(object: Node<'a>) -> impl Iterator<Item = Self> {
        object.at("metadata.managedFields").items().map(Self)
    }

    /// Times are whole seconds. In a tie it is the writer of the status.
    pub fn last(managers: impl Iterator<Item = Self>) -> Option<Self> {
        managers
            .filter(|manager| manager.time().is_some())
            .max_by_key(|manager| (manager.time(), manager.writes_status(), manager.name()))
    }

    pub fn last_of_status(object: Node<'a>) -> Option<Self> {
        Self::last(Self::all(object).filter(|manager| manager.writes_status()))
    }

    pub fn name(self) -> &'a str {
        self.0.text("manager")
    }

    /// The name, fit for a message.
    pub fn shown(self) -> String {
        text::shown(self.name(), 128)
    }

    pub fn time(self) -> Option<Timestamp> {
        self.0.time("time")
    }

    /// A server-side apply owns exactly the fields of its manifest.
    pub fn applies(self) -> bool {
        self.0.get("operation") == "Apply"
    }

    pub fn owns(self, path: &[&str]) -> bool {
        path.iter()
            .fold(self.0.get("fieldsV1"), |map, key| {
                map.get(&format!("f:{key}"))
            })
            .is_set()
    }

    fn writes_status(self) -> bool {
        self.0.get("subresource") == "status"
    }
}
