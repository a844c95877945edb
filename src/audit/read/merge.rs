//! Puts the records of several logs in time order.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::audit::Entry;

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
    let mut window = BTreeMap::new();
    let mut held_bytes = 0;
    std::iter::from_fn(move || {
        while held_bytes < WINDOW_BYTES
            && let Some((arrival, entry)) = merged.next()
        {
            held_bytes += held_size(&entry);
            window.insert((entry.time, arrival), Box::new(entry));
        }
        let (_, entry) = window.pop_first()?;
        held_bytes -= held_size(&entry);
        Some(*entry)
    })
}

fn held_size(entry: &Entry) -> usize {
    entry.json.len().max(size_of::<Entry>())
}
