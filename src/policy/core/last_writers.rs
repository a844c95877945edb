//! Who wrote an object last.

use jiff::Timestamp;

use super::json::Node;
use super::text;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Write {
    time: Timestamp,
    of_status: bool,
    manager: String,
}

/// From `managedFields`, whose times are whole seconds. In a tie the writer of the status is named.
pub struct LastWriters {
    of_object: Option<Write>,
    of_status: Option<Write>,
}

impl LastWriters {
    pub fn of(object: Node<'_>) -> Self {
        let read = |entry: Node<'_>| {
            Some(Write {
                time: entry.get("time").as_time()?,
                of_status: entry
                    .get("subresource")
                    .as_str()
                    .is_some_and(|name| name == "status"),
                manager: text::shorten(&text::printable(&entry.get("manager").as_str()?), 128)
                    .into_owned(),
            })
        };
        let writes: Vec<_> = object
            .at("metadata.managedFields")
            .items()
            .iter()
            .filter_map(|entry| read(entry.root()))
            .collect();
        Self {
            of_status: writes.iter().filter(|write| write.of_status).max().cloned(),
            of_object: writes.into_iter().max(),
        }
    }

    pub fn manager(self) -> Option<String> {
        self.of_object.map(|write| write.manager)
    }

    pub fn status_manager(self) -> Option<String> {
        self.of_status.map(|write| write.manager)
    }

    /// Continues a sentence, as in `, last written by ci at TIME`. Empty if nobody is known.
    pub fn describe(&self) -> String {
        let by = |write: &Write| format!("by {} at {}", write.manager, write.time);
        match (&self.of_object, &self.of_status) {
            (None, _) => String::new(),
            (Some(last), Some(status)) if last != status => {
                format!(", last written {} (the status {})", by(last), by(status))
            }
            (Some(last), _) => format!(", last written {}", by(last)),
        }
    }
}
