//! The selected records of one log, undoing what container runtimes do to its lines.

use std::{
    io::{self, BufRead, BufReader, ErrorKind, Read},
    mem::take,
    sync::Arc,
};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use serde_json::Value;

use crate::audit::{Entry, Query};

/// Twice the size of the writer's queue, so that no real record is longer.
const MAX_LINE_BYTES: usize = 16 << 20;

/// Iteration also stops when the input would block, and can then be resumed in mid-line.
pub struct Source {
    name: String,
    input: BufReader<Box<dyn Read + Send>>,
    query: Arc<Query>,
    line: Vec<u8>,
    newlines: u64,
    /// The pieces so far of a line that the runtime split, for standard output and standard error.
    pieces: [Vec<u8>; 2],
    pub has_ended: bool,
}

impl Source {
    /// Waits for the input's first byte, which tells whether it is gzip.
    pub fn open(name: String, input: impl Read + Send + 'static, query: &Arc<Query>) -> Self {
        let mut input = BufReader::new(input);
        let unpacked: Box<dyn Read + Send> = match input.fill_buf() {
            Ok([0x1f, ..]) => Box::new(MultiGzDecoder::new(input)),
            _ => Box::new(input),
        };
        let text = DecodeReaderBytesBuilder::new()
            .utf8_passthru(true)
            .strip_bom(true)
            .build(unpacked);
        Self {
            name,
            input: BufReader::with_capacity(32 << 10, Box::new(text)),
            query: query.clone(),
            line: Vec::new(),
            newlines: 0,
            pieces: Default::default(),
            has_ended: false,
        }
    }

    /// Empty until the last piece of a line has come.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let available = self.input.fill_buf()?;
        self.has_ended = available.is_empty();
        // A carriage return ends a line too: JSON has none inside a string.
        let end = memchr::memchr2(b'\n', b'\r', available);
        let taken = end.map_or(available, |end| &available[..=end]);
        append(&mut self.line, taken);
        self.newlines += u64::from(taken.ends_with(b"\n"));
        let length = taken.len();
        self.input.consume(length);
        if end.is_none() && !self.has_ended {
            return Ok(Vec::new());
        }
        let mut line = take(&mut self.line);
        line.pop_if(|last| b"\r\n".contains(last));
        let Some((is_stderr, text, is_last)) = cri_piece(&line).or_else(|| docker_piece(&line))
        else {
            return Ok(if self.has_ended {
                [take(&mut self.pieces[0]), line].concat()
            } else {
                line
            });
        };
        let pieces = &mut self.pieces[usize::from(is_stderr)];
        append(pieces, &text);
        Ok(if is_last || self.has_ended {
            take(pieces)
        } else {
            Vec::new()
        })
    }
}

impl Iterator for Source {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.has_ended {
            let (number, line) = (self.newlines + 1, self.read_line());
            let Self { name, query, .. } = self;
            match line {
                Ok(line) => match query.parse(&line, || format!("line {number} of {name}")) {
                    Some(entry) if query.selects(&entry) => return Some(entry),
                    _ => continue,
                },
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => break,
                    ErrorKind::UnexpectedEof => query.note(format!("{name} is cut off")),
                    _ => query.failure(format!("cannot read the rest of {name}: {error}")),
                },
            }
            self.has_ended = true;
        }
        None
    }
}

fn append(line: &mut Vec<u8>, bytes: &[u8]) {
    line.extend(&bytes[..bytes.len().min(MAX_LINE_BYTES - line.len())]);
}

/// Whether it is of standard error, its text, and whether it ends its line.
type Piece = (bool, Vec<u8>, bool);

/// containerd and CRI-O: `TIME stdout F text`, with `P` on all pieces but the last.
fn cri_piece(line: &[u8]) -> Option<Piece> {
    let (time, stream, tag, text) = line.splitn(4, |&byte| byte == b' ').next_tuple()?;
    (!time.starts_with(b"{") && matches!((stream, tag), (b"stdout" | b"stderr", b"F" | b"P")))
        .then(|| (stream == b"stderr", text.into(), tag == b"F"))
}

/// Docker's json-file has the newline only in the last piece.
fn docker_piece(line: &[u8]) -> Option<Piece> {
    line.strip_prefix(br#"{"log":"#)?;
    let wrapped: Value = serde_json::from_slice(line).ok()?;
    let text = wrapped["log"].as_str()?;
    Some((
        wrapped["stream"] == "stderr",
        text.into(),
        text.ends_with('\n'),
    ))
}
