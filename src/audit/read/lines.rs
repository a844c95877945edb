//! Splits a log into the lines that weir wrote, undoing what container runtimes do to them.

use std::io::{self, BufRead, ErrorKind};

use serde::Deserialize;

/// Twice the size of the writer's queue, so that no real record is longer.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// A line that holds at most `MAX_LINE_BYTES`, and is cut off there.
#[derive(Default)]
struct Line(Vec<u8>);

impl Line {
    fn push(&mut self, bytes: &[u8]) {
        let room = MAX_LINE_BYTES - self.0.len();
        self.0.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }
}

pub struct Lines {
    input: Box<dyn BufRead + Send>,
    physical: Line,
    /// The pieces so far of a line that the runtime split, for standard output and standard error.
    pieces: [Line; 2],
    newlines: u64,
    number: u64,
}

impl Lines {
    pub fn new(input: Box<dyn BufRead + Send>) -> Self {
        Self {
            input,
            physical: Line::default(),
            pieces: Default::default(),
            newlines: 0,
            number: 0,
        }
    }

    /// Where in the input the last line ended, counting from 1.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// Replaces `line` with the next one, or returns false at the end. After an error, a later call goes on in mid-line.
    pub fn read(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        line.clear();
        while self.read_physical()? {
            let Some(piece) = PartialLine::of_cri(&self.physical.0)
                .or_else(|| PartialLine::of_docker(&self.physical.0))
            else {
                std::mem::swap(line, &mut self.physical.0);
                return Ok(true);
            };
            self.physical.0.clear();
            let pieces = &mut self.pieces[usize::from(piece.is_stderr)];
            pieces.push(&piece.text);
            if piece.is_last {
                std::mem::swap(line, &mut pieces.0);
                return Ok(true);
            }
        }
        let unfinished = self.pieces.iter_mut().find(|pieces| !pieces.0.is_empty());
        Ok(unfinished
            .map(|pieces| std::mem::swap(line, &mut pieces.0))
            .is_some())
    }

    /// A carriage return ends a line too: JSON has none inside a string.
    fn read_physical(&mut self) -> io::Result<bool> {
        self.number = self.newlines + 1;
        loop {
            let available = match self.input.fill_buf() {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                other => other?,
            };
            if available.is_empty() {
                return Ok(!self.physical.0.is_empty());
            }
            let end = memchr::memchr2(b'\n', b'\r', available);
            let length = end.unwrap_or(available.len());
            self.physical.push(&available[..length]);
            self.newlines += u64::from(available.get(length) == Some(&b'\n'));
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

/// What a container runtime stored of one line. It splits those longer than 16 KiB.
struct PartialLine {
    text: Vec<u8>,
    is_stderr: bool,
    is_last: bool,
}

impl PartialLine {
    /// containerd and CRI-O: `TIME stdout F text`, with `P` on all pieces but the last.
    fn of_cri(line: &[u8]) -> Option<Self> {
        if line.starts_with(b"{") {
            return None;
        }
        let mut words = line.splitn(4, |&byte| byte == b' ').skip(1);
        let is_stderr = match words.next()? {
            b"stdout" => false,
            b"stderr" => true,
            _ => return None,
        };
        let is_last = match words.next()? {
            b"F" => true,
            b"P" => false,
            _ => return None,
        };
        Some(Self {
            text: words.next().unwrap_or_default().to_vec(),
            is_stderr,
            is_last,
        })
    }

    /// Docker's json-file: `{"log":"text\n","stream":"stdout",…}`, with the newline only in the last piece.
    fn of_docker(line: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Wrapped {
            log: String,
            stream: String,
        }
        if !line.starts_with(br#"{"log":"#) {
            return None;
        }
        let Wrapped { log, stream } = serde_json::from_slice(line).ok()?;
        Some(Self {
            is_stderr: stream == "stderr",
            is_last: log.ends_with('\n'),
            text: log.into_bytes(),
        })
    }
}
