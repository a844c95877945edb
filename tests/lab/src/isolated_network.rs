//! A network namespace, for programs that cannot be kept to loopback.

use std::ffi::OsStr;
use std::process::Command;

use tempfile::TempDir;

use crate::process::{Process, command};
use crate::tools::Tool;
use crate::watchdog::scratch_dir;

/// It has only a loopback of its own, on which one port leads to the same port outside.
/// Making it takes user namespaces, and no privilege.
pub(crate) struct IsolatedNetwork {
    inside: Process,
    _outside: Process,
    _folder: TempDir,
}

impl IsolatedNetwork {
    pub fn with_way_out(port: u16) -> Self {
        // A socket file crosses network namespaces. Its path is relative, since it must be short.
        let folder = scratch_dir("network");
        let socat = Tool::Socat.path();
        let mut outside = command(&socat);
        outside.current_dir(folder.path()).args([
            "-dd",
            "UNIX-LISTEN:way-out,fork,backlog=128",
            &format!("TCP4:127.0.0.1:{port},nodelay"),
        ]);
        let mut inside = command("unshare");
        inside
            .current_dir(folder.path())
            .args(["--map-root-user", "--net", "sh", "-c"])
            .arg(r#"PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$0" "$@""#)
            .arg(&socat)
            .args([
                "-dd",
                &format!("TCP4-LISTEN:{port},bind=127.0.0.1,fork,backlog=128,nodelay"),
                "UNIX-CONNECT:way-out",
            ]);
        let listening = |name, command| {
            let process = Process::start(name, command);
            process.wait_until("it listens", || process.log().contains("listening on"));
            process
        };
        Self {
            _outside: listening("socat", outside),
            inside: listening("unshare, which needs user namespaces,", inside),
            _folder: folder,
        }
    }

    /// A [`command`] that runs `program` inside.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut enter = command("nsenter");
        enter
            .arg(format!("--target={}", self.inside.pid()))
            .args(["--user", "--net", "--preserve-credentials"])
            .arg(program);
        enter
    }
}
