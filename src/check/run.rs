//! One run of `weir check`: read, pair, judge.

use std::path::PathBuf;

use anyhow::{bail, ensure};

use super::{admission::Admission, cluster::Cluster, files::Input, *};
use flink::model::config_map::STOCK_NAME;

#[derive(Default, clap::Args)]
pub struct Check {
    /// The same as --new
    #[arg(value_name = "FILE", group = "input")]
    pub files: Vec<PathBuf>,
    /// Objects to write, or saved reviews: a YAML or JSON file, a folder, or - for standard input
    #[arg(long, value_name = "FILE", group = "input")]
    pub new: Vec<PathBuf>,
    /// Objects as they are stored. A new object that has none here is created
    #[arg(long, value_name = "FILE")]
    pub old: Vec<PathBuf>,
    /// Stored objects to delete
    #[arg(long = "delete", value_name = "FILE", group = "input")]
    pub deleted: Vec<PathBuf>,
    /// Judge an object that is only in --old as a delete
    #[arg(long, requires = "old")]
    pub prune: bool,
    /// Leave out the files and folders with this name or path, in which * matches anything
    #[arg(long, value_name = "PATTERN")]
    pub exclude: Vec<String>,
    /// Who writes, such as system:serviceaccount:flink:flink-operator [default: a saved review's user, or a person]
    #[arg(long = "as", value_name = "USER")]
    pub user: Option<String>,
    /// The namespace of objects that name none [default: the stored object's, or default]
    #[arg(short, long, value_name = "NAME")]
    pub namespace: Option<String>,
}

impl Check {
    pub fn run(&self, mut config: Config) -> anyhow::Result<Report> {
        let paths = [
            &self.old,
            &[&*self.files, &self.new].concat(),
            &self.deleted,
        ];
        let dashes = paths
            .into_iter()
            .flatten()
            .filter(|it| it.as_os_str() == "-");
        ensure!(dashes.count() <= 1, "standard input can be read only once");
        let [old, mut new, deleted] = paths.map(|paths| Input::read(paths, &self.exclude));
        let mut report = Report {
            has_plan: !self.old.is_empty(),
            ..Report::default()
        };
        ensure!(
            !report.has_plan || old.documents.len() + old.unreadable.len() > 0,
            "--old holds no object, so every edit would pass for a new object"
        );
        report.notes = [&new, &old]
            .iter()
            .find_map(|it| find_operator(&it.documents, &mut config))
            .unwrap_or_default();
        if let Some(first) = new.unrendered.first() {
            let message = format!(
                "Left out as patches or a chart's templates, so render them to check them: {}.",
                first_few(&new.unrendered)
            );
            report
                .notes
                .push(Problem::of_input(first, None, Severity::Note, message));
        }
        let (new_count, has_unrendered) = (new.documents.len(), !new.unrendered.is_empty());
        let kinds = Kinds::new(
            old.documents
                .iter()
                .chain(&new.documents)
                .chain(&deleted.documents),
        );
        new.unreadable
            .extend(new.documents.iter().filter_map(|it| kinds.misspelt(it)));

        let mut old = self.identify(old, &kinds, &config, &mut report);
        for review in old.extract_if(.., |it| it.is_review()) {
            report
                .unreadable
                .push(review.cannot_check("it is an AdmissionReview: give it without --old"));
        }
        report.skipped.clear();
        let unreadable_in_old = report.unreadable.len();
        let [new, deleted] =
            [new, deleted].map(|it| self.identify(it, &kinds, &config, &mut report));
        let mut objects = pairing::pair([&old, &new, &deleted], &mut report.unreadable);
        // Two files of one object each, and of one kind, are meant as an edit. A CREATE would be a misleading answer.
        if let (
            [old],
            [
                Object {
                    manifest: new,
                    stored: None,
                    ..
                },
                ..,
            ],
        ) = (&old[..], &objects[..])
            && new_count == 1
            && !self.prune
            && !old.is_from_folder
            && old.resource == new.resource
        {
            bail!(
                "--old is {} and --new is {}: they must be the same object",
                printable(&old.describe()),
                printable(&new.describe())
            );
        }
        // What could not be read may hold the very objects that seem to be gone.
        let prunes = self.prune && report.unreadable.len() == unreadable_in_old;
        let kept = Vec::from_iter(objects.iter_mut().filter(|it| it.change == Change::Keep));
        if prunes {
            kept.into_iter().for_each(|it| it.change = Change::Delete);
        } else if let Some(first) = kept.first() {
            let names = first_few(kept.iter().map(|it| it.manifest.describe()).sorted());
            let message = format!("Only in --old, and not judged as a delete: {names}.");
            report
                .notes
                .push(first.manifest.problem("", Severity::Note, message));
        }

        let admission = Admission {
            config: &config,
            kinds,
            cluster: Cluster::new(&objects, prunes),
            user: self.user.as_deref(),
        };
        for &object in &objects {
            for review in writes::reviews(object) {
                match admission.admit(review, object) {
                    Ok(outcome) => report.outcomes.push(outcome),
                    Err(error) => report
                        .unreadable
                        .push(object.manifest.cannot_check(format!("{error:#}"))),
                }
            }
        }
        ensure!(
            has_unrendered
                || new_count
                    + report.skipped.len()
                    + report.outcomes.len()
                    + report.unreadable.len()
                    > 0,
            "found nothing to check: the input holds no object"
        );
        Ok(report)
    }

