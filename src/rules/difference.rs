//! Which fields of two statuses differ.

use serde::{Deserialize, Serialize};

/// One field that differs. Values are short JSON text with secrets hidden; an absent one is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub field: String,
    pub stored: Option<String>,
    pub sent: Option<String>,
}
