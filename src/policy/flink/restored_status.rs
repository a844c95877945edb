//! Tells a restored `observedGeneration` from one that the operator wrote.
//!
//! A restored object starts again at generation 1, under its old status. Edits can lift the generation to the
//! restored number while the operator is still reconciling an earlier generation, which it then reports.

use crate::policy::core::{Manager, invariant::StatusWrite};

/// Whether the stored status was restored before the last edit, and this writer has not set its generation since.
/// `reconciled` is the stored `reconciliationTimestamp`.
pub(super) fn is_restored(write: &StatusWrite, reconciled: i64) -> Option<bool> {
    const OBSERVED: &[&str] = &["status", "observedGeneration"];
    let last_owner =
        |object, field| Manager::last(Manager::all(object).filter(|it| it.owns(field)));
    let created = write.stored_object.time("metadata.creationTimestamp")?;
    let owner = last_owner(write.stored_object, OBSERVED)?;
    let edited = last_owner(write.stored_object, &["spec"])?.time()?;
    let writer = last_owner(write.sent_object, OBSERVED)?;
    // Some tools restore `managedFields` too.
    let came_from_elsewhere = owner.name() != writer.name() || owner.time()? < created;
    Some(came_from_elsewhere && owner.time()? < edited && reconciled < created.as_millisecond())
}
