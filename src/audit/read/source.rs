//! The selected records of one log.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::Arc;

use anyhow::{Context, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use jiff::Timestamp;
use memchr::memmem;
use parking_lot::Mutex;

use super::entry::{Entry, ParseFailure};
use super::lines::Lines;
use super::repeats::Repeats;
use super::tally::Tally;
use crate::audit::Filter;
use crate::audit::log::LINE_START;

const BUFFER_BYTES: usize = 32 << 10;

/// The filter and the counts that all the sources of one command share.
#[derive(Default)]
pub struct Query {
    pub filter: Filter,
    pub tally: Mutex<Tally>,
    pub(super) repeats: Mutex<Repeats>,
}

impl Query {
    pub fn new(filter: Filter) -> Arc<Self> {
        Arc::new(Self {
            filter,
            ..Self::default()
        })
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.tally.lock())
    }
}

/// Iteration also stops when the input would block. Unless it `has_ended`, it can be resumed.
pub struct Source {
    name: String,
    lines: Lines,
    line: Vec<u8>,
    query: Arc<Query>,
    /// Records up to this time came through an earlier connection.
    seen_until: Option<Timestamp>,
    newest: Option<Timestamp>,
    has_ended: bool,
}

impl Source {
    /// Waits for the input's first bytes, which tell whether it is compressed.
    pub fn open(
        name: String,
        input: impl Read + Send + 'static,
        query: &Arc<Query>,
    ) -> anyhow::Result<Self> {
        let input = as_text(input).with_context(|| format!("cannot read {name}"))?;
        Ok(Self {
            name,
            lines: Lines::new(input),
            line: Vec::new(),
            query: Arc::clone(query),
            seen_until: None,
            newest: None,
            has_ended: false,
        })
    }

    pub fn after(self, seen_until: Option<Timestamp>) -> Self {
        Self { seen_until, ..self }
    }

    /// The time of the newest record so far, selected or not.
    pub fn newest(&self) -> Option<Timestamp> {
        self.newest.max(self.seen_until)
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    fn parse_line(&self) -> Option<Entry> {
        let line = self.line.trim_ascii();
        // kubectl and log collectors add a prefix, and joined files may have a byte order mark. None has a brace.
        let start = memchr::memchr(b'{', line).unwrap_or(line.len());
        if is_diagnostic(&line[..start]) {
            self.query.tally.lock().diagnostics += 1;
            return None;
        }
        let why = match Entry::parse(&line[start..]) {
            Ok(entry) => return Some(entry),
            Err(_) if matches!(line, b"" | b"\xef\xbb\xbf") => return None,
            Err(why) => why,
        };
        self.count_unreadable(why);
        // When logs are joined, a whole record may follow the cut-off one.
        let last = memmem::rfind(line, LINE_START).filter(|&last| last > start)?;
        Entry::parse(&line[last..]).ok()
    }

    fn count_unreadable(&self, why: ParseFailure) {
        let place = || format!("line {} of {}", self.lines.number(), self.name);
        self.query.tally.lock().unreadable(why, place);
    }

    fn end_with(&mut self, error: &io::Error) {
        self.has_ended = true;
        if error.kind() == ErrorKind::UnexpectedEof {
            self.count_unreadable(ParseFailure::Damaged);
            let note = format!("{} is cut off", self.name);
            self.query.tally.lock().note(note);
        } else {
            let note = format!("cannot read the rest of {}: {error}", self.name);
            self.query.tally.lock().failure(note);
        }
    }

    fn is_selected(&mut self, entry: &Entry) -> bool {
        if Some(entry.time) <= self.seen_until {
            return false;
        }
        self.newest = self.newest.max(Some(entry.time));
        let Query {
            filter,
            tally,
            repeats,
        } = &*self.query;
        repeats.lock().count(entry);
        let mut tally = tally.lock();
        tally.records += 1;
        tally.oldest = Some(
            tally
                .oldest
                .map_or(entry.time, |oldest| oldest.min(entry.time)),
        );
        // A gap counts under any filter but the time, because the dropped records might have matched.
        if let Some(dropped) = entry.dropped.filter(|_| filter.is_recent(entry)) {
            tally.dropped = tally.dropped.saturating_add(dropped);
        }
        filter.selects(entry)
    }
}

impl Iterator for Source {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.has_ended {
            match self.lines.read(&mut self.line) {
                Ok(true) => match self.parse_line() {
                    Some(entry) if self.is_selected(&entry) => return Some(entry),
                    _ => {}
                },
                Ok(false) => self.has_ended = true,
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) => self.end_with(&error),
            }
        }
        None
    }
}

/// weir's diagnostics read `TIME LEVEL weir::module: text`. One that quotes a record is still not a record.
fn is_diagnostic(start: &[u8]) -> bool {
    let is_level = |word: &[u8]| matches!(word, b"ERROR" | b"WARN" | b"INFO" | b"DEBUG" | b"TRACE");
    start
        .split(|&byte| byte == b' ')
        .take(16)
        .skip_while(|word| !is_level(word))
        .nth(1)
        .is_some_and(|module| module.ends_with(b":"))
}

fn as_text(input: impl Read + Send + 'static) -> anyhow::Result<Box<dyn BufRead + Send>> {
    let mut input = BufReader::with_capacity(BUFFER_BYTES, input);
    let start = match input.fill_buf() {
        Err(error) if error.kind() == ErrorKind::WouldBlock => &[],
        other => other?,
    };
    let unpacked: Box<dyn Read + Send> = match start {
        [0x1f, 0x8b, ..] | [0x1f] => Box::new(MultiGzDecoder::new(input)),
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', ..]
        | [b'P', b'K', 3, 4, ..] => {
            bail!("it is compressed, and not with gzip; unpack it first")
        }
        _ => Box::new(input),
    };
    let text = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(unpacked);
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, text)))
}
