//! The per-user cache, and the installers that fill it.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use crate::process::Process;
use crate::wait::within;
use crate::watchdog::scratch_dir;

const RATTLER: &str = "import asyncio, sys, rattler as r; asyncio.run(r.install(asyncio.run(r.solve(['conda-forge'], sys.argv[2:], virtual_packages=r.VirtualPackage.detect())), sys.argv[1], show_progress=False))";

fn cache_root() -> PathBuf {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let root = variable("WEIR_LAB_CACHE")
        .or_else(|| Some(variable("XDG_CACHE_HOME")?.join("weir-lab")))
        .or_else(|| Some(env::home_dir()?.join(".cache/weir-lab")))
        .expect("there is no home folder: set WEIR_LAB_CACHE");
    std::path::absolute(root).expect("an absolute path for the lab's cache")
}

/// The cache's folder `name`. If it is not complete, one process fills it while the others wait.
pub(crate) fn cached(name: &str, fill: impl FnOnce(&Path)) -> PathBuf {
    let root = cache_root();
    let folder = root.join(name);
    let marker = folder.join(".complete");
    if marker.exists() {
        return folder;
    }
    let lock = fs::create_dir_all(&root)
        .and_then(|()| File::create(root.join(format!("{name}.lock"))))
        .unwrap_or_else(|error| {
            panic!(
                "cannot write to {} ({error}): set WEIR_LAB_CACHE",
                root.display()
            )
        });
    lock.lock().expect("lock the lab's cache");
    if !marker.exists() {
        if folder.exists() {
            fs::remove_dir_all(&folder).expect("remove an interrupted installation");
        }
        progress(&format!("installing {name} into {}", root.display()));
        fill(&folder);
        File::create(marker).expect("mark an installation complete");
    }
    folder
}

/// Writes past the test harness, which captures only the print macros.
fn progress(message: &str) {
    writeln!(std::io::stderr(), "lab: {message}").ok();
}

/// Runs an installer with the person's own proxy settings, and shows that it is alive.
pub(crate) fn step(what: &str, command: Command) {
    let start = Instant::now();
    let process = Process::start(what, command);
    loop {
        match within(Duration::from_secs(10), || process.exit_status()) {
            Some(status) if status.success() => return,
            Some(status) => panic!("{what} failed ({status})\n{}", process.log_tail()),
            None => progress(&format!("{what}: {} s", start.elapsed().as_secs())),
        }
    }
}

pub(crate) fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(program))
        .find(|path| is_executable(path))
}

/// A prefix that holds the conda-forge packages `specs`, such as `kubernetes-server=1.34`.
pub(crate) fn conda(specs: &[&str]) -> PathBuf {
    cached(&specs[0].replace('=', "-"), |prefix| {
        let mut command;
        if let Some(micromamba) = on_path("micromamba") {
            command = Command::new(micromamba);
            command.args([
                "create",
                "-y",
                "--override-channels",
                "-c",
                "conda-forge",
                "-p",
            ]);
        } else {
            let rattler = cached("py-rattler", |folder| {
                let mut install = pip();
                install
                    .args(["install", "py-rattler", "--target"])
                    .arg(folder);
                step("fetching py-rattler from PyPI", install);
            });
            command = Command::new(python());
            command.env("PYTHONPATH", rattler).args(["-c", RATTLER]);
        }
        command.arg(prefix).args(specs);
        step(&format!("fetching {} from conda-forge", specs[0]), command);
    })
}

/// A program out of the Debian package of its own name or else `package`. It needs no root.
pub(crate) fn debian(program: &str, package: &str) -> PathBuf {
    let folder = cached(program, |folder| {
        let apt_get = on_path("apt-get").unwrap_or_else(|| {
            panic!("put {program} on PATH: the lab can only install it with apt-get")
        });
        let (lists, download) = (scratch_dir("apt"), scratch_dir("download"));
        let either = format!("?name(^{program}$)|?name(^{package}$)");
        for arguments in [&["update"][..], &["download", &either]] {
            let mut apt = Command::new(&apt_get);
            apt.current_dir(download.path()).args(arguments);
            for option in ["Dir::State::Lists", "Dir::Cache"] {
                apt.arg(format!("-o{option}={}", lists.path().display()));
            }
            step(&format!("apt-get {} for {program}", arguments[0]), apt);
        }
        for archive in fs::read_dir(download.path())
            .into_iter()
            .flatten()
            .flatten()
        {
            let mut unpack = Command::new("dpkg-deb");
            unpack.arg("-x").arg(archive.path()).arg(folder);
            step(&format!("unpacking {program}"), unpack);
        }
    });
    folder.join("usr/bin").join(program)
}

/// A Python that has pip, in an environment of the lab's own.
pub(crate) fn python() -> PathBuf {
    let environment = cached("python", |folder| {
        let system = match (on_path("python3"), on_path("micromamba")) {
            (Some(python), _) => python,
            (None, Some(_)) => conda(&["python=3.12"]).join("bin/python3"),
            (None, None) => {
                panic!("the lab needs python3 or micromamba on PATH to install its tools")
            }
        };
        let mut command = Command::new(system);
        command.args(["-m", "venv"]).arg(folder);
        step(
            "python3 -m venv (Debian and Ubuntu: package python3-venv)",
            command,
        );
    });
    environment.join("bin/python")
}

pub(crate) fn pip() -> Command {
    let mut command = Command::new(python());
    command.args(["-m", "pip", "--disable-pip-version-check", "--no-input"]);
    command
}
