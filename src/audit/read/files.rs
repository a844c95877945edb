//! Audit logs in files, folders and pipes.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, ensure};
use itertools::Itertools;

use super::{Query, Source};

/// Returns the sources that can be read to their present end, and then the pipes that are to be followed.
pub fn open(
    arguments: &[PathBuf],
    follow: bool,
    query: &Arc<Query>,
) -> anyhow::Result<[Vec<Source>; 2]> {
    let (mut paths, mut sources, mut seen) = (Vec::new(), [vec![], vec![]], HashSet::new());
    let cannot_read = |path: &Path| format!("cannot read {}", path.display());
    for path in arguments.iter().unique() {
        if path == "-" {
            sources[usize::from(follow)].push(Source::open(
                "standard input".into(),
                io::stdin(),
                query,
            ));
        } else if path.is_dir() {
            let entries = fs::read_dir(path).context(cannot_read(path))?.flatten();
            let files = entries
                .map(|it| it.path())
                .filter(|it| it.is_file())
                .sorted();
            ensure!(files.len() > 0, "{}: it holds no file", cannot_read(path));
            paths.extend(files);
        } else {
            paths.push(path.clone());
        }
    }
    for path in &paths {
        let (name, rotated) = (path.display().to_string(), path.with_added_extension("1"));
        if rotated.is_file() && !paths.contains(&rotated) {
            query.note(format!(
                "gap: older records are in {name}.1, which was not named"
            ));
        }
        let file = File::open(path).context(cannot_read(path))?;
        let found = file.metadata()?;
        if !seen.insert((found.dev(), found.ino())) {
            continue;
        }
        // Following `audit.log.1` by name would show `audit.log` a second time, once that takes its place.
        let ending = path.extension().unwrap_or_default().to_string_lossy();
        if follow && found.is_file() && ending != "gz" && ending.parse::<u64>().is_err() {
            let path = path.canonicalize()?;
            sources[0].push(Source::open(name, Tail { path, file }, query));
        } else {
            sources[usize::from(follow && !found.is_file())].push(Source::open(name, file, query));
        }
    }
    Ok(sources)
}

/// Reads a file that grows and rotates. At its present end, a read would block.
struct Tail {
    path: PathBuf,
    file: File,
}

impl Tail {
    /// The file that comes after the open one, which may have been rotated more than once by now.
    fn successor(&self, inode: u64) -> Option<File> {
        let numbered = |number: usize| match number {
            0 => self.path.clone(),
            _ => self.path.with_added_extension(number.to_string()),
        };
        let mut newest_first = (0..).map_while(|number| numbered(number).metadata().ok());
        let own = newest_first.position(|found| found.ino() == inode);
        File::open(numbered(own.unwrap_or(1).checked_sub(1)?)).ok()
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
            match self.file.read(buffer)? {
                0 => self.file = successor.ok_or(ErrorKind::WouldBlock)?,
                count => return Ok(count),
            }
        }
    }
}
