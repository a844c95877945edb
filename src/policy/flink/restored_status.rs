//! Tells a restored `observedGeneration` from one that the operator wrote.
//!
//! A restored object starts again at generation 1, under its old status. Edits can lift the generation to the
//! restored number while the operator is still reconciling an earlier generation, which it then reports.

use jiff::Timestamp;

use crate::policy::core::invariant::StatusWrite;
use crate::policy::core::json::{Document, Node};

const OBSERVED_FIELD: &str = "fieldsV1.f:status.f:observedGeneration";
const SPEC_FIELD: &str = "fieldsV1.f:spec";

/// Whether the stored status was restored before the last edit, and this writer has not set its generation since.
/// `reconciled` is the stored `reconciliationTimestamp`.
pub(super) fn is_restored(write: &StatusWrite<'_>, reconciled: i64) -> Option<bool> {
    let created = write.stored_metadata.get("creationTimestamp").as_time()?;
    let (written, owner) = last_write(write.stored_metadata, OBSERVED_FIELD)?;
    let (edited, _) = last_write(write.stored_metadata, SPEC_FIELD)?;
    let (_, writer) = last_write(write.sent_metadata, OBSERVED_FIELD)?;
    // Some tools restore `managedFields` too.
    let came_from_elsewhere = owner != writer || written < created;
    Some(came_from_elsewhere && written < edited && reconciled < created.as_millisecond())
}

/// The time and the name of the latest field manager that owns `field`.
fn last_write(metadata: Node<'_>, field: &str) -> Option<(Timestamp, String)> {
    let entries = metadata.get("managedFields").items();
    entries
        .iter()
        .map(Document::root)
        .filter(|entry| entry.at(field).is_set())
        .filter_map(|entry| {
            Some((
                entry.get("time").as_time()?,
                entry.get("manager").as_string()?,
            ))
        })
        .max()
}
