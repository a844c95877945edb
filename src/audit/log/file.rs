//! A file of whole lines that rotates by size and age: `audit.log`, then `audit.log.1` (the newest) and so on.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::{LINE_START, LogArgs, MAX_WAITING_BYTES};

pub struct RotatingFile {
    path: PathBuf,
    max_size: u64,
    max_age: Duration,
    keep: u16,
    current: Current,
    cannot_rotate: bool,
}

struct Current {
    file: File,
    inode: u64,
    size: u64,
    /// When the first record was written.
    begun: SystemTime,
}

impl RotatingFile {
    pub fn open(args: &LogArgs) -> io::Result<Self> {
        let current = Current::open(&args.audit_log)?;
        Ok(Self {
            // Rotation renames the file, not a link to it.
            path: args.audit_log.canonicalize()?,
            max_size: args.audit_max_size,
            max_age: args.audit_max_age,
            keep: args.audit_keep,
            current,
            cannot_rotate: false,
        })
    }

    /// Leaves in `rest` the lines that it could not write.
    pub fn write(&mut self, rest: &mut &[u8]) -> io::Result<()> {
        // Someone else may have moved, removed or emptied the file.
        match fs::metadata(&self.path) {
            Ok(found) if found.ino() == self.current.inode => self.current.size = found.len(),
            _ => self.current = Current::open(&self.path)?,
        }
        let age = self.current.begun.elapsed().unwrap_or_default();
        if self.current.size > 0 && age >= self.max_age {
            self.rotate_or_warn();
        }
        while !rest.is_empty() {
            let room = self.max_size.saturating_sub(self.current.size);
            let mut lines = whole_lines(rest, usize::try_from(room).unwrap_or(usize::MAX));
            if self.current.size > 0 && lines.len() as u64 > room {
                if self.rotate_or_warn() {
                    continue;
                }
                // A file that is too large is better than a record that is lost.
                lines = rest;
            }
            let size_before = self.current.size;
            let result = self.current.append(lines);
            *rest = &rest[(self.current.size - size_before) as usize..];
            result?;
        }
        Ok(())
    }

    fn rotate_or_warn(&mut self) -> bool {
        let result = self.rotate();
        if let (Err(error), false) = (&result, self.cannot_rotate) {
            tracing::error!("cannot rotate the audit log, so it keeps growing: {error}");
        }
        self.cannot_rotate = result.is_err();
        result.is_ok()
    }

    fn rotate(&mut self) -> io::Result<()> {
        let numbered = |number: u16| self.path.with_added_extension(number.to_string());
        // Stopping at the first free number means that a rotation that fails, and is tried again, drops nothing.
        let free = (1..self.keep)
            .find(|&number| !numbered(number).exists())
            .unwrap_or(self.keep);
        for number in (1..free).rev() {
            fs::rename(numbered(number), numbered(number + 1))?;
        }
        fs::rename(&self.path, numbered(1))?;
        self.current = Current::open(&self.path)?;
        Ok(())
    }
}

impl Current {
    fn open(path: &Path) -> io::Result<Self> {
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o640)
            .open(path)?;
        finish_last_line(&file)?;
        let metadata = file.metadata()?;
        Ok(Self {
            inode: metadata.ino(),
            size: metadata.len(),
            begun: time_of_first_record(&file).map_or_else(SystemTime::now, SystemTime::from),
            file,
        })
    }

    /// If the disk fills up part-way, keeps the lines that are whole.
    fn append(&mut self, lines: &[u8]) -> io::Result<()> {
        if self.size == 0 {
            self.begun = SystemTime::now();
        }
        let mut written = 0;
        while written < lines.len() {
            let error = match self.file.write(&lines[written..]) {
                Ok(0) => ErrorKind::WriteZero.into(),
                Ok(count) => {
                    written += count;
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => error,
            };
            let whole = memchr::memrchr(b'\n', &lines[..written]).map_or(0, |last| last + 1);
            self.size += whole as u64;
            self.file.set_len(self.size)?;
            return Err(error);
        }
        self.size += written as u64;
        Ok(())
    }
}

/// Removes the torn record that a killed weir may have left. Any other last line is kept, and ended.
fn finish_last_line(mut file: &File) -> io::Result<()> {
    let size = file.metadata()?.len();
    let end = |length: u64| {
        let mut bytes = vec![0; length.min(size) as usize];
        file.read_exact_at(&mut bytes, size.saturating_sub(length))
            .map(|()| bytes)
    };
    if matches!(end(1)?.as_slice(), [] | b"\n") {
        return Ok(());
    }
    let end = end(MAX_WAITING_BYTES as u64)?;
    let line = &end[memchr::memrchr(b'\n', &end).map_or(0, |last| last + 1)..];
    let is_ours = line.starts_with(LINE_START) || LINE_START.starts_with(line);
    if is_ours && serde_json::from_slice::<serde::de::IgnoredAny>(line).is_err() {
        file.set_len(size - line.len() as u64)
    } else {
        file.write_all(b"\n")
    }
}

fn time_of_first_record(file: &File) -> Option<Timestamp> {
    let mut start = [0; 64];
    file.read_exact_at(&mut start, 0).ok()?;
    let time = start
        .strip_prefix(LINE_START)?
        .split(|&b| b == b'"')
        .next()?;
    std::str::from_utf8(time).ok()?.parse().ok()
}

/// As many lines as fit in `room` bytes, but at least one.
pub fn whole_lines(lines: &[u8], room: usize) -> &[u8] {
    let last = memchr::memrchr(b'\n', &lines[..room.min(lines.len())])
        .or_else(|| memchr::memchr(b'\n', lines));
    last.map_or(lines, |last| &lines[..=last])
}
