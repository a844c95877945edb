//! Audit logs in files, folders and pipes.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, ensure};
use itertools::Itertools;

use super::{Query, Source};

/// Returns the regular files, which can be read to their present end without waiting, and then standard input and the
/// named pipes. A folder stands for the files in it. What is named twice is read once.
pub fn open(
    arguments: &[PathBuf],
    follow: bool,
    query: &Arc<Query>,
) -> anyhow::Result<[Vec<Source>; 2]> {
    let (mut paths, mut stored, mut streams) = (Vec::new(), Vec::new(), Vec::new());
    for path in arguments.iter().unique() {
        match path.to_str() {
            Some("-") => streams.push(Source::open("standard input".into(), io::stdin(), query)),
            _ => paths
                .extend(expand(path).with_context(|| format!("cannot read {}", path.display()))?),
        }
    }
    let mut seen = HashSet::new();
    for path in &paths {
        let (name, rotated) = (path.display().to_string(), path.with_added_extension("1"));
        if rotated.is_file() && !paths.contains(&rotated) {
            query.note(format!(
                "gap: older records are in {name}.1, which was not named"
            ));
        }
        let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
        let metadata = file.metadata()?;
        if !seen.insert((metadata.dev(), metadata.ino())) {
            continue;
        }
        if !metadata.is_file() {
            streams.push(Source::open(name, file, query));
        } else if follow && !is_rotated(path) {
            let path = path.canonicalize()?;
            stored.push(Source::open(name, Tail { path, file }, query));
        } else {
            stored.push(Source::open(name, file, query));
        }
    }
    Ok([stored, streams])
}

fn expand(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path)?.map_ok(|entry| entry.path());
    let mut paths: Vec<_> = entries.filter_ok(|path| path.is_file()).try_collect()?;
    paths.sort();
    ensure!(!paths.is_empty(), "the folder holds no file");
    Ok(paths)
}

/// Following `audit.log.1` by name would show `audit.log` a second time, once that takes its place.
fn is_rotated(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default().to_string_lossy();
    ending == "gz" || ending.parse::<u64>().is_ok()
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
        let numbered = |number: u32| self.path.with_added_extension(number.to_string());
        let mut rotated = (1..).map_while(|number| numbered(number).metadata().ok());
        match rotated.position(|metadata| metadata.ino() == inode) {
            Some(newer @ 1..) => File::open(numbered(newer as u32)).ok(),
            _ => File::open(&self.path).ok(),
        }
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
