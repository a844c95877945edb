//! The command line: one module for each command.

mod access;
mod audit;
mod certs;
mod check;
mod drain;
mod explain;
mod flags;
mod registration;
mod restore;
mod scan;
mod serve;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{
    Arg, ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand, builder::BoolishValueParser,
};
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
    /// Print the script that lets a shell complete weir's commands and flags
    #[command(
        after_help = "Examples:\n  source <(weir completions bash)\n  weir completions fish > ~/.config/fish/completions/weir.fish"
    )]
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

/// How a command ended, when it could run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Fine = 0,
    /// Something was refused, found or left undone.
    Findings = 1,
}

impl Exit {
    fn fine_if(is_fine: bool) -> Self {
        if is_fine { Self::Fine } else { Self::Findings }
    }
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
        Ok(exit) => exit as u8,
        // `weir audit | head` has done what was asked. A broken connection, deeper in a chain, has not.
        Err(error)
            if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            let message = format!("weir: {error:#}")
                .lines()
                .map(text::printable)
                .join("\n")
                + "\n";
            // A server must end even if nobody reads this. A command waits for its reader.
            let _ = match is_server {
                true => diagnostics.clone().write_all(message.as_bytes()),
                false => io::stderr().write_all(message.as_bytes()),
            };
            2
        }
    };
    diagnostics.finish();
    exit.into()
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
            Command::Completions { shell } => {
                // Written to memory first, because the generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut self::command(), "weir", &mut script);
                Ok(io::stdout().write_all(&script).map(|()| Exit::Fine)?)
            }
        }
    });
    // A name lookup or a read of standard input that still blocks must not hold up the exit.
    runtime.shutdown_background();
    exit
}
