//! `weir audit`.

use std::io::{self, BufWriter};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{TryRecvError, sync_channel};
use std::time::Duration;

use anyhow::ensure;
use clap::builder::BoolishValueParser;

use super::Exit;
use crate::audit::read::{Query, Source, files, in_time_order};
use crate::audit::view::View;
use crate::audit::{Entry, Filter, InCluster, ObjectPattern};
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
    #[arg(short, long, env = "WEIR_FOLLOW", value_parser = BoolishValueParser::new())]
    follow: bool,
    /// Show each record in full, with the fields that differ
    #[arg(long, env = "WEIR_DETAIL", value_parser = BoolishValueParser::new())]
    detail: bool,
    /// Count the records by rule, object and writer
    #[arg(long, env = "WEIR_SUMMARY", value_parser = BoolishValueParser::new())]
    summary: bool,
    /// With json, one record on each line, or the summary as one object
    #[arg(
        short,
        long,
        env = "WEIR_OUTPUT",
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
    let cluster = if args.files.is_empty() {
        let client = args.kube.connect().await?;
        let guarded = args.filter.namespaces.first().map(String::as_str);
        let home = args.weir.namespace(&client, guarded).await?;
        Some(InCluster::read(client, &home, &query).await)
    } else {
        None
    };
    tokio::task::spawn_blocking(move || read(&args, cluster, &query)).await?
}

fn read(args: &Args, cluster: Option<InCluster>, query: &Arc<Query>) -> anyhow::Result<Exit> {
    let screen = Screen::of_stdout();
    let mut view = match args.output {
        Output::Json if args.summary => View::JsonSummary(Default::default()),
        Output::Json => View::Json,
        Output::Text if args.summary => View::Summary(Default::default(), screen),
        Output::Text if args.detail => View::Detail(screen),
        Output::Text => View::table(screen),
    };
    let files::Files {
        mut stored,
        streams,
    } = files::open(&args.files, args.follow, query)?;
    let (mut earlier, pods) = cluster.map(|it| (it.entries, it.pods)).unzip();
    let (live, arrivals) = sync_channel(MAX_BATCH);
    let mut is_open = args.follow;
    if args.follow {
        for mut stream in streams {
            let live = live.clone();
            std::thread::spawn(move || stream.try_for_each(|entry| live.send(entry).ok()));
        }
        if let Some(pods) = pods {
            tokio::spawn(pods.follow(live.clone()));
        }
    } else {
        stored.extend(streams);
    }
    drop(live);

    let mut out = BufWriter::with_capacity(64 << 10, io::stdout());
    let (mut has_shown, mut has_findings) = (false, false);
    for round in 0.. {
        let mut arrived = earlier.take().unwrap_or_default();
        while is_open && arrived.len() < MAX_BATCH {
            match arrivals.try_recv() {
                Ok(entry) => arrived.push(entry),
                Err(why) => {
                    is_open = why == TryRecvError::Empty;
                    break;
                }
            }
        }
        let mut arrived = arrived.into_iter();
        let sources = stored
            .iter_mut()
            .map(|source| source as &mut dyn Iterator<Item = Entry>);
        for entry in in_time_order(sources.chain([&mut arrived as _])) {
            has_shown = true;
            has_findings |= entry.is_refusal_or_finding();
            view.show(entry, &mut out)?;
        }
        view.flush(&mut out)?;
        let mut tally = query.tally();
        if let (0, Some(since), Some(oldest)) = (round, query.filter.since, tally.oldest)
            && since < oldest
        {
            tally.note(format!(
                "gap: --since asks for {since:.0}, but nothing is known before {oldest:.0}"
            ));
        }
        for note in tally.take_notes() {
            eprintln!("weir: {}", text::printable(&note));
        }
        drop(tally);
        if !args.follow || !is_open && stored.iter().all(Source::has_ended) {
            break;
        }
        std::thread::sleep(BATCH_TIME);
    }

    let tally = query.tally();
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
