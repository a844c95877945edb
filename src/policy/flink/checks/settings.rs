//! Checks for settings that do nothing. Keys that may be the user's own are left alone.

use regex_lite::Regex;

use super::*;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("misplaced-field", "No field of the spec is indented into `flinkConfiguration`", EachKey(misplaced_field)).of(BOTH),
    Later.check("key-spelling", "No key is a near miss of a known one", EachKey(|draft, key, _| {
        let fix = format!("did you mean {}?", options::near_miss(key)?);
        Some(draft.at_key(key, "Flink does not know this key, and will ignore it", fix))
    })).of(BOTH),
    Later.check("unknown-key", "A key under a prefix of Flink or the operator exists", EachKey(|draft, key, _| {
        let is_known_flink = draft.flink_version() <= Some(options::NEWEST_FLINK);
        (is_known_flink && options::is_invented(key) && options::near_miss(key).is_none() && !is_for_emr(draft.spec.json()))
            .then(|| draft.at_key(key, "neither Flink nor the operator has this key", "remove it, or look up the option's name"))
    })).of(BOTH),
    Later.check("key-too-new", "A renamed key has the name that this Flink reads", EachKey(|draft, key, _| {
        let (since, older) = match key.strip_prefix("execution.checkpointing.") {
            Some("dir") => (20, "state.checkpoints.dir"),
            Some("savepoint-dir") => (20, "state.savepoints.dir"),
            Some("storage") => (20, "state.checkpoint-storage"),
            Some("incremental") => (20, "state.backend.incremental"),
            Some("num-retained") => (20, "state.checkpoints.num-retained"),
            _ if ["high-availability.type", "state.backend.type", "restart-strategy.type", "env.java.opts.all"].contains(&key) => {
                (17, key.rsplit_once('.')?.0)
            }
            _ => return None,
        };
        let flink = draft.flink_version().filter(|it| *it < Version(1, since) && !draft.has_key(older))?;
        Some(draft.at_key(key, format!("it is new in Flink 1.{since}, and Flink {flink} will ignore it"), format!("use {older}")))
    })).of(BOTH),
    Later.check("overridden-key", "No field, or other name of a key, gives it another value", EachKey(|draft, key, value| {
        if let Some(field) = overriding_field(draft, key, value) {
            return Some(draft.at_key(key, format!("{field} overrides it"), "remove the key"));
        }
        let newer = options::newer_name(key)?;
        (!draft.own(newer)?.eq_ignore_ascii_case(value))
            .then(|| draft.at_key(key, format!("{newer} is the same option, and has another value"), "keep one"))
    })).of(BOTH),
    Later.check("key-twice", "No key is written both flat and nested, with two values", Many(|draft| {
        let mut written = configuration::flatten(draft.at("flinkConfiguration"));
        written.retain(|(key, value)| draft.own(key) != Some(value));
        Vec::from_iter(written.iter().map(|(key, _)| draft.at_key(key, "it is written twice, and the flat form wins", "keep one")))
    })).of(BOTH),
    Later.check("replicas-override", "`job.parallelism` agrees with `taskManager.replicas`", Once(|draft| {
        let (asked, replicas) = (draft.spec.job.as_ref()?.parallelism, draft.spec.task_manager.replicas?);
        let given = replicas.checked_mul(draft.config.get(keys::SLOTS).unwrap_or("1").trim().parse().ok()?)?;
        (asked > 0 && given > 0 && asked != given && !draft.has_key(SCHEDULER_MODE)).then(|| {
            let what = format!("taskManager.replicas overrides it, so the job runs at {given}, not {asked}");
            problem("spec.job.parallelism", what, "remove one of the two")
        })
    })),
    Later.check("reporter-class", "A metric reporter is named by `factory.class`", EachKey(|draft, key, _| {
        let name = key.strip_prefix("metrics.reporter.")?.strip_suffix(".class")?;
        let factory = format!("metrics.reporter.{name}.factory.class");
        let fix = format!("name the reporter's factory in {}", shorten(&factory, 200));
        (!name.contains('.') && draft.flink_version()? >= Version(1, 17) && !draft.has_key(&factory))
            .then(|| draft.at_key(key, "from Flink 1.17, this starts no reporter", fix))
    })),
    Later.check("savepoint-key", "The savepoint to start from is in `initialSavepointPath`, not in a key", EachKey(|draft, key, value| {
        let job = draft.spec.job.as_ref().filter(|_| !value.trim().is_empty())?;
        let what = match key {
            "execution.state-recovery.path" if draft.flink_version()? >= Version(1, 20) => {
                "Flink prefers it to the state that the operator restores, so every upgrade rewinds the job to it"
            }
            _ if job.initial_savepoint_path.is_some() => return None,
            "execution.state-recovery.path" => "Flink ignores it before 1.20, so the job will not start from that savepoint",
            "execution.savepoint.path" => "the operator removes this key, so the job will not start from that savepoint",
            _ => return None,
        };
        Some(draft.at_key(key, what, "remove it, and name a new job's savepoint in spec.job.initialSavepointPath"))
    })),
    Later.check("placeholder", "No `${…}`, `{{…}}` or `<…>` is left where nothing fills it in", Many(placeholders)).of(BOTH),
];

