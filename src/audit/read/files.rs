//! Audit logs in files, folders and pipes.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};

use super::{Query, Source};

#[derive(Default)]
pub struct Files {
    /// Regular files, which can be read to their present end without waiting.
    pub stored: Vec<Source>,
    /// Standard input and named pipes, whose end may never come.
    pub streams: Vec<Source>,
}

/// A folder stands for the files in it, and `-` for standard input. What is named twice is read once.
pub fn open(arguments: &[PathBuf], follow: bool, query: &Arc<Query>) -> anyhow::Result<Files> {
    let mut files = Files::default();
    let (dashes, named): (Vec<_>, Vec<_>) =
        arguments.iter().partition(|path| path.as_os_str() == "-");
    let mut paths = Vec::new();
    for path in named {
        paths.extend(expand(path).with_context(|| format!("cannot read {}", path.display()))?);
    }
    note_rotated_files_left_out(&paths, query);
    let mut seen = HashSet::new();
    for path in &paths {
        let name = path.display().to_string();
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let metadata = file.metadata()?;
        if !seen.insert((metadata.dev(), metadata.ino())) {
            continue;
        }
        if !metadata.is_file() {
            files.streams.push(Source::open(name, file, query)?);
        } else if follow && !is_rotated(path, &paths) {
            let path = path.canonicalize()?;
            files
                .stored
                .push(Source::open(name, Tail { path, file }, query)?);
        } else {
            files.stored.push(Source::open(name, file, query)?);
        }
    }
    if !dashes.is_empty() {
        files
            .streams
            .push(Source::open("standard input".into(), io::stdin(), query)?);
    }
    Ok(files)
}

/// Once the files have been read, says so if they begin after `--since`.
pub fn note_reach(query: &Query) {
    let mut tally = query.tally.lock();
    if let (Some(since), Some(oldest)) = (query.filter.since, tally.oldest)
        && since < oldest
    {
        tally.note(format!(
            "--since asks for {since:.0}, but the records reach back only to {oldest:.0}"
        ));
    }
}

/// `audit.log` alone is only the newest part of a log that has been rotated.
fn note_rotated_files_left_out(paths: &[PathBuf], query: &Query) {
    for path in paths {
        let rotated = path.with_added_extension("1");
        if rotated.is_file() && !paths.contains(&rotated) {
            let note = format!(
                "gap: older records are in {}, which was not named",
                rotated.display()
            );
            query.tally.lock().note(note);
        }
    }
}

fn expand(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut paths = Vec::new();
    for entry in fs::read_dir(path)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.is_file());
    paths.sort();
    ensure!(!paths.is_empty(), "the folder holds no file");
    Ok(paths)
}

/// Following `audit.log.1` by name would show `audit.log` a second time, once that takes its place.
fn is_rotated(path: &Path, all: &[PathBuf]) -> bool {
    let continues = |other: &PathBuf| {
        let (name, other) = (
            path.as_os_str().as_encoded_bytes(),
            other.as_os_str().as_encoded_bytes(),
        );
        matches!(
            name.strip_prefix(other),
            Some([b'.' | b'-', b'0'..=b'9', ..])
        )
    };
    path.extension().is_some_and(|extension| extension == "gz") || all.iter().any(continues)
}

/// Reads a file that grows and rotates. At its present end, a read would block.
struct Tail {
    path: PathBuf,
    file: File,
}

impl Tail {
    /// The file that comes after the open one, which may have been rotated more than once by now.
    fn successor(&self, inode: u64) -> Option<File> {
        if self.path.metadata().ok()?.ino() == inode {
            return None;
        }
        let mut newer = File::open(&self.path).ok()?;
        let mut older = (1..).map_while(|number| {
            File::open(self.path.with_added_extension(number.to_string())).ok()
        });
        let found = older.find_map(|file| match file.metadata() {
            Ok(metadata) if metadata.ino() == inode => newer.try_clone().ok(),
            _ => {
                newer = file;
                None
            }
        });
        found.or_else(|| File::open(&self.path).ok())
    }
}

impl Read for Tail {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let open = self.file.metadata()?;
            if open.len() < self.file.stream_position()? {
                self.file.rewind()?;
            }
            // This comes before the read, so that lines written just before a rotation are not missed.
            let successor = self.successor(open.ino());
            match (self.file.read(buffer)?, successor) {
                (0, Some(successor)) => self.file = successor,
                (0, None) => return Err(ErrorKind::WouldBlock.into()),
                (count, _) => return Ok(count),
            }
        }
    }
}
