//! Splits a log into the lines that weir wrote, undoing what container runtimes do to them.

use std::io::{self, BufRead, BufReader, Read};
use std::mem::take;

use itertools::Itertools;
use serde_json::Value;

/// Twice the size of the writer's queue, so that no real record is longer. A longer line is cut off.
const MAX_LINE_BYTES: usize = 16 << 20;

pub struct Lines {
    input: BufReader<Box<dyn Read + Send>>,
    physical: Vec<u8>,
    /// The pieces so far of a line that the runtime split, for standard output and standard error.
    pieces: [Vec<u8>; 2],
    newlines: u64,
    /// Where in the input the last line ended, counting from 1.
    pub number: u64,
}

impl Lines {
    pub fn new(input: Box<dyn Read + Send>) -> Self {
        let input = BufReader::with_capacity(32 << 10, input);
        Self {
            input,
            physical: Vec::new(),
            pieces: Default::default(),
            newlines: 0,
            number: 0,
        }
    }

    /// `None` at the end. After an error, a later call goes on in mid-line.
    pub fn read(&mut self) -> io::Result<Option<Vec<u8>>> {
        while let Some(line) = self.read_physical()? {
            let Some((stream, text, is_last)) = cri_piece(&line).or_else(|| docker_piece(&line))
            else {
                return Ok(Some(line));
            };
            append(&mut self.pieces[stream], &text);
            if is_last {
                return Ok(Some(take(&mut self.pieces[stream])));
            }
        }
        Ok(self
            .pieces
            .iter_mut()
            .map(take)
            .find(|line| !line.is_empty()))
    }

    /// A carriage return ends a line too: JSON has none inside a string.
    fn read_physical(&mut self) -> io::Result<Option<Vec<u8>>> {
        self.number = self.newlines + 1;
        loop {
            let available = self.input.fill_buf()?;
            if available.is_empty() {
                return Ok(Some(take(&mut self.physical)).filter(|line| !line.is_empty()));
            }
            let end = memchr::memchr2(b'\n', b'\r', available);
            let length = end.unwrap_or(available.len());
            append(&mut self.physical, &available[..length]);
            self.newlines += u64::from(available.get(length) == Some(&b'\n'));
            self.input.consume(length + usize::from(end.is_some()));
            if end.is_some() {
                return Ok(Some(take(&mut self.physical)));
            }
        }
    }
}

fn append(line: &mut Vec<u8>, bytes: &[u8]) {
    line.extend_from_slice(&bytes[..bytes.len().min(MAX_LINE_BYTES - line.len())]);
}

/// What a runtime stored of a line, which it splits at 16 KiB: 1 for standard error, the text, and whether the line ends.
type Piece = (usize, Vec<u8>, bool);

/// containerd and CRI-O: `TIME stdout F text`, with `P` on all pieces but the last.
fn cri_piece(line: &[u8]) -> Option<Piece> {
    let mut words = line.splitn(4, |&byte| byte == b' ');
    let (time, stream, tag) = words.next_tuple()?;
    let stream = [b"stdout", b"stderr"]
        .iter()
        .position(|name| stream == *name)?;
    (!time.starts_with(b"{") && matches!(tag, b"F" | b"P")).then(|| {
        (
            stream,
            words.next().unwrap_or_default().to_vec(),
            tag == b"F",
        )
    })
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
