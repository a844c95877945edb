//! Puts the records of several logs in time order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::Entry;

/// How much is held back to sort a log that is not in order itself, as `kubectl logs` of several pods is not.
const WINDOW_BYTES: usize = 4 << 20;

/// Exact when each source is in order, or when all that is selected fits the window. Ties keep their order.
pub fn in_time_order<S: Iterator<Item = Entry>>(sources: &mut [S]) -> impl Iterator<Item = Entry> {
    let mut merged = merge(sources).fuse().enumerate();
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

fn merge<S: Iterator<Item = Entry>>(sources: &mut [S]) -> impl Iterator<Item = Entry> {
    let mut heads: Vec<Option<Entry>> = sources.iter_mut().map(Iterator::next).collect();
    let place = |index: usize, head: &Option<Entry>| Some(Reverse((head.as_ref()?.time, index)));
    let mut oldest: BinaryHeap<_> = (0..heads.len())
        .filter_map(|index| place(index, &heads[index]))
        .collect();
    std::iter::from_fn(move || {
        let Reverse((_, index)) = oldest.pop()?;
        let entry = std::mem::replace(&mut heads[index], sources[index].next());
        oldest.extend(place(index, &heads[index]));
        entry
    })
}
