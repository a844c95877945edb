//! One run of `weir check`: read, pair, judge.

use std::path::PathBuf;

use anyhow::ensure;

use super::admission::Admission;
use super::cluster::{self, Cluster};
use super::files::{Document, Input};
use super::manifest::{self, Kinds, Manifest};
use super::pairing::{self, Change, Object};
use super::place::{Located, Place, Severity};
use super::report::Report;
use super::writes;
use crate::policy::core::text;
use crate::policy::engine::config::Config;

#[derive(Default)]
pub struct Check {
    pub old: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    pub exclude: Vec<String>,
    pub prune: bool,
    pub namespace: Option<String>,
    pub user: Option<String>,
}

impl Check {
    pub fn run(&self, mut config: Config) -> anyhow::Result<Report> {
        let paths = [&self.old, &self.new, &self.deleted];
        let dashes = paths
            .into_iter()
            .flatten()
            .filter(|path| path.as_os_str() == "-");
        ensure!(dashes.count() <= 1, "standard input can be read only once");
        let mut report = Report {
            has_plan: !self.old.is_empty(),
            ..Report::default()
        };
        let [old, new, deleted] = paths.map(|paths| Input::read(paths, &self.exclude));
        let is_empty = old.documents.is_empty() && old.unreadable.is_empty();
        ensure!(
            self.old.is_empty() || !is_empty,
            "--old holds no object, so every edit would pass for a new object"
        );
        if let Some((operator, notes)) = [&new, &old]
            .iter()
            .find_map(|input| cluster::operator_in(&input.documents, &config.flink_operator))
        {
            (config.flink_operator, report.notes) = (operator, notes);
        }
        if let Some(first) = new.unrendered.first() {
            let message = format!(
                "Left out as patches or a chart's templates, so render them to check them: {}",
                text::first_few(&new.unrendered)
            );
            report.notes.push(Located::of_input(
                Severity::Note,
                Place::new(first, None),
                message,
            ));
        }

        let documents = [&old, &new, &deleted]
            .into_iter()
            .flat_map(|input| &input.documents);
        let kinds = Kinds::new(&config, self.namespace.as_deref(), documents);
        let stored = manifests(&old, &kinds, &config, &mut report);
        report.skipped.clear();
        for review in old.documents.iter().filter(|it| it.is_review()) {
            (report.unreadable)
                .push(review.cannot_check("it is an AdmissionReview: give it without --old"));
        }
        let unreadable_in_old = report.unreadable.len();
        let [written, dropped] =
            [&new, &deleted].map(|input| manifests(input, &kinds, &config, &mut report));
        report
            .unreadable
            .extend(new.documents.iter().filter_map(|it| kinds.misspelt(it)));
        let mut objects = pairing::pair([&stored, &written, &dropped], &mut report.unreadable);
        // What could not be read may hold the very objects that seem to be gone.
        let prunes = self.prune && report.unreadable.len() == unreadable_in_old;
        if prunes {
            let kept = objects
                .iter_mut()
                .filter(|it| matches!(it.change, Change::Keep));
            kept.for_each(|object| object.change = Change::Delete);
        } else if !self.prune && new.documents.len() == 1 {
            ensure_same_object(&stored, &objects)?;
        }
        report.notes.extend(only_in_old(&objects));

        let admission = Admission {
            config: &config,
            cluster: &Cluster::new(&objects, prunes),
            user: self.user.as_deref(),
        };
        let mut judge = |body, document: &Document, subject| match admission
            .admit(body, document, subject)
        {
            Ok(outcome) => report.outcomes.push(outcome),
            Err(error) => (report.unreadable).push(document.cannot_check(&format!("{error:#}"))),
        };
        // Results keep the order of the input, in which reviews may stand between manifests.
        let mut objects = objects.iter().copied().peekable();
        for document in new.documents.iter().chain(&deleted.documents) {
            if document.is_review() && manifest::check_size(document).is_ok() {
                judge(document.root.to_json(), document, None);
            } else if let Some(object) =
                objects.next_if(|it| std::ptr::eq(it.manifest.document, document))
            {
                writes::reviews(object)
                    .into_iter()
                    .for_each(|body| judge(body, document, Some(object)));
            }
        }
        for pruned in objects {
            (writes::reviews(pruned).into_iter())
                .for_each(|body| judge(body, pruned.manifest.document, Some(pruned)));
        }
        let has_input =
            !new.documents.is_empty() || !report.skipped.is_empty() || !new.unrendered.is_empty();
        ensure!(
            has_input || !report.outcomes.is_empty() || !report.unreadable.is_empty(),
            "found nothing to check: the input holds no object"
        );
        Ok(report)
    }
}

/// The objects that a rule sees. The rest is counted in the report.
fn manifests<'a>(
    input: &'a Input,
    kinds: &'a Kinds<'a>,
    config: &Config,
    report: &mut Report,
) -> Vec<Manifest<'a>> {
    report.unreadable.extend(input.unreadable.iter().cloned());
    if input.without_kind > 0 {
        *report.skipped.entry("no kind".into()).or_default() += input.without_kind;
    }
    let mut manifests = Vec::new();
    for document in &input.documents {
        match kinds.manifest(document) {
            Ok(Some(manifest)) => {
                report.notes.extend(manifest.quoted_numbers());
                manifests.push(manifest);
            }
            Ok(None) if document.is_review() => report
                .unreadable
                .extend(manifest::check_size(document).err()),
            Ok(None) if cluster::is_operator_config_map(document, &config.flink_operator) => {}
            Ok(None) => {
                let kind = format!(
                    "{}.{}",
                    document.kind(),
                    manifest::group_and_version(document).0
                );
                *report
                    .skipped
                    .entry(kind.trim_end_matches('.').into())
                    .or_default() += 1;
            }
            Err(unreadable) => report.unreadable.push(unreadable),
        }
    }
    manifests
}

/// Two files of one object each, and of one kind, are meant as an edit. A CREATE would be a misleading answer.
fn ensure_same_object(stored: &[Manifest<'_>], objects: &[Object<'_>]) -> anyhow::Result<()> {
    if let (
        [old],
        [
            Object {
                manifest: new,
                change: Change::Create,
            },
            ..,
        ],
    ) = (stored, objects)
    {
        ensure!(
            old.document.is_from_folder || old.resource != new.resource,
            "--old is {} and --new is {}: they must be the same object",
            old.describe(),
            new.describe()
        );
    }
    Ok(())
}

fn only_in_old(objects: &[Object<'_>]) -> Option<Located> {
    let mut kept = objects
        .iter()
        .filter(|it| matches!(it.change, Change::Keep))
        .peekable();
    let place = kept.peek()?.manifest.document.place_of("");
    let mut names = Vec::from_iter(kept.map(|object| object.manifest.describe()));
    names.sort();
    let message = format!(
        "Only in --old, and not judged as a delete: {}",
        text::first_few(&names)
    );
    Some(Located::of_input(Severity::Note, place, message))
}
