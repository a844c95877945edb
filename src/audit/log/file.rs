//! A file of whole lines that rotates by size and age: `audit.log`, then `audit.log.1` (the newest) and so on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use jiff::Timestamp;

use super::{LINE_START, LogArgs, MAX_WAITING_BYTES};

pub struct RotatingFile {
    args: LogArgs,
    file: File,
    cannot_rotate: bool,
}

impl RotatingFile {
    pub fn open(args: &LogArgs) -> io::Result<Self> {
        let (file, mut args) = (open(&args.audit_log)?, args.clone());
        // Rotation renames the file, not a link to it.
        args.audit_log = args.audit_log.canonicalize()?;
        Ok(Self {
            args,
            file,
            cannot_rotate: false,
        })
    }

    /// That of the first record, so that a restart does not make the file young.
    fn age(&self) -> Option<Duration> {
        let mut time = [0; "2026-03-01T09:00:00".len()];
        self.file
            .read_exact_at(&mut time, LINE_START.len() as u64)
            .ok()?;
        let first = format!("{}Z", String::from_utf8_lossy(&time)).parse::<Timestamp>();
        let begun = first
            .map(SystemTime::from)
            .or_else(|_| self.file.metadata()?.created());
        begun.ok()?.elapsed().ok()
    }

    fn rotate(&self) -> io::Result<()> {
        let (path, keep) = (&self.args.audit_log, self.args.audit_keep);
        let numbered = |number: u16| path.with_added_extension(number.to_string());
        // Stopping at the first free number means that a rotation that fails, and is tried again, drops nothing.
        let free = (1..keep).find(|&number| !numbered(number).exists());
        for number in (1..free.unwrap_or(keep)).rev() {
            fs::rename(numbered(number), numbered(number + 1))?;
        }
        fs::rename(path, numbered(1))
    }
}

impl Write for RotatingFile {
    /// Writes the lines that fit before the next rotation, or none of them.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        let (path, inode) = (&self.args.audit_log, self.file.metadata()?.ino());
        // Someone else may have moved or removed the file.
        if !path.metadata().is_ok_and(|found| found.ino() == inode) {
            self.file = open(path)?;
        }
        let size = self.file.metadata()?.len();
        let room = self.args.audit_max_size.saturating_sub(size) as usize;
        let lines = whole_lines(lines, room);
        if size > 0 && (lines.len() > room || self.age() >= Some(self.args.audit_max_age)) {
            let Err(error) = self.rotate() else {
                return self.write(lines);
            };
            // A file that is too large is better than a record that is lost.
            if !std::mem::replace(&mut self.cannot_rotate, true) {
                tracing::error!("cannot rotate the audit log, so it keeps growing: {error}");
            }
        }
        let written = self.file.write_all(lines);
        written.or_else(|error| self.file.set_len(size).and(Err(error)))?;
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Removes the torn record that a killed weir may have left. Any other last line is kept, and ended.
fn open(path: &Path) -> io::Result<File> {
    let mut file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .mode(0o640)
        .open(path)?;
    let size = file.metadata()?.len();
    let mut end = vec![0; size.min(MAX_WAITING_BYTES as u64) as usize];
    let start = size - end.len() as u64;
    file.read_exact_at(&mut end, start)?;
    let line = end.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_ours = line.iter().zip(LINE_START.as_bytes()).all(|(a, b)| a == b);
    if !is_ours || serde_json::from_slice::<serde::de::IgnoredAny>(line).is_ok() {
        file.write_all(b"\n")?;
    } else if !line.is_empty() {
        file.set_len(size - line.len() as u64)?;
    }
    Ok(file)
}

/// As many lines as fit in `room` bytes, but at least one.
pub fn whole_lines(lines: &[u8], room: usize) -> &[u8] {
    let last = memchr::memrchr(b'\n', &lines[..room.min(lines.len())])
        .or_else(|| memchr::memchr(b'\n', lines));
    last.map_or(lines, |last| &lines[..=last])
}
