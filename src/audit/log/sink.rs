//! Where the audit log's lines go: a rotating file, or a stream such as standard output.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

use super::LogArgs;
use super::file::{RotatingFile, whole_lines};

/// `PIPE_BUF`: a pipe takes this much in one piece, even if diagnostics share it.
const ATOMIC_BYTES: usize = 4096;

pub struct Sink {
    target: Target,
    failing: bool,
}

enum Target {
    File(RotatingFile),
    Stream { stream: File, mid_line: bool },
}

impl Sink {
    pub fn open(args: &LogArgs) -> io::Result<Self> {
        let path = args.audit_log.as_path();
        let stream = |stream| Target::Stream {
            stream,
            mid_line: false,
        };
        let target = if path == Path::new("-") || path == Path::new("/dev/stdout") {
            stream(io::stdout().as_fd().try_clone_to_owned()?.into())
        } else if path.metadata().is_ok_and(|found| !found.is_file()) {
            // Opened for reading too, a named pipe does not wait for its reader.
            stream(File::options().read(true).write(true).open(path)?)
        } else {
            Target::File(RotatingFile::open(args)?)
        };
        Ok(Self {
            target,
            failing: false,
        })
    }

    /// Returns how many of the lines could not be written.
    pub fn write(&mut self, lines: &[u8]) -> u64 {
        let mut rest = lines;
        let result = match &mut self.target {
            Target::File(file) => file.write(&mut rest),
            Target::Stream { stream, mid_line } => write_stream(stream, mid_line, &mut rest),
        };
        if !lines.is_empty() {
            if let (Err(error), false) = (&result, self.failing) {
                tracing::error!("cannot write the audit log, so records are dropped: {error}");
            }
            self.failing = result.is_err();
        }
        memchr::memchr_iter(b'\n', rest).count() as u64
    }
}

fn write_stream(stream: &mut File, mid_line: &mut bool, rest: &mut &[u8]) -> io::Result<()> {
    if *mid_line {
        stream.write_all(b"\n")?;
        *mid_line = false;
    }
    while !rest.is_empty() {
        match stream.write(whole_lines(rest, ATOMIC_BYTES)) {
            Ok(0) => return Err(ErrorKind::WriteZero.into()),
            Ok(written) => {
                *mid_line = rest[written - 1] != b'\n';
                *rest = &rest[written..];
            }
            // Whoever started weir may have left the pipe non-blocking.
            Err(error)
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) =>
            {
                std::thread::sleep(Duration::from_millis(5));
            }
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
