//! Cleans up after this process, even when it is killed and runs no destructor.
//!
//! Every child joins one process group. A shell outside that group reads a pipe that only this
//! process holds open; when the pipe closes, it kills the group and removes the scratch folders.

use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

/// Argo CD takes all permissions off its clones, and only root could remove them as they are.
const SWEEP: &str = r#"trap '' HUP INT TERM; read -r _; kill -s KILL -- "-$0"; sleep 0.2; rm -rf "$@" || { sleep 2; chmod -R u+rwX "$@"; rm -rf "$@"; }"#;

struct Watchdog {
    group_leader: Child,
    _sweeper: Child,
    on_disk: PathBuf,
    in_memory: PathBuf,
}

static WATCHDOG: LazyLock<Watchdog> = LazyLock::new(|| {
    let root_in = |parent: &Path| {
        let folder = tempfile::Builder::new()
            .prefix("weir-lab-")
            .tempdir_in(parent);
        folder.map(TempDir::keep)
    };
    let on_disk = root_in(&std::env::temp_dir()).expect("create the lab's scratch folder");
    let in_memory = root_in(Path::new("/dev/shm")).unwrap_or_else(|_| on_disk.clone());
    let group_leader = hold_by_pipe(Command::new("/bin/sh").args(["-c", "read -r _"]));
    let sweeper = hold_by_pipe(
        Command::new("/bin/sh")
            .args(["-c", SWEEP, &group_leader.id().to_string()])
            .args([&on_disk, &in_memory]),
    );
    Watchdog {
        group_leader,
        _sweeper: sweeper,
        on_disk,
        in_memory,
    }
});

fn hold_by_pipe(command: &mut Command) -> Child {
    command
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .expect("start the lab's watchdog")
}

/// Makes `command` and its descendants die with this process, and leave no temporary file.
pub(crate) fn adopt(command: &mut Command) -> &mut Command {
    if !command.get_envs().any(|(name, _)| name == "TMPDIR") {
        command.env("TMPDIR", &WATCHDOG.on_disk);
    }
    command.process_group(WATCHDOG.group_leader.id() as i32)
}

/// A new folder that goes when it is dropped, or at the latest when this process ends.
pub fn scratch_dir(label: &str) -> TempDir {
    folder_in(&WATCHDOG.on_disk, label)
}

/// The same, on a tmpfs where there is one.
pub(crate) fn memory_dir(label: &str) -> TempDir {
    folder_in(&WATCHDOG.in_memory, label)
}

fn folder_in(root: &Path, label: &str) -> TempDir {
    tempfile::Builder::new()
        .prefix(&format!("{label}-"))
        .tempdir_in(root)
        .unwrap_or_else(|error| panic!("cannot create a folder in {}: {error}", root.display()))
}

/// Writes `contents` to the file `name` in `folder`, and returns its path.
pub(crate) fn write_file(folder: &Path, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    std::fs::write(&path, contents)
        .unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
    path
}
