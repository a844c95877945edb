//! Checks for settings that do nothing. Keys that may be the user's own are left alone.

use super::draft::{Draft, key_field, problem};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text;
use crate::policy::flink::Version;
use crate::policy::flink::model::effective::Entry;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::options::{self, Type};
use crate::policy::flink::model::{keys, values};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("misplaced-field", BOTH, EachKey(misplaced_field), "No field of the spec is indented into `flinkConfiguration`"),
    Later.check("key-spelling", BOTH, EachKey(spelling), "No key is a near miss of a known one"),
    Later.check("unknown-key", BOTH, EachKey(invented), "A key under a prefix of Flink or the operator exists"),
    Later.check("key-too-new", BOTH, EachKey(is_new_enough), "A renamed key has the name that this Flink reads"),
    Later.check("overridden-key", BOTH, EachKey(overridden), "No field, or other name of a key, gives it another value"),
    Later.check("replicas-override", CLUSTER, Once(replicas_override), "`job.parallelism` agrees with `taskManager.replicas`"),
    Later.check("reporter-class", CLUSTER, EachKey(reporter_class), "A metric reporter is named by `factory.class`"),
    Later.check("savepoint-key", CLUSTER, EachKey(savepoint_path), "The savepoint to start from is in `initialSavepointPath`, not in a key"),
    Later.check("placeholder", BOTH, Many(placeholders), "No `${…}`, `{{…}}` or `<…>` is left where nothing fills it in"),
];

const IGNORED: &str = "Flink does not know this key, and will ignore it";

fn misplaced_field(draft: &Draft<'_>, Entry { key, value }: Entry<'_>) -> Option<Diagnostic> {
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    let field = match (first, rest) {
        ("jobManager" | "taskManager", _)
            if ["resource", "replicas", "podTemplate"]
                .iter()
                .any(|it| rest.starts_with(it)) =>
        {
            first
        }
        ("podTemplate" | "logConfiguration", _) => first,
        ("ingress", "template")
        | ("image" | "imagePullPolicy" | "flinkVersion" | "serviceAccount" | "restartNonce", "")
        | (
            "job",
            "jarURI"
            | "entryClass"
            | "upgradeMode"
            | "initialSavepointPath"
            | "allowNonRestoredState",
        ) => key,
        ("mode", "") if value == "standalone" => key,
        ("upgradeMode" | "initialSavepointPath" | "allowNonRestoredState", "") => key,
        _ => return None,
    };
    let is_own = key == "image" && draft.spec.image.is_some();
    let fix = "move it out of flinkConfiguration";
    (!is_own).then(|| {
        problem(
            key_field(field),
            "it is a field of the spec, and does nothing as a key",
            fix,
        )
    })
}

fn spelling(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let known = options::near_miss(entry.key)?;
    Some(draft.at_key(entry.key, IGNORED, format!("did you mean {known}?")))
}

fn invented(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let is_known_flink =
        draft.flink_version() <= Some(options::NEWEST_FLINK) && !draft.written.is_for_emr();
    (is_known_flink && options::is_invented(entry.key) && options::near_miss(entry.key).is_none())
        .then(|| {
            draft.at_key(
                entry.key,
                "neither Flink nor the operator has this key",
                "remove it, or look up the option's name",
            )
        })
}

fn is_new_enough(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    let (since, older) = match entry.key {
        "execution.checkpointing.dir" => (Version(1, 20), "state.checkpoints.dir"),
        "execution.checkpointing.savepoint-dir" => (Version(1, 20), "state.savepoints.dir"),
        "execution.checkpointing.storage" => (Version(1, 20), "state.checkpoint-storage"),
        "execution.checkpointing.incremental" => (Version(1, 20), "state.backend.incremental"),
        "execution.checkpointing.num-retained" => {
            (Version(1, 20), "state.checkpoints.num-retained")
        }
        "high-availability.type" => (Version(1, 17), "high-availability"),
        "state.backend.type" => (Version(1, 17), "state.backend"),
        "restart-strategy.type" => (Version(1, 17), "restart-strategy"),
        "env.java.opts.all" => (Version(1, 17), "env.java.opts"),
        _ => return None,
    };
    let flink = draft.flink_version().filter(|flink| *flink < since)?;
    draft.config.get(older).is_none().then(|| {
        let what = format!("it is new in Flink {since}, and Flink {flink} will ignore it");
        draft.at_key(entry.key, what, format!("use {older}"))
    })
}

/// The field from which the operator sets a key, if it gives the key another value.
fn overriding_field(draft: &Draft<'_>, Entry { key, value }: Entry<'_>) -> Option<String> {
    for process in Process::BOTH {
        let rest = key.strip_prefix(process.kubernetes_prefix());
        if key == process.size_key() {
            let (field, size) = draft.amount(process, "memory")?;
            return (values::resource_memory(&size)? != values::memory_size(value)?)
                .then_some(field);
        } else if matches!(rest, Some("cpu" | "cpu.amount")) {
            let (field, cores) = draft.amount(process, "cpu")?;
            return ((values::quantity(&cores)? - values::number(value)?).abs() > 1e-9)
                .then_some(field);
        }
    }
    let field = match key {
        "parallelism.default" if draft.spec.task_manager.replicas.is_none() => "job.parallelism",
        "kubernetes.jobmanager.replicas" => "jobManager.replicas",
        "kubernetes.service-account" => "serviceAccount",
        "kubernetes.container.image.pull-policy" => "imagePullPolicy",
        _ if keys::IMAGE.contains(&key) => "image",
        _ => return None,
    };
    let given = draft.written.json.at(field);
    (!given.is_blank() && given.raw().trim_matches('"') != value.trim())
        .then(|| format!("spec.{field}"))
}

