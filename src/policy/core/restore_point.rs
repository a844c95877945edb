//! A path that a job can be started from again.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SnapshotKind {
    Savepoint,
    Checkpoint,
}

/// As it stands in audit records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RestorePoint {
    /// A URL's user and query are hidden.
    pub path: String,
    pub kind: SnapshotKind,
    pub job_id: Option<String>,
    /// When it was taken. A status does not always say.
    pub time: Option<Timestamp>,
    /// False for a checkpoint of a job that ran on, which a later one in the same folder may have replaced.
    pub exact: bool,
}
