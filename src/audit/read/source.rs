//! The selected records of one log, undoing what container runtimes do to its lines.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::mem::take;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use itertools::Itertools;
use serde_json::Value;

use super::Query;
use crate::audit::Entry;

/// Twice the size of the writer's queue, so that no real record is longer. A longer line is cut off.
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

    /// A carriage return ends a line too: JSON has none inside a string.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        loop {
            let available = self.input.fill_buf()?;
            self.has_ended = available.is_empty();
            let end = memchr::memchr2(b'\n', b'\r', available);
            let length = end.unwrap_or(available.len());
            append(&mut self.line, &available[..length]);
            self.newlines += u64::from(available.get(length) == Some(&b'\n'));
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() || self.has_ended {
                return Ok(take(&mut self.line));
            }
        }
    }

    /// Empty until the last piece of a line has come.
    fn read_joined(&mut self) -> io::Result<Vec<u8>> {
        let line = self.read_line()?;
        Ok(match cri_piece(&line).or_else(|| docker_piece(&line)) {
            Some((stream, text, is_last)) => {
                append(&mut self.pieces[stream], &text);
                if is_last || self.has_ended {
                    take(&mut self.pieces[stream])
                } else {
                    Vec::new()
                }
            }
            None if self.has_ended => [take(&mut self.pieces[0]), line].concat(),
            None => line,
        })
    }
}

impl Iterator for Source {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        while !self.has_ended {
            let number = self.newlines + 1;
            let line = self.read_joined();
            let Self { name, query, .. } = self;
            match line {
                Ok(line) => match query.parse(&line, || format!("line {number} of {name}")) {
                    Some(entry) if query.selects(&entry) => return Some(entry),
                    _ => continue,
                },
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                    query.note(format!("{name} is cut off"))
                }
                Err(error) => query.failure(format!("cannot read the rest of {name}: {error}")),
            }
            self.has_ended = true;
        }
        None
    }
}

fn append(line: &mut Vec<u8>, bytes: &[u8]) {
    line.extend_from_slice(&bytes[..bytes.len().min(MAX_LINE_BYTES - line.len())]);
}

/// What a runtime stored of a line, which it splits at 16 KiB: 1 for standard error, the text, and whether the line ends.
type Piece = (usize, Vec<u8>, bool);

/// containerd and CRI-O: `TIME stdout F text`, with `P` on all pieces but the last.
fn cri_piece(line: &[u8]) -> Option<Piece> {
    let (time, stream, tag, text) = line.splitn(4, |&byte| byte == b' ').next_tuple()?;
    let stream = [b"stdout", b"stderr"]
        .iter()
        .position(|name| stream == *name)?;
    (!time.starts_with(b"{") && matches!(tag, b"F" | b"P"))
        .then(|| (stream, text.into(), tag == b"F"))
}

/// Docker's json-file: `{"log":"text\n","stream":"stdout",…}`, with the newline only in the last piece.
fn docker_piece(line: &[u8]) -> Option<Piece> {
    line.strip_prefix(br#"{"log":"#)?;
    let wrapped: Value = serde_json::from_slice(line).ok()?;
    let text = wrapped["log"].as_str()?;
    Some((
        usize::from(wrapped["stream"] == "stderr"),
        text.into(),
        text.ends_with('\n'),
    ))
}
