//! `weir completions`.

use std::io::Write;

use clap_complete::Shell;

use super::Exit;

const EXAMPLES: &str = "\
Examples:
  source <(weir completions bash)                               In ~/.bashrc
  weir completions zsh > \"${fpath[1]}/_weir\"
  weir completions fish > ~/.config/fish/completions/weir.fish";

/// Print the script that lets a shell complete weir's commands and flags
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    // Written to memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), "weir", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(Exit::Fine)
}