    /// The documents that a rule sees. The rest is counted in the report.
    fn identify(
        &self,
        mut input: Input,
        kinds: &Kinds,
        config: &Config,
        report: &mut Report,
    ) -> Vec<Document> {
        report.unreadable.append(&mut input.unreadable);
        let mut skipped = vec!["no kind".to_owned(); input.without_kind];
        input.documents.retain_mut(|it| {
            let identified = kinds.identify(it, config);
            match &identified {
                Err(cause) => report.unreadable.push(it.cannot_check(cause)),
                Ok(false) if is_operator_config_map(it, config) => {}
                Ok(false) => skipped.push(format!("{}.{}", it.kind(), it.group_and_version().0)),
                Ok(true) => it.namespace = it.namespace.take().or(self.namespace.clone()),
            }
            identified == Ok(true)
        });
        for kind in skipped {
            *report
                .skipped
                .entry(kind.trim_end_matches('.').into())
                .or_default() += 1;
        }
        // The rules pass over a number that is in quotes, and that must not look like a clean result.
        for (it, field) in input
            .documents
            .iter()
            .cartesian_product(["metadata.generation", "status.observedGeneration"])
        {
            let message = || {
                format!(
                    "{}: {field} is text, not a number, so no rule compares it.",
                    it.source
                )
            };
            report.notes.extend(
                it.root
                    .text(field)
                    .map(|_| it.problem(field, Severity::Note, message())),
            );
        }
        input.documents
    }
}

/// Takes the operator from its ConfigMap and its Deployment, and tells what keeps that from being proof.
fn find_operator(documents: &[Document], config: &mut Config) -> Option<Vec<Problem>> {
    let config_map = documents
        .iter()
        .find(|it| is_operator_config_map(it, config))?;
    let parts = documents
        .iter()
        .filter(|it| it.kind() == "Deployment" || is_operator_config_map(it, config));
    config.flink_operator = config
        .flink_operator
        .among(&Vec::from_iter(parts.map(|it| it.root.to_json())));
    let note = |why| config_map.problem("", Severity::Warning, format!("In the input, {why}."));
    Some(
        config
            .flink_operator
            .lack_of_proof(None)
            .into_iter()
            .map(note)
            .collect(),
    )
}

fn is_operator_config_map(document: &Document, config: &Config) -> bool {
    let name = config
        .flink_operator
        .config_map_name()
        .map_or(STOCK_NAME, |it| &it.name);
    document.kind() == "ConfigMap" && document.name() == name
}
