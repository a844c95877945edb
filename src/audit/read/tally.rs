//! Counts the lines and records that were left out, so that the user can be told.

use jiff::Timestamp;

use super::entry::ParseFailure;
use crate::policy::core::text::counted;

#[derive(Debug, Default)]
pub struct Tally {
    pub records: u64,
    pub diagnostics: usize,
    /// Records that the log itself says it lacks.
    pub dropped: u64,
    unreadable: usize,
    newer: usize,
    first_unreadable: Option<String>,
    notes: Vec<String>,
    /// The notes that name something which could not be read.
    pub unread: Vec<String>,
    /// The time of the oldest record, selected or not.
    pub oldest: Option<Timestamp>,
    /// A whole source, or the rest of one, could not be read.
    pub is_incomplete: bool,
}

impl Tally {
    pub fn unreadable(&mut self, why: ParseFailure, place: impl FnOnce() -> String) {
        self.unreadable += 1;
        self.newer += usize::from(why == ParseFailure::NewerFormat);
        self.first_unreadable.get_or_insert_with(place);
    }

    pub fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    pub fn failure(&mut self, note: String) {
        self.is_incomplete = true;
        self.unread(note);
    }

    /// Unlike a failure, this leaves the exit status as it is.
    pub fn unread(&mut self, note: String) {
        self.unread.push(note.clone());
        self.note(note);
    }

    /// Whether there was input, and nothing in it came from this weir.
    pub fn has_only_unreadable_lines(&self) -> bool {
        self.records == 0 && self.diagnostics == 0 && self.unreadable > 0
    }

    pub fn into_notes(mut self) -> Vec<String> {
        if self.diagnostics > 0 {
            let lines = counted(self.diagnostics, "line");
            self.notes.push(format!("skipped {lines} of diagnostics"));
        }
        if let Some(first) = self.first_unreadable {
            let lines = counted(self.unreadable, "line");
            self.notes
                .push(format!("could not read {lines}; the first is {first}"));
        }
        if self.newer > 0 {
            let newer = counted(self.newer, "record");
            self.notes.push(format!(
                "a newer format than this weir knows is in {newer}; upgrade weir"
            ));
        }
        if self.dropped > 0 {
            let dropped = counted(self.dropped as usize, "record");
            self.notes
                .push(format!("the log lacks {dropped} that weir had to drop"));
        }
        self.notes
    }
}
