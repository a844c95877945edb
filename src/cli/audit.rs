//! `weir audit`.

use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::thread;
use std::time::Duration;

use anyhow::ensure;

use super::Exit;
use crate::audit::read::{Query, files, in_time_order};
use crate::audit::view::View;
use crate::audit::{Entry, Filter, ObjectPattern, Pods, in_cluster};
use crate::cluster::KubeArgs;
use crate::cluster::installation::WeirArgs;
use crate::policy::core::text;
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
  weir audit -n team-a --follow                    Watch one namespace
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
    /// Show each record in full, with the fields that differ
    #[arg(long)]
    detail: bool,
    /// Count the records by rule, object and writer
    #[arg(long)]
    summary: bool,
    /// With json, one record on each line, or the summary as one object
    #[arg(
        short,
        long,
        value_name = "FORMAT",
        default_value = "text",
        ignore_case = true
    )]
    output: Output,
    #[command(flatten)]
    weir: WeirArgs,
    #[command(flatten)]
    kube: KubeArgs,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    Text,
    Json,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
    // To clap, a variable that is set to false conflicts too.
    ensure!(
        !(args.summary && (args.follow || args.detail)),
        "--summary cannot be used with --follow or --detail"
    );
    args.files.retain(|path| {
        let object = path
            .to_str()
            .and_then(|text| text.parse::<ObjectPattern>().ok());
        let object = object.filter(|object| object.has_known_kind() && !path.exists());
        object
            .map(|object| args.filter.objects.push(object))
            .is_none()
    });
    let query = Query::new(args.filter.clone());
    let (mut pods, mut earlier) = (None, Vec::new());
    if args.files.is_empty() {
        let client = args.kube.connect().await?;
        let guarded = args.filter.namespaces.first().map(String::as_str);
        let home = args.weir.namespace(&client, guarded).await?;
        earlier = in_cluster(pods.insert(Pods::new(client, &home, &query))).await;
    }
    tokio::task::spawn_blocking(move || read(&args, pods, earlier, &query)).await?
}

fn read(
    args: &Args,
    pods: Option<Pods>,
    earlier: Vec<Entry>,
    query: &Arc<Query>,
) -> anyhow::Result<Exit> {
    let mut view = match args.output {
        Output::Json if args.summary => View::JsonSummary,
        Output::Json => View::Json,
        Output::Text if args.summary => View::Summary,
        Output::Text if args.detail => View::Detail,
        Output::Text => View::Table(Vec::new()),
    };
    let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
    let (mut has_shown, mut has_findings) = (false, false);
    let mut show = |entries: &mut dyn Iterator<Item = Entry>| {
        let entries = entries.inspect(|entry| {
            has_shown = true;
            has_findings |= entry.is_refusal_or_finding();
        });
        view.show(entries, Screen::of_stdout(), &mut out)?;
        query
            .take_notes()
            .iter()
            .for_each(|note| eprintln!("weir: {}", text::printable(note)));
        io::Result::Ok(())
    };

    let [mut stored, mut streams] = files::open(&args.files, args.follow, query)?;
    if !args.follow {
        stored.append(&mut streams);
    }
    show(&mut earlier.into_iter().chain(in_time_order(&mut stored)))?;
    if let Some((since, oldest)) = query.filter.since.zip(query.tally.lock().oldest)
        && since < oldest
    {
        eprintln!(
            "weir: gap: --since asks for {since:.0}, but nothing is known before {oldest:.0}"
        );
    }
    if args.follow {
        let (live, arrivals) = sync_channel(MAX_BATCH);
        for mut source in stored.into_iter().chain(streams) {
            let live = live.clone();
            thread::spawn(move || {
                while source.try_for_each(|entry| live.send(entry).ok()).is_some()
                    && !source.has_ended
                {
                    thread::sleep(BATCH_TIME);
                }
            });
        }
        match pods {
            Some(pods) => drop(tokio::spawn(pods.follow(live))),
            None => drop(live),
        }
        let mut is_open = true;
        while is_open {
            thread::sleep(BATCH_TIME);
            let first = arrivals.recv_timeout(BATCH_TIME);
            is_open = !matches!(first, Err(RecvTimeoutError::Disconnected));
            show(&mut in_time_order([first
                .into_iter()
                .chain(arrivals.try_iter().take(MAX_BATCH))]))?;
        }
    }

    let tally = query.tally.lock();
    ensure!(
        !tally.is_incomplete,
        "part of the log could not be read, so records may be missing"
    );
    ensure!(
        tally.records + tally.diagnostics > 0 || !tally.has_unreadable_lines,
        "found no audit record: each line should be one JSON object with `v`, `time` and `verdict`, as text or in gzip"
    );
    if !has_shown {
        eprintln!("weir: no record matches, of {} read", tally.records);
    }
    Ok(if has_findings {
        Exit::Findings
    } else {
        Exit::Fine
    })
}
