//! `cargo xtask`: the project's generators and linters.

mod docs;
mod filters;
mod lint;
mod manifests;
mod permissions;
mod probe;
mod schema;
mod webhooks;

use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Write the files in manifests/ that follow from the rules
    Manifests {
        /// Write nothing, and fail if a file is out of date
        #[arg(long)]
        check: bool,
    },
    /// Write the manual's spec checks and permissions, and follow its links
    Docs {
        /// Write nothing, and fail if a page is out of date
        #[arg(long)]
        check: bool,
    },
    /// Run cargo-deny on the dependencies, and actionlint on the workflows
    Lint,
}

fn main() -> anyhow::Result<ExitCode> {
    // `cargo xtask` does not build weir's binary, so this one runs itself under that name.
    if std::env::args_os()
        .next()
        .is_some_and(|name| name == "weir")
    {
        return Ok(weir::run());
    }
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match Task::parse() {
        Task::Manifests { check } => manifests::generate(check)?,
        Task::Docs { check } => docs::generate(check)?,
        Task::Lint => lint::run()?,
    }
    Ok(ExitCode::SUCCESS)
}
