//! Reads audit records back from files and streams, in bounded memory.

pub mod files;
mod query;
mod source;

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Entry;

pub use query::Query;
pub use source::Source;

/// How much is held back to sort a log that is not in order itself, as `kubectl logs` of several pods is not.
const WINDOW_BYTES: usize = 4 << 20;

/// Exact when each source is in order, or when all that is selected fits the window. Within a source, ties keep their order.
pub fn in_time_order(
    sources: impl IntoIterator<Item: Iterator<Item = Entry>>,
) -> impl Iterator<Item = Entry> {
    let mut merged = sources
        .into_iter()
        .kmerge_by(|a, b| a.time < b.time)
        .enumerate();
    let size = |entry: &Entry| entry.json.len().max(size_of::<Entry>());
    let (mut window, mut held_bytes) = (BTreeMap::new(), 0);
    std::iter::from_fn(move || {
        while held_bytes < WINDOW_BYTES
            && let Some((arrival, entry)) = merged.next()
        {
            held_bytes += size(&entry);
            window.insert((entry.time, arrival), Box::new(entry));
        }
        let (_, entry) = window.pop_first()?;
        held_bytes -= size(&entry);
        Some(*entry)
    })
}
