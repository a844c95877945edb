//! Where the lines go: a stream, or a file that rotates by size and age to `FILE.1` (the newest) and so on.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::AsFd,
        unix::fs::{FileExt, MetadataExt, OpenOptionsExt},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use super::{LINE_START, MAX_WAITING_BYTES};
use crate::audit::units::{parse_age, parse_size};

#[derive(Clone, Debug, clap::Args)]
pub struct LogArgs {
    /// The audit log's file, or - for standard output
    #[arg(long, value_name = "FILE", default_value = "-")]
    pub(super) audit_log: PathBuf,
    /// Rotate the audit log's file before it passes this size
    #[arg(long, value_name = "SIZE", default_value = "100Mi", value_parser = parse_size)]
    audit_max_size: u64,
    /// Rotate the audit log's file when its first record is this old
    #[arg(long, value_name = "AGE", default_value = "24h", value_parser = parse_age)]
    audit_max_age: Duration,
    /// How many rotated files to keep
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = 1..=1000)]
    audit_keep: i64,
}

impl LogArgs {
    pub(super) fn open(&self) -> io::Result<Box<dyn Write + Send>> {
        let path = &self.audit_log;
        Ok(if matches!(path.to_str(), Some("-" | "/dev/stdout")) {
            Box::new(File::from(io::stdout().as_fd().try_clone_to_owned()?))
        } else if path.exists() && !path.is_file() {
            // Opened for reading too, a named pipe does not wait for its reader.
            Box::new(File::options().read(true).write(true).open(path)?)
        } else {
            // Rotation renames the file, not a link to it.
            Box::new(RotatingFile {
                file: open(path)?,
                path: path.canonicalize()?,
                limits: self.clone(),
                cannot_rotate: false,
            })
        })
    }
}

struct RotatingFile {
    file: File,
    path: PathBuf,
    limits: LogArgs,
    cannot_rotate: bool,
}

impl RotatingFile {
    /// That of the first record, so that a restart does not make the file young.
    fn age(&self) -> Option<Duration> {
        let mut time = [0; "2026-03-01T09:00:00".len()];
        self.file
            .read_exact_at(&mut time, LINE_START.len() as u64)
            .ok()?;
        let first = format!("{}Z", time.escape_ascii()).parse::<jiff::Timestamp>();
        let begun = first
            .map(SystemTime::from)
            .or_else(|_| self.file.metadata()?.created());
        begun.ok()?.elapsed().ok()
    }

    fn rotate(&self) -> io::Result<()> {
        let keep = self.limits.audit_keep;
        let numbered = |number: i64| self.path.with_added_extension(number.to_string());
        // Stopping at the first free number means that a rotation that fails, and is tried again, drops nothing.
        let free = (1..keep).find(|&number| !numbered(number).exists());
        for number in (1..free.unwrap_or(keep)).rev() {
            fs::rename(numbered(number), numbered(number + 1))?;
        }
        fs::rename(&self.path, numbered(1))
    }
}

impl Write for RotatingFile {
    /// Writes the lines that fit before the next rotation, or none of them.
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        // Someone else may have moved or removed the file.
        if self.path.metadata().map(|it| it.ino()).ok() != Some(self.file.metadata()?.ino()) {
            self.file = open(&self.path)?;
        }
        let size = self.file.metadata()?.len();
        let room = self.limits.audit_max_size.saturating_sub(size) as usize;
        let lines = whole_lines(lines, room);
        if size > 0 && (lines.len() > room || self.age() >= Some(self.limits.audit_max_age)) {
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
    let start = size.saturating_sub(MAX_WAITING_BYTES as u64);
    let mut end = vec![0; (size - start) as usize];
    file.read_exact_at(&mut end, start)?;
    let line = end.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_ours = line.iter().zip(LINE_START.bytes()).all(|(&a, b)| a == b);
    if !is_ours || crate::audit::Entry::parse(line).is_some() {
        file.write_all(b"\n")?;
    } else if !line.is_empty() {
        file.set_len(size - line.len() as u64)?;
    }
    Ok(file)
}

/// As many lines as fit in `room` bytes, but at least one.
pub fn whole_lines(lines: &[u8], room: usize) -> &[u8] {
    let last = memchr::memrchr(b'\n', &lines[..room.min(lines.len())]);
    last.or_else(|| memchr::memchr(b'\n', lines))
        .map_or(lines, |last| &lines[..=last])
}
