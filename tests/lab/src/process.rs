//! Child processes: those that run to their end, and servers.

use std::ffi::OsStr;
use std::fmt;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use rustix::process::Signal;
use rustix::process::{Pid, kill_process};
use tempfile::TempDir;

use crate::wait::{PATIENCE, within};
use crate::watchdog::{adopt, scratch_dir};

const TAIL_LINES: usize = 30;
const TAIL_WIDTH: usize = 400;

/// A command that dies with this process, and inherits no cluster, proxy or `WEIR_*` setting.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os() {
        let upper = name.to_string_lossy().to_uppercase();
        if upper.starts_with("WEIR_")
            || upper.starts_with("KUBERNETES_")
            || upper.ends_with("_PROXY")
        {
            command.env_remove(name);
        }
    }
    // Were it unset, clients would find the person's own cluster in ~/.kube/config.
    command.env("KUBECONFIG", "/nonexistent/kubeconfig");
    adopt(&mut command);
    command
}

/// What a finished command left.
#[derive(Clone, Debug)]
pub struct Output {
    /// The exit status, or -1 after a signal.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output of a command that must have succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.code == 0, "the command failed: {self}");
        self.stdout
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "exit status {}\n{}{}",
            self.code, self.stdout, self.stderr
        )
    }
}

/// Runs `command` to its end.
pub fn run(command: &mut Command) -> Output {
    run_with_input(command, "")
}

/// Runs `command` to its end, with `input` on its standard input.
pub fn run_with_input(command: &mut Command, input: &str) -> Output {
    let mut child = spawn(
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped()),
    );
    let mut stdin = child.stdin.take().expect("a piped standard input");
    let output = std::thread::scope(|scope| {
        // A command may end without reading its input.
        scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
        child.wait_with_output().expect("wait for the command")
    });
    Output {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    }
}

fn spawn(command: &mut Command) -> Child {
    adopt(command)
        .spawn()
        .unwrap_or_else(|error| panic!("cannot start {}: {error}", command.get_program().display()))
}

/// A server in the background. Dropping it kills it, and shows its log if a test is failing.
/// `WEIR_LAB_LOGS` names a folder that then gets the whole log.
pub struct Process {
    name: String,
    running: Mutex<(Command, Child)>,
    log: PathBuf,
    _folder: TempDir,
}

impl Process {
    /// Starts `command`, with both of its outputs going to one log.
    pub fn start(name: &str, mut command: Command) -> Self {
        let folder = scratch_dir("log");
        let log = folder.path().join("log");
        let append = || {
            File::options()
                .create(true)
                .append(true)
                .open(&log)
                .expect("open a log")
        };
        let child = spawn(
            command
                .stdin(Stdio::null())
                .stdout(append())
                .stderr(append()),
        );
        Self {
            name: name.to_owned(),
            running: Mutex::new((command, child)),
            log,
            _folder: folder,
        }
    }

    fn running(&self) -> MutexGuard<'_, (Command, Child)> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn pid(&self) -> u32 {
        self.running().1.id()
    }

    /// How it ended, if it has.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        self.running().1.try_wait().expect("poll a child process")
    }

    /// Sends `signal`, unless the process has ended.
    pub fn signal(&self, signal: Signal) {
        let child = &mut self.running().1;
        if let Ok(None) = child.try_wait() {
            kill_process(Pid::from_child(child), signal).expect("signal a child process");
        }
    }

    /// Waits for it to end.
    #[track_caller]
    pub fn wait(&self) -> ExitStatus {
        match within(PATIENCE, || self.exit_status()) {
            Some(status) => status,
            None => panic!("{} did not end\n{}", self.name, self.log_tail()),
        }
    }

    /// Sends SIGKILL, and waits for the end.
    pub fn kill(&self) {
        self.signal(Signal::KILL);
        self.running().1.wait().expect("reap a child process");
    }

    /// Kills it if it runs, and starts the same command again. The log goes on.
    pub fn restart(&self) {
        self.kill();
        let (command, child) = &mut *self.running();
        *child = spawn(command);
    }

    /// Polls until `holds` is true, and fails at once if the process ends first.
    #[track_caller]
    pub fn wait_until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        let outcome = within(PATIENCE, || {
            if holds() {
                Some(Ok(()))
            } else {
                self.exit_status().map(Err)
            }
        });
        let name = &self.name;
        match outcome {
            Some(Ok(())) => {}
            Some(Err(status)) => {
                panic!("{name} ended ({status}) before {what}\n{}", self.log_tail())
            }
            None => panic!(
                "gave up waiting for {name} until {what}\n{}",
                self.log_tail()
            ),
        }
    }

    /// All that it has printed.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).expect("read a log")).into_owned()
    }

    /// The last lines that it has printed, under a heading.
    pub fn log_tail(&self) -> String {
        let log = self.log();
        let skipped = log.lines().count().saturating_sub(TAIL_LINES);
        let mut tail = format!("--- the end of the log of {} ---\n", self.name);
        for line in log.lines().skip(skipped) {
            tail.extend(line.chars().take(TAIL_WIDTH).chain(['\n']));
        }
        tail
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if let Some(folder) = std::env::var_os("WEIR_LAB_LOGS").map(PathBuf::from) {
            let name = format!("{}-{}.log", self.name.replace([' ', '/'], "-"), self.pid());
            let copied =
                fs::create_dir_all(&folder).and_then(|()| fs::copy(&self.log, folder.join(name)));
            if let Err(error) = copied {
                eprintln!("cannot keep a log in {}: {error}", folder.display());
            }
        }
        if std::thread::panicking() {
            eprint!("{}", self.log_tail());
        }
    }
}

/// The complete lines of a JSON-lines file that another process is still writing.
#[track_caller]
pub(crate) fn json_lines(path: &Path) -> Vec<serde_json::Value> {
    let bytes = match fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) => panic!("cannot read {}: {error}", path.display()),
    };
    bytes
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .map(|line| {
            serde_json::from_slice(line).unwrap_or_else(|error| {
                let line = String::from_utf8_lossy(line);
                panic!(
                    "{} has a line that is not JSON ({error}): {line}",
                    path.display()
                )
            })
        })
        .collect()
}
