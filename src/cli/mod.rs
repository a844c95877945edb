//! The command line: one module for each command.

mod audit;
mod certs;
mod check;
mod completions;
mod drain;
mod explain;
mod flags;
mod registration;
mod restore;
mod scan;
mod serve;

use std::io::Write;
use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};
use itertools::Itertools;

use crate::logging::Stderr;
use crate::policy::core::text;

const MAX_THREADS: usize = 4;

const EXAMPLES: &str = "\
Examples:
  weir explain flinkdeployment/orders         Why is this job not running?
  weir restore flinkdeployment/orders         Where is its state, and how does it come back?
  weir scan                                   What is wrong or at risk in this cluster?
  weir audit --verdict refused --since 1h     What was refused, and why?
  weir check --old live.yaml --new next.yaml  What would weir say to this edit?
  weir drain flinkdeployment/analytics        Clear what blocks a session cluster's delete

Exit status: 0 fine, 1 refused or findings, 2 could not run.
Flags are also WEIR_* variables. WEIR_LOG sets the level of diagnostics.";

/// Guards the custom resources of the Flink and Spark operators
#[derive(Parser)]
#[command(name = "weir", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Serve(Box<serve::Args>),
    Registration(registration::Args),
    Certs(certs::Args),
    Audit(audit::Args),
    Check(check::Args),
    Scan(scan::Args),
    Explain(explain::Args),
    Restore(restore::Args),
    Drain(drain::Args),
    Completions(completions::Args),
}

/// How a command ended, when it could run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Fine,
    /// Something was refused, found or left undone.
    Findings,
}

/// Each flag is also a variable, such as `WEIR_FAIL_ON` for `--fail-on`. A switch's takes any word for yes or no.
fn command() -> clap::Command {
    let with_variable = |flag: Arg| {
        let Some(long) = flag.get_long() else {
            return flag;
        };
        let variable: &str = format!("WEIR_{}", long.to_uppercase().replace('-', "_")).leak();
        match flag.get_action() {
            ArgAction::SetTrue => flag.value_parser(BoolishValueParser::new()),
            _ => flag,
        }
        .env(variable)
    };
    Cli::command().mut_subcommands(|command| command.mut_args(with_variable))
}

/// Runs the command that the process's arguments name.
pub fn run() -> ExitCode {
    let Cli { command } =
        Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit());
    let is_server = matches!(command, Command::Serve(_));
    let diagnostics = Stderr::start(if is_server { "info" } else { "off" });
    if is_server {
        diagnostics.log_panics();
    }
    // Fails only if a provider is installed already, and the binary links just this one.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let exit = match execute(command) {
        Ok(Exit::Fine) => ExitCode::SUCCESS,
        Ok(Exit::Findings) => ExitCode::from(1),
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("weir: {error:#}")
                .lines()
                .map(text::printable)
                .join("\n")
                + "\n";
            // A server must end even if nobody reads this. A command waits for its reader.
            let _ = match is_server {
                true => diagnostics.clone().write_all(message.as_bytes()),
                false => std::io::stderr().write_all(message.as_bytes()),
            };
            ExitCode::from(2)
        }
    };
    diagnostics.finish();
    exit
}

fn execute(command: Command) -> anyhow::Result<Exit> {
    // The allocator keeps memory for each thread, and a pod with no CPU limit sees all of its node's cores.
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MAX_THREADS);
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()?;
    let exit = runtime.block_on(async {
        match command {
            Command::Serve(args) => serve::run(*args).await,
            Command::Registration(args) => registration::run(args).await,
            Command::Certs(args) => certs::run(args).await,
            Command::Audit(args) => audit::run(args).await,
            Command::Check(args) => check::run(args).await,
            Command::Scan(args) => scan::run(args).await,
            Command::Explain(args) => explain::run(args).await,
            Command::Restore(args) => restore::run(args).await,
            Command::Drain(args) => drain::run(args).await,
            Command::Completions(args) => completions::run(args).await,
        }
    });
    // A name lookup or a read of standard input that still blocks must not hold up the exit.
    runtime.shutdown_background();
    exit
}

/// `weir audit | head` has done what was asked. A broken connection, deeper in a chain, has not.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|io| io.kind() == std::io::ErrorKind::BrokenPipe)
}
