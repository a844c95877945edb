//! The linters that are not cargo's own.

use std::process::Command;

use anyhow::ensure;
use weir_lab::Tool;

pub fn run() -> anyhow::Result<()> {
    // Advisories are left out: they need a database from the network, and change without a commit.
    pass(
        Command::new(Tool::CargoDeny.path())
            .args(["--locked", "--exclude=weir-lab", "--exclude=xtask"])
            .args(["check", "licenses", "bans", "sources"]),
    )?;

    let mut actionlint = Command::new(Tool::Actionlint.path());
    actionlint.arg("-shellcheck").arg(Tool::Shellcheck.path());
    for workflow in std::fs::read_dir(".github/workflows")? {
        actionlint.arg(workflow?.path());
    }
    pass(&mut actionlint)?;
    pass(Command::new(Tool::Shellcheck.path()).arg(".ci/run"))
}

fn pass(linter: &mut Command) -> anyhow::Result<()> {
    let status = linter.status()?;
    ensure!(status.success(), "{linter:?} failed ({status})");
    Ok(())
}
