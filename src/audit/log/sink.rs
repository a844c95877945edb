//! Where the audit log's lines go: a rotating file, or a stream such as standard output.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;

use super::file::{RotatingFile, whole_lines};
use super::{BATCH_TIME, LogArgs};

/// A pipe takes this much in one piece, even if diagnostics share it.
const PIPE_BUF: usize = 4096;

pub struct Sink {
    out: Box<dyn Write + Send>,
    is_failing: bool,
}

impl Sink {
    pub fn open(args: &LogArgs) -> io::Result<Self> {
        let path = &args.audit_log;
        let out: Box<dyn Write + Send> = if matches!(path.to_str(), Some("-" | "/dev/stdout")) {
            Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?))
        } else if path.metadata().is_ok_and(|found| !found.is_file()) {
            // Opened for reading too, a named pipe does not wait for its reader.
            Box::new(File::options().read(true).write(true).open(path)?)
        } else {
            Box::new(RotatingFile::open(args)?)
        };
        Ok(Self {
            out,
            is_failing: false,
        })
    }

    /// Returns how many of the lines could not be written.
    pub fn write(&mut self, lines: &str) -> u64 {
        let mut rest = lines.as_bytes();
        loop {
            match self.out.write(whole_lines(rest, PIPE_BUF)) {
                Ok(count) if count < rest.len() => rest = &rest[count..],
                Ok(count) => {
                    self.is_failing &= count == 0;
                    return 0;
                }
                // Whoever started weir may have left the pipe non-blocking.
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
                {
                    std::thread::sleep(BATCH_TIME)
                }
                Err(error) => {
                    if !std::mem::replace(&mut self.is_failing, true) {
                        tracing::error!(
                            "cannot write the audit log, so records are dropped: {error}"
                        );
                    }
                    return memchr::memchr_iter(b'\n', rest).count() as u64;
                }
            }
        }
    }
}