fn misplaced_field(draft: &Draft, key: &str, value: &str) -> Option<Diagnostic> {
    let mut parts = key.split('.');
    let field = match (parts.next()?, parts.next().unwrap_or_default()) {
        (
            first @ ("jobManager" | "taskManager"),
            "resource" | "resources" | "replicas" | "podTemplate",
        )
        | (first @ ("podTemplate" | "logConfiguration"), _) => first,
        ("image", "") if draft.spec.image.is_none() => key,
        ("mode", "") if value == "standalone" => key,
        ("ingress", "template")
        | ("imagePullPolicy" | "flinkVersion" | "serviceAccount" | "restartNonce", "")
        | (
            "job",
            "jarURI"
            | "entryClass"
            | "upgradeMode"
            | "initialSavepointPath"
            | "allowNonRestoredState",
        )
        | ("upgradeMode" | "initialSavepointPath" | "allowNonRestoredState", "") => key,
        _ => return None,
    };
    let what = "it is a field of the spec, and does nothing as a key";
    Some(problem(
        key_field(field),
        what,
        "move it out of flinkConfiguration",
    ))
}

/// The field from which the operator sets a key, if it gives the key another value.
fn overriding_field(draft: &Draft, key: &str, value: &str) -> Option<String> {
    for process in Process::BOTH {
        if key.strip_prefix(process.prefix()) == Some("memory.process.size") {
            let size = values::resource_memory(&draft.amount(process, "memory")?)?;
            return (size != values::memory_size(value)?)
                .then(|| draft.amount_field(process, "memory"));
        } else if let Some("cpu" | "cpu.amount") = process.pod_option(key) {
            let cores = values::quantity(&draft.amount(process, "cpu")?)?;
            return ((cores - values::number(value)?).abs() > 1e-9)
                .then(|| draft.amount_field(process, "cpu"));
        }
    }
    let field = match key {
        "parallelism.default" if draft.spec.task_manager.replicas.is_none() => "job.parallelism",
        "kubernetes.jobmanager.replicas" => "jobManager.replicas",
        "kubernetes.service-account" => "serviceAccount",
        "kubernetes.container.image.pull-policy" => "imagePullPolicy",
        _ if IMAGE.contains(&key) => "image",
        _ => return None,
    };
    let given = draft.at(field);
    (!given.is_blank() && given.to_string().trim_matches('"') != value.trim())
        .then(|| format!("spec.{field}"))
}

pub fn has_placeholder(text: &str) -> bool {
    // Hadoop fills in `${env.NAME}` and Java's properties.
    static FORMS: LazyLock<Regex> = LazyLock::new(|| {
        let forms = r"\$\{([\w -]+[:}]|var\.)|\$\([\w-]+\)|(^|/)\$[A-Z][A-Z\d_]+($|[/:])|\{\{[\w .:-]+\}\}|<[\w :-]+>|__[A-Z_]+__";
        Regex::new(forms).expect("a test uses it")
    });
    let lower = text.to_ascii_lowercase().replace('_', "-");
    ["changeme", "change-me", "replace-me", "/your-"]
        .iter()
        .any(|it| lower.contains(it))
        || ((text.contains(['$', '{', '<']) || text.contains("__")) && FORMS.is_match(text))
}

fn placeholders(draft: &Draft) -> Vec<Diagnostic> {
    let is_literal = |key: &str| match key.split('.').next() {
        Some("s3" | "fs") => true,
        // A shell, a reporter or another controller reads these.
        Some("env" | "metrics") => false,
        _ => {
            Type::of(key).is_some()
                && ![".args", ".annotations", ".global-job-parameters"]
                    .iter()
                    .any(|it| key.ends_with(it))
        }
    };
    let keys = draft
        .keys()
        .filter(|(key, value)| is_literal(key) && has_placeholder(value));
    let fields = [
        "image",
        "serviceAccount",
        "job.jarURI",
        "job.entryClass",
        "job.initialSavepointPath",
    ];
    let fields = fields
        .iter()
        .filter(|it| draft.text(it).is_some_and(has_placeholder));
    let what = "it holds a placeholder, which neither the operator nor Flink fills in";
    keys.map(|(key, _)| key_field(key))
        .chain(fields.map(|it| format!("spec.{it}")))
        .map(|field| problem(field, what, "write the value, or render the file first"))
        .collect()
}
