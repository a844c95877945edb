//! What one command selects, and what it had to leave out, so that the user can be told.

use std::mem::take;

use jiff::Timestamp;
use memchr::memmem;
use parking_lot::Mutex;

use crate::audit::entry::is_newer_format;
use crate::audit::log::LINE_START;
use crate::audit::{Entry, Filter};
use crate::policy::core::text::counted;

#[derive(Default)]
pub struct Query {
    pub filter: Filter,
    pub tally: Mutex<Tally>,
}

#[derive(Default)]
pub struct Tally {
    /// Selected or not, as is `oldest`.
    pub records: u64,
    pub oldest: Option<Timestamp>,
    pub diagnostics: u64,
    pub has_unreadable_lines: bool,
    /// A whole source, or the rest of one, could not be read.
    pub is_incomplete: bool,
    /// The notes that name something which could not be read.
    pub unread: Vec<String>,
    notes: Vec<String>,
    notes_taken: usize,
    /// How many lines since the notes were last taken, and where the first is.
    unreadable: Option<(usize, String)>,
    dropped: usize,
}

impl Query {
    pub fn new(filter: Filter) -> std::sync::Arc<Self> {
        Self {
            filter,
            ..Self::default()
        }
        .into()
    }

    pub fn parse(&self, line: &[u8], place: impl FnOnce() -> String) -> Option<Entry> {
        let line = line.trim_ascii();
        // kubectl and log collectors add a prefix, and joined files may have a byte order mark. None has a brace.
        let (prefix, json) = line.split_at(memchr::memchr(b'{', line).unwrap_or(line.len()));
        // weir's diagnostics read `TIME LEVEL weir::module: text`. One that quotes a record is still not a record.
        let is_level =
            |word: &[u8]| matches!(word, b"ERROR" | b"WARN" | b"INFO" | b"DEBUG" | b"TRACE");
        if prefix.split(|&byte| byte == b' ').any(is_level)
            && memmem::find(prefix, b" weir::").is_some()
        {
            self.tally.lock().diagnostics += 1;
            return None;
        }
        let entry = Entry::parse(json);
        if entry.is_some() || matches!(line, b"" | b"\xef\xbb\xbf") {
            return entry;
        }
        if is_newer_format(json) {
            self.note("some records have a newer format than this weir knows; upgrade weir");
        }
        let mut tally = self.tally.lock();
        tally.has_unreadable_lines = true;
        tally.unreadable.get_or_insert_with(|| (0, place())).0 += 1;
        // When logs are joined, a whole record may follow the cut-off one.
        Entry::parse(&json[memmem::rfind(json, LINE_START.as_bytes())?..])
    }

    pub fn selects(&self, entry: &Entry) -> bool {
        let mut tally = self.tally.lock();
        tally.records += 1;
        tally.oldest = Some(entry.time.min(tally.oldest.unwrap_or(entry.time)));
        // A gap counts under any filter but the time, because the dropped records might have matched.
        if let Some(dropped) = entry
            .dropped
            .filter(|_| Some(entry.time) >= self.filter.since)
        {
            tally.dropped = tally.dropped.saturating_add(dropped as usize);
        }
        self.filter.selects(entry)
    }

    /// Each is said once.
    pub fn note(&self, note: impl ToString) {
        let (note, notes) = (note.to_string(), &mut self.tally.lock().notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Unlike a failure, this leaves the exit status as it is.
    pub fn unread(&self, note: String) {
        self.note(&note);
        self.tally.lock().unread.push(note);
    }

    pub fn failure(&self, cause: impl std::fmt::Display) {
        self.tally.lock().is_incomplete = true;
        self.unread(format!("{cause:#}"));
    }

    /// What there is to say since the last call.
    pub fn take_notes(&self) -> Vec<String> {
        let mut tally = self.tally.lock();
        let mut notes = tally.notes[tally.notes_taken..].to_vec();
        tally.notes_taken = tally.notes.len();
        if let Some((lines, first)) = tally.unreadable.take() {
            notes.push(format!(
                "could not read {}; the first is {first}",
                counted(lines, "line")
            ));
        }
        if let dropped @ 1.. = take(&mut tally.dropped) {
            notes.push(format!(
                "the log lacks {} that weir had to drop",
                counted(dropped, "record")
            ));
        }
        notes
    }
}
