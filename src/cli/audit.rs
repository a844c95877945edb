//! `weir audit`.

use std::{
    io::{self, BufWriter},
    path::PathBuf,
    sync::mpsc::{TryRecvError, sync_channel},
    thread,
    time::Duration,
};

use anyhow::ensure;

use super::Exit;
use crate::audit::{
    Filter, Pods, Query, in_cluster,
    read::{files, in_time_order},
    view::View,
};
use crate::cluster::{KubeArgs, installation::WeirArgs};
use crate::render::Screen;

/// Followed records that arrive within this time are sorted and folded together.
const BATCH_TIME: Duration = Duration::from_millis(300);
const MAX_BATCH: usize = 4096;

const EXAMPLES: &str = "\
Examples:
  weir audit --verdict refused --since 1h          What was refused lately?
  weir audit flinkdeployment/analytics --detail    Why, field by field?
  weir audit --rule stale-status --summary         Who keeps overwriting a status?
  weir audit --would-refuse --since 7d             What would enforce have refused?
  weir audit /var/log/weir/audit.log* -o json      Files, rotated and gzipped too

Exit status: 0 fine, 1 a selected record is a refusal or a finding, 2 could not read.";

/// Show what weir decided and found, from the cluster or from files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Files or folders, or - for standard input [default: weir's history and the logs of its pods]. A KIND/NAME stands for --object
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Keep showing records as they are written
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    view: View,
    #[command(flatten)]
    weir: WeirArgs,
    #[command(flatten)]
    kube: KubeArgs,
    #[command(flatten)]
    filter: Filter,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
    let (mut view, mut out) = (args.view, BufWriter::with_capacity(64 << 10, io::stdout()));
    // To clap, a variable that is set to false conflicts too.
    ensure!(
        !(view.summary && (args.follow || view.detail)),
        "--summary cannot be used with --follow or --detail"
    );
    args.files
        .retain(|path| path.exists() || !args.filter.add_object(&path.to_string_lossy()));
    let (query, screen) = (Query::new(args.filter), Screen::of_stdout());
    let (live, arrivals) = sync_channel(MAX_BATCH);

    let mut earlier = Vec::new();
    if args.files.is_empty() {
        let client = args.kube.connect().await?;
        let guarded = query.filter.namespace.first().map(String::as_str);
        let home = args.weir.namespace(&client, guarded).await?;
        let pods = Pods::new(client, &home, &query);
        earlier = in_cluster(&pods).await;
        if args.follow {
            tokio::spawn(pods.follow(live.clone()));
        }
    }
    let [mut stored, pipes] = files::open(&args.files, args.follow, &query)?;
    view.show(
        earlier.into_iter().chain(in_time_order(&mut stored)),
        screen,
        &mut out,
    )?;
    let oldest = query.tally.lock().oldest;
    if let Some((since, oldest)) = query.filter.since.zip(oldest)
        && since < oldest
    {
        query.note(format!(
            "gap: --since asks for {since:.0}, but nothing is known before {oldest:.0}"
        ));
    }
    query.tell();

    for mut source in stored.into_iter().chain(pipes).filter(|it| !it.has_ended) {
        let live = live.clone();
        thread::spawn(move || {
            while source.all(|entry| live.send(entry).is_ok()) && !source.has_ended {
                thread::sleep(BATCH_TIME);
            }
        });
    }
    drop(live);
    let mut is_open = args.follow;
    while is_open {
        thread::sleep(BATCH_TIME);
        let first = arrivals.try_recv();
        is_open = !matches!(first, Err(TryRecvError::Disconnected));
        let batch = first.into_iter().chain(arrivals.try_iter().take(MAX_BATCH));
        view.show(in_time_order([batch]), screen, &mut out)?;
        query.tell();
    }
    Ok(Exit::fine_if(!query.conclude()?))
}
