//! The selected records of one log.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

use super::Query;
use super::lines::Lines;
use crate::audit::Entry;

/// Iteration also stops when the input would block, and can then be resumed.
pub struct Source {
    name: String,
    /// `None` once the log has ended.
    lines: Option<Lines>,
    query: Arc<Query>,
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
            lines: Some(Lines::new(Box::new(text))),
            query: Arc::clone(query),
        }
    }

    pub fn has_ended(&self) -> bool {
        self.lines.is_none()
    }
}

impl Iterator for Source {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        let (lines, name) = (self.lines.as_mut()?, &self.name);
        loop {
            match lines.read() {
                Ok(Some(line)) => match self
                    .query
                    .parse(&line, || format!("line {} of {name}", lines.number))
                {
                    Some(entry) if self.query.selects(&entry) => return Some(entry),
                    _ => continue,
                },
                Ok(None) => {}
                Err(error) => match error.kind() {
                    ErrorKind::WouldBlock => return None,
                    ErrorKind::UnexpectedEof => {
                        self.query.tally().note(format!("{name} is cut off"))
                    }
                    _ => self
                        .query
                        .tally()
                        .failure(format!("cannot read the rest of {name}: {error}")),
                },
            }
            self.lines = None;
            return None;
        }
    }
}
