//! Checks that a JVM can start with its options, and that its heap fits its container.

use std::borrow::Cow;

use super::draft::{Draft, problem};
use super::memory::given_when_deployed;
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::Version;
use crate::policy::flink::model::jvm::{Flag, JvmFlags};
use crate::policy::flink::model::memory::{Bytes, Layout, Memory, Process};
use crate::policy::flink::model::spec::DeploymentMode;
use crate::policy::flink::model::values;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("heap-size", CLUSTER, EachProcess(heap_fits), "`-Xmx` fits the container, and `-Xms` is not above it"),
    Later.check("jvm-options", CLUSTER, EachProcess(reads_its_options), "The JVM can read its sizes, and has one garbage collector"),
];

/// Where some JVM options were written.
#[derive(Clone, Copy)]
enum Place<'a> {
    Key(&'a str),
    Variable(&'static str),
}

/// The texts that follow Flink's own `-Xms` and `-Xmx` on the JVM's command line, in order.
fn jvm_options<'a>(draft: &Draft<'a>, process: Process) -> Vec<(Place<'a>, Cow<'a, str>)> {
    let (default_key, key, own_variable) = match process {
        Process::JobManager => (
            "env.java.default-opts.jobmanager",
            "env.java.opts.jobmanager",
            "FLINK_ENV_JAVA_OPTS_JM",
        ),
        Process::TaskManager => (
            "env.java.default-opts.taskmanager",
            "env.java.opts.taskmanager",
            "FLINK_ENV_JAVA_OPTS_TM",
        ),
    };
    let pod = draft.pod(process);
    let since = |minor| {
        draft
            .flink_version()
            .is_none_or(|flink| flink >= Version(1, minor))
    };
    let variable = |name| {
        let mut keys = draft.spec.flink_configuration.iter();
        let in_keys =
            keys.find(|(key, _)| key.strip_prefix(process.variable_prefix()) == Some(name));
        if let Some((key, value)) = in_keys {
            return Some((Place::Key(key), value.into()));
        }
        Some((Place::Variable(name), Cow::Owned(pod.variable(name)?)))
    };
    // Flink's start script prefers its variables to the keys. A native TaskManager gets its options from the JobManager.
    let script_reads_options =
        process == Process::JobManager || draft.spec.mode == DeploymentMode::Standalone;
    let all = &["env.java.opts.all", "env.java.opts"][usize::from(!since(17))..];
    let mut texts = Vec::new();
    for (name, defaults, names) in [
        ("FLINK_ENV_JAVA_OPTS", "env.java.default-opts.all", all),
        (own_variable, default_key, &[key][..]),
    ] {
        if let Some(text) = variable(name).filter(|_| script_reads_options) {
            texts.push(text);
            continue;
        }
        let entries = [
            draft.config.option(&[defaults]).filter(|_| since(19)),
            draft.config.option(names),
        ];
        texts.extend(
            entries
                .into_iter()
                .flatten()
                .map(|entry| (Place::Key(entry.key), entry.value.into())),
        );
    }
    texts.extend(variable("_JAVA_OPTIONS"));
    texts
}

fn flags<'a>(draft: &Draft<'a>, process: Process) -> Option<JvmFlags<Place<'a>>> {
    let texts = jvm_options(draft, process);
    // The operator's stock options are long, and have none of this kind.
    let relevant = texts.iter().filter(|(_, text)| text.contains("-X"));
    let relevant: Vec<_> = relevant
        .map(|(place, text)| (*place, text.as_ref()))
        .collect();
    (!relevant.is_empty()).then(|| JvmFlags::read(relevant))
}

fn at(draft: &Draft<'_>, place: Place<'_>, what: String, fix: impl Into<String>) -> Diagnostic {
    match place {
        Place::Key(key) => draft.at_key(key, what, fix),
        Place::Variable(name) => problem("spec.podTemplate", format!("in {name}, {what}"), fix),
    }
}

fn reads_its_options(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let flags = flags(draft, process)?;
    if let Some(Flag { value, place }) = flags.malformed {
        let what = format!("the JVM cannot read the size after {value}, and will not start");
        return Some(at(
            draft,
            place,
            what,
            "use a whole number and k, m or g, such as 1536m",
        ));
    }
    let [first, second, ..] = flags.collectors[..] else {
        return None;
    };
    let what = format!(
        "the JVM will not start with both -XX:+{} and -XX:+{}",
        first.value, second.value
    );
    Some(at(draft, second.place, what, "keep one collector"))
}

fn heap_fits(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let flags = flags(draft, process)?;
    let place = flags.max_heap.or(flags.initial_heap)?.place;
    let memory = Memory {
        config: &draft.config,
        process,
    };
    let Layout {
        process: size,
        heap,
    } = memory.layout(given_when_deployed(draft, &memory)?).ok()?;
    let factor = draft.config.get(&format!(
        "{}memory.limit-factor",
        process.kubernetes_prefix()
    ));
    let limit = draft.resources(process).at("limits.memory").as_str();
    let limit = limit
        .and_then(|it| values::resource_memory(&it))
        .unwrap_or((size as f64 * factor.and_then(values::number).unwrap_or(1.0).max(1.0)) as u64);
    let [initial, max] =
        [flags.initial_heap, flags.max_heap].map(|flag| flag.map_or(heap, |flag| flag.value));
    let what = if initial > max {
        format!(
            "the {process}'s JVM will not start, since its -Xms of {} is above its -Xmx of {}",
            Bytes(initial),
            Bytes(max)
        )
    } else if max >= limit {
        let when = if flags.touches_heap_at_start && initial >= limit {
            "as it starts"
        } else {
            "once the heap grows"
        };
        format!(
            "-Xmx of {} does not fit the {process}'s container of {}, which will be OOM-killed {when}",
            Bytes(max),
            Bytes(limit)
        )
    } else {
        return None;
    };
    let fix = format!(
        "remove -Xms and -Xmx, which Flink sets to {}, and size the heap with {}",
        Bytes(heap),
        draft.amount_field(process, "memory")
    );
    Some(at(draft, place, what, fix))
}
