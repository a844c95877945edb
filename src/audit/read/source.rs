//! The selected records of one log.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::sync::Arc;

use anyhow::{Context, bail};
use flate2::bufread::MultiGzDecoder;
use jiff::Timestamp;
use memchr::memmem;
use parking_lot::Mutex;

use super::entry::{Entry, Unread};
use super::lines::Lines;
use super::tally::Tally;
use crate::audit::Filter;
use crate::audit::log::LINE_START;

const BUFFER_BYTES: usize = 32 << 10;

/// What all the sources of one command share.
#[derive(Default)]
pub struct Reading {
    pub filter: Filter,
    pub tally: Mutex<Tally>,
}

impl Reading {
    pub fn new(filter: Filter) -> Arc<Self> {
        Arc::new(Self {
            filter,
            tally: Mutex::default(),
        })
    }

    pub fn take_tally(&self) -> Tally {
        std::mem::take(&mut self.tally.lock())
    }
}

/// Ends when its input does, or would block; in that case it has more to give later.
pub struct Source {
    name: String,
    lines: Lines,
    line: Vec<u8>,
    reading: Arc<Reading>,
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
        reading: &Arc<Reading>,
    ) -> anyhow::Result<Self> {
        let input = as_text(input).with_context(|| format!("cannot read {name}"))?;
        Ok(Self {
            name,
            lines: Lines::new(input),
            line: Vec::new(),
            reading: Arc::clone(reading),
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
        // A prefix, whether kubectl's, a collector's or a byte order mark, has no brace.
        let start = memchr::memchr(b'{', line).unwrap_or(line.len());
        if is_diagnostic(&line[..start]) {
            self.reading.tally.lock().diagnostics += 1;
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

    fn count_unreadable(&self, why: Unread) {
        let place = || format!("line {} of {}", self.lines.number(), self.name);
        self.reading.tally.lock().unreadable(why, place);
    }

    fn end_with(&mut self, error: &io::Error) {
        self.has_ended = true;
        if error.kind() == ErrorKind::UnexpectedEof {
            self.count_unreadable(Unread::Damaged);
            let note = format!("{} is cut off", self.name);
            self.reading.tally.lock().note(note);
        } else {
            let note = format!("cannot read the rest of {}: {error}", self.name);
            self.reading.tally.lock().failure(note);
        }
    }

    fn is_selected(&mut self, entry: &Entry) -> bool {
        if Some(entry.time) <= self.seen_until {
            return false;
        }
        self.newest = self.newest.max(Some(entry.time));
        let Reading { filter, tally } = &*self.reading;
        let mut tally = tally.lock();
        tally.records += 1;
        // Whatever the other filters say: the dropped records might have passed them.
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
    match start {
        [0x1f, 0x8b, ..] | [0x1f] => Ok(Box::new(BufReader::with_capacity(
            BUFFER_BYTES,
            MultiGzDecoder::new(input),
        ))),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{', 0, ..] | [0, b'{', ..] => {
            bail!("it is UTF-16; save it as UTF-8, or pipe it through `iconv -f UTF-16 -t UTF-8`")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..]
        | [0xfd, b'7', b'z', b'X', b'Z', ..]
        | [b'B', b'Z', b'h', ..]
        | [b'P', b'K', 3, 4, ..] => {
            bail!("it is compressed, and not with gzip; unpack it first")
        }
        _ => Ok(Box::new(input)),
    }
}
