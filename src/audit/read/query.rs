//! What one command selects, and what it had to leave out, so that the user can be told.

use std::{fmt::Display, mem::take, sync::Arc};

use anyhow::ensure;
use jiff::Timestamp;
use memchr::memmem;
use parking_lot::Mutex;

use crate::audit::{Entry, Filter, entry::is_newer_format, log::LINE_START};
use crate::policy::core::text::{counted, printable};

pub struct Query {
    pub filter: Filter,
    pub tally: Mutex<Tally>,
}

#[derive(Default)]
pub struct Tally {
    /// Selected or not, as is `oldest`.
    records: u64,
    pub oldest: Option<Timestamp>,
    /// `None` until a record is selected.
    has_findings: Option<bool>,
    has_diagnostics: bool,
    is_incomplete: bool,
    /// The notes that name something which could not be read.
    pub unread: Vec<String>,
    notes: Vec<String>,
    notes_told: usize,
    /// Where the first line is that could not be read. The counts are of what is yet to be told.
    first_unreadable: Option<String>,
    unreadable: usize,
    dropped: usize,
}

impl Query {
    pub fn new(filter: Filter) -> Arc<Self> {
        Arc::new(Self {
            filter,
            tally: Mutex::default(),
        })
    }

    pub fn parse(&self, line: &[u8], place: impl FnOnce() -> String) -> Option<Entry> {
        let line = line.trim_ascii();
        // kubectl and log collectors add a prefix, and joined files may have a byte order mark. None has a brace.
        let (prefix, json) = line.split_at(memchr::memchr(b'{', line).unwrap_or(line.len()));
        // One of weir's diagnostics that quotes a record is still not a record.
        let is_diagnostic =
            |level: &[u8]| memmem::find(prefix, &[level, b" weir::"].concat()).is_some();
        if !prefix.is_empty()
            && ["ERROR", "WARN", "INFO", "DEBUG", "TRACE"]
                .map(str::as_bytes)
                .into_iter()
                .any(is_diagnostic)
        {
            self.tally.lock().has_diagnostics = true;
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
        tally.unreadable += 1;
        tally.first_unreadable.get_or_insert_with(place);
        // When logs are joined, a whole record may follow the cut-off one.
        Entry::parse(&json[memmem::rfind(json, LINE_START.as_bytes())?..])
    }

    pub fn selects(&self, entry: &Entry) -> bool {
        let (mut tally, is_selected) = (self.tally.lock(), self.filter.selects(entry));
        tally.records += 1;
        tally.oldest = Some(entry.time.min(tally.oldest.unwrap_or(entry.time)));
        // A gap counts under any filter but the time, because the dropped records might have matched.
        if Some(entry.time) >= self.filter.since {
            tally.dropped = tally
                .dropped
                .saturating_add(entry.dropped.unwrap_or(0.0) as usize);
        }
        if is_selected {
            *tally.has_findings.get_or_insert(false) |= entry.is_refusal_or_finding();
        }
        is_selected
    }

    pub fn note(&self, note: impl Display) {
        let (note, notes) = (format!("{note:#}"), &mut self.tally.lock().notes);
        if !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Unlike a failure, this leaves the exit status as it is.
    pub fn unread(&self, cause: impl Display) {
        self.note(&cause);
        self.tally.lock().unread.push(format!("{cause:#}"));
    }

    pub fn failure(&self, cause: impl Display) {
        self.tally.lock().is_incomplete = true;
        self.unread(cause);
    }

    /// Prints what there is to say since the last call.
    pub fn tell(&self) {
        let tally = &mut *self.tally.lock();
        let tell = |note: &String| eprintln!("weir: {}", printable(note));
        tally.notes[tally.notes_told..].iter().for_each(tell);
        tally.notes_told = tally.notes.len();
        if let (lines @ 1.., Some(first)) = (take(&mut tally.unreadable), &tally.first_unreadable) {
            tell(&format!(
                "could not read {}; the first is {first}",
                counted(lines, "line")
            ));
        }
        if let records @ 1.. = take(&mut tally.dropped) {
            tell(&format!(
                "the log lacks {} that weir had to drop",
                counted(records, "record")
            ));
        }
    }

    /// Whether a selected record is a refusal or a finding.
    pub fn conclude(&self) -> anyhow::Result<bool> {
        let tally = self.tally.lock();
        ensure!(
            !tally.is_incomplete,
            "part of the log could not be read, so records may be missing"
        );
        ensure!(
            tally.records > 0 || tally.has_diagnostics || tally.first_unreadable.is_none(),
            "found no audit record: each line should be one JSON object with `v`, `time` and `verdict`, as text or in gzip"
        );
        if tally.has_findings.is_none() {
            eprintln!("weir: no record matches, of {} read", tally.records);
        }
        Ok(tally.has_findings == Some(true))
    }
}