fn overridden(draft: &Draft<'_>, entry: Entry<'_>) -> Option<Diagnostic> {
    if let Some(field) = overriding_field(draft, entry) {
        return Some(draft.at_key(entry.key, format!("{field} overrides it"), "remove the key"));
    }
    let newer = options::newer_name(entry.key)?;
    let value = draft.spec.flink_configuration.get(&newer)?;
    let what = format!("{newer} is the same option, and has another value");
    (!value.eq_ignore_ascii_case(entry.value)).then(|| draft.at_key(entry.key, what, "keep one"))
}

fn replicas_override(draft: &Draft<'_>) -> Option<Diagnostic> {
    let (asked, replicas) = (
        draft.spec.job.as_ref()?.parallelism,
        draft.spec.task_manager.replicas?,
    );
    let slots = draft.config.get("taskmanager.numberOfTaskSlots");
    let given = replicas.checked_mul(slots.map_or(Some(1), |it| it.trim().parse().ok())?)?;
    (asked > 0 && given > 0 && asked != given && draft.config.get(keys::SCHEDULER_MODE).is_none())
        .then(|| {
            let what = format!(
                "taskManager.replicas overrides it, so the job runs at {given}, not {asked}"
            );
            problem("spec.job.parallelism", what, "remove one of the two")
        })
}

fn reporter_class(draft: &Draft<'_>, Entry { key, .. }: Entry<'_>) -> Option<Diagnostic> {
    let name = key
        .strip_prefix("metrics.reporter.")?
        .strip_suffix(".class")?;
    let factory = format!("metrics.reporter.{name}.factory.class");
    (!name.contains('.')
        && draft.flink_version()? >= Version(1, 17)
        && draft.config.get(&factory).is_none())
    .then(|| {
        let fix = format!(
            "name the reporter's factory in {}",
            text::shorten(&factory, 200)
        );
        draft.at_key(key, "from Flink 1.17, this starts no reporter", fix)
    })
}

fn savepoint_path(draft: &Draft<'_>, Entry { key, value }: Entry<'_>) -> Option<Diagnostic> {
    let job = draft
        .spec
        .job
        .as_ref()
        .filter(|_| !value.trim().is_empty())?;
    let what = match key {
        "execution.state-recovery.path" if draft.flink_version()? >= Version(1, 20) => {
            "Flink prefers it to the state that the operator restores, so every upgrade rewinds the job to it"
        }
        _ if job.initial_savepoint_path.is_some() => return None,
        "execution.state-recovery.path" => {
            "Flink ignores it before 1.20, so the job will not start from that savepoint"
        }
        "execution.savepoint.path" => {
            "the operator removes this key, so the job will not start from that savepoint"
        }
        _ => return None,
    };
    Some(draft.at_key(
        key,
        what,
        "remove it, and name a new job's savepoint in spec.job.initialSavepointPath",
    ))
}

/// Hadoop fills in `${env.NAME}`, so a name with a dot is none.
pub fn has_placeholder(text: &str) -> bool {
    let encloses = |(open, close): &(&str, char)| {
        let is_plain = |c: char| {
            c.is_ascii_alphanumeric() || " _-:".contains(c) || (c == '.' && *open == "{{")
        };
        let mut insides = text
            .split(open)
            .skip(1)
            .filter_map(|rest| rest.split_once(*close));
        insides.any(|(inside, _)| !inside.is_empty() && inside.chars().all(is_plain))
    };
    let lower = text.to_ascii_lowercase().replace('_', "-");
    [("${", '}'), ("$(", ')'), ("{{", '}'), ("<", '>')]
        .iter()
        .any(encloses)
        || ["changeme", "change-me", "replace-me", "/your-", "/$"]
            .iter()
            .any(|it| lower.contains(it) && !lower.contains("${"))
}

fn placeholders(draft: &Draft<'_>) -> Vec<Diagnostic> {
    // A shell, a reporter or another controller reads these.
    let is_expanded = |key: &str| {
        ["env.", "metrics."].iter().any(|it| key.starts_with(it))
            || [".args", ".annotations", ".global-job-parameters"]
                .iter()
                .any(|it| key.ends_with(it))
    };
    let is_flinks =
        |key: &str| Type::of(key).is_some() || ["s3.", "fs."].iter().any(|it| key.starts_with(it));
    let keys = draft.spec.flink_configuration.iter();
    let keys =
        keys.filter(|(key, value)| is_flinks(key) && !is_expanded(key) && has_placeholder(value));
    let fields = [
        "image",
        "serviceAccount",
        "job.jarURI",
        "job.entryClass",
        "job.initialSavepointPath",
    ];
    let fields = fields.iter().filter(|it| {
        draft
            .written
            .json
            .at(it)
            .0
            .as_str()
            .is_some_and(has_placeholder)
    });
    let what = "it holds a placeholder, which neither the operator nor Flink fills in";
    (keys
        .map(|(key, _)| key_field(key))
        .chain(fields.map(|it| format!("spec.{it}"))))
    .map(|field| problem(field, what, "write the value, or render the file first"))
    .collect()
}
