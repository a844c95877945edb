//! `weir audit`.

use std::io::{self, BufWriter, Stdout};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;

use super::Exit;
use crate::audit::read::{Entry, Live, Query, files, in_time_order};
use crate::audit::view::View;
use crate::audit::{Filter, InCluster, ObjectPattern};
use crate::cluster::KubeArgs;
use crate::policy::core::text;
use crate::render::Screen;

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
    #[arg(short, long, env = "WEIR_FOLLOW", conflicts_with = "summary")]
    follow: bool,
    /// Show each record in full, with the fields that differ
    #[arg(long, env = "WEIR_DETAIL", conflicts_with = "summary")]
    detail: bool,
    /// Count the records by rule, object and writer
    #[arg(long, env = "WEIR_SUMMARY")]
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
    /// The namespace of weir's own pods and history [default: look in all]
    #[arg(long, env = "WEIR_WEIR_NAMESPACE", value_name = "NAME")]
    weir_namespace: Option<String>,
    #[command(flatten)]
    kube: KubeArgs,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Output {
    #[value(alias = "table")]
    Text,
    Json,
}

pub async fn run(mut args: Args) -> anyhow::Result<Exit> {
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
        Some(InCluster::find(client, args.weir_namespace.as_deref(), &query).await?)
    } else {
        None
    };
    tokio::task::spawn_blocking(move || read(&args, cluster, &query)).await?
}

fn read(args: &Args, mut cluster: Option<InCluster>, query: &Arc<Query>) -> anyhow::Result<Exit> {
    let mut printer = Printer::new(args);
    let files::Files {
        mut stored,
        mut streams,
    } = files::open(&args.files, args.follow, query)?;
    if !args.follow {
        stored.append(&mut streams);
    }
    in_time_order(&mut stored).try_for_each(|entry| printer.show(entry))?;
    if let Some(cluster) = &mut cluster {
        cluster.read(|entry| printer.show(entry))?;
    } else {
        files::note_reach(query);
    }
    printer.flush(query)?;
    if args.follow {
        printer.is_live = true;
        let (live, batches) = Live::start();
        for mut source in stored.into_iter().chain(streams) {
            let live = live.clone();
            std::thread::spawn(move || live.forward(&mut source));
        }
        std::thread::spawn(move || cluster.map(|cluster| cluster.follow(&live)));
        for batch in batches {
            batch
                .into_iter()
                .try_for_each(|entry| printer.show(entry))?;
            printer.flush(query)?;
        }
        printer.flush(query)?;
    }
    ensure!(
        !printer.is_incomplete,
        "part of the log could not be read, so records may be missing"
    );
    ensure!(
        printer.records_read > 0 || !printer.saw_only_unreadable_lines,
        "found no audit record: each line should be one JSON object, with a number in `v`, a `time` and a `verdict`"
    );
    if !printer.has_shown {
        eprintln!("weir: no record matches, of {} read", printer.records_read);
    }
    Ok(printer.exit)
}

struct Printer {
    view: View,
    out: BufWriter<Stdout>,
    is_live: bool,
    has_shown: bool,
    records_read: u64,
    is_incomplete: bool,
    saw_only_unreadable_lines: bool,
    exit: Exit,
}

impl Printer {
    fn new(args: &Args) -> Self {
        let screen = Screen::of_stdout();
        let view = match args.output {
            Output::Json if args.summary => View::JsonSummary(Default::default()),
            Output::Json => View::Json,
            Output::Text if args.summary => View::Summary(Default::default(), screen),
            Output::Text if args.detail => View::Detail(screen),
            Output::Text => View::table(screen),
        };
        Self {
            view,
            out: BufWriter::with_capacity(64 << 10, io::stdout()),
            is_live: false,
            has_shown: false,
            records_read: 0,
            is_incomplete: false,
            saw_only_unreadable_lines: false,
            exit: Exit::Fine,
        }
    }

    fn show(&mut self, entry: Entry) -> io::Result<()> {
        self.has_shown = true;
        if entry.is_refusal_or_finding() {
            self.exit = Exit::Findings;
        }
        self.view.show(entry, &mut self.out)
    }

    /// Prints the records that wait, then what could not be read since the last time.
    fn flush(&mut self, query: &Query) -> io::Result<()> {
        self.view.flush(&mut self.out)?;
        let mut tally = query.take_tally();
        self.records_read += tally.records;
        self.is_incomplete |= tally.is_incomplete;
        self.saw_only_unreadable_lines |= tally.has_only_unreadable_lines();
        if self.is_live {
            // A line about each of them would bury the records.
            tally.diagnostics = 0;
        }
        for note in tally.into_notes() {
            eprintln!("weir: {}", text::printable(&note));
        }
        Ok(())
    }
}
