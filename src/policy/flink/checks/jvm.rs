//! Checks that a JVM can start with its options, and that its heap fits its container.

use std::borrow::Cow;

use super::{memory::Memory, *};
use crate::policy::flink::model::jvm::JvmFlags;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Later.check("heap-size", "`-Xmx` fits the container, and `-Xms` is not above it", EachProcess(heap_fits)),
    Later.check("jvm-options", "The JVM can read its sizes, and has one garbage collector", EachProcess(|draft, process| {
        let flags = flags(draft, process);
        if let Some((option, place)) = flags.malformed() {
            let what = format!("the JVM cannot read the size after {option}, and will not start");
            return Some(at(draft, place, what, "use a whole number and k, m or g, such as 1536m"));
        }
        let ((first, _), (second, place)) = flags.collectors().next_tuple()?;
        Some(at(draft, place, format!("the JVM will not start with both -XX:+{first} and -XX:+{second}"), "keep one collector"))
    })),
];

/// What follows Flink's own `-Xms` and `-Xmx` on the JVM's command line. A place is a key, or a variable.
fn flags<'a>(draft: &Draft<'a>, process: Process) -> JvmFlags<&'a str> {
    let pod = draft.pod(process);
    let since = |minor| {
        draft
            .flink_version()
            .is_none_or(|it| it >= Version(1, minor))
    };
    let own = |key: &str| {
        draft
            .spec
            .flink_configuration
            .entry(key)
            .map(|(key, value)| (key, Cow::from(value)))
    };
    let variable = |name| {
        own(&process.variable_key(name)).or_else(|| Some((name, pod.variable(name)?.into())))
    };
    let key = |name| Some((name, draft.config.get(name)?.into()));
    let for_process = match process {
        Process::JobManager => [
            "FLINK_ENV_JAVA_OPTS_JM",
            "env.java.default-opts.jobmanager",
            "env.java.opts.jobmanager",
        ],
        Process::TaskManager => [
            "FLINK_ENV_JAVA_OPTS_TM",
            "env.java.default-opts.taskmanager",
            "env.java.opts.taskmanager",
        ],
    };
    let all = if since(17) && draft.has_key("env.java.opts.all") {
        "env.java.opts.all"
    } else {
        "env.java.opts"
    };
    let texts = [
        ["FLINK_ENV_JAVA_OPTS", "env.java.default-opts.all", all],
        for_process,
    ]
    .map(|[name, default, options]| {
        // Flink's start script prefers its variables to the keys. A native TaskManager gets its options from the JobManager.
        let has_script = process == Process::JobManager || draft.spec.is_standalone();
        match has_script.then_some(name).and_then(variable) {
            None => [key(default).filter(|_| since(19)), key(options)],
            text => [text, None],
        }
    });
    JvmFlags::read(
        texts
            .into_iter()
            .flatten()
            .chain([variable("_JAVA_OPTIONS")])
            .flatten(),
    )
}

fn at(draft: &Draft, place: &str, what: String, fix: &str) -> Diagnostic {
    match place.contains('.') {
        true => draft.at_key(place, what, fix),
        false => problem("spec.podTemplate", format!("in {place}, {what}"), fix),
    }
}

fn heap_fits(draft: &Draft, process: Process) -> Option<Diagnostic> {
    let flags = flags(draft, process);
    let (initial, max) = (flags.initial_heap(), flags.max_heap());
    let (_, place) = max.or(initial)?;
    let (size, heap) = Memory::when_deployed(draft, process)?.layout().ok()?;
    let factor = draft.config.get(&format!(
        "kubernetes.{}memory.limit-factor",
        process.prefix()
    ));
    let limit = draft
        .resources(process)
        .at("limits.memory")
        .as_str()
        .and_then(values::resource_memory);
    let limit =
        Bytes(limit.unwrap_or(
            (size as f64 * factor.and_then(values::number).unwrap_or(1.0).max(1.0)) as u64,
        ));
    let [initial, max] = [initial, max].map(|it| Bytes(it.map_or(heap, |(size, _)| size)));
    let when = match flags
        .switched_on()
        .any(|(name, _)| name == "AlwaysPreTouch")
        && initial >= limit
    {
        true => "as it starts",
        false => "once the heap grows",
    };
    let what = if initial > max {
        format!(
            "the {process}'s JVM will not start, since its -Xms of {initial} is above its -Xmx of {max}"
        )
    } else if max >= limit {
        format!(
            "-Xmx of {max} does not fit the {process}'s container of {limit}, which will be OOM-killed {when}"
        )
    } else {
        return None;
    };
    let (heap, field) = (Bytes(heap), draft.amount_field(process, "memory"));
    let fix =
        format!("remove -Xms and -Xmx, which Flink sets to {heap}, and size the heap with {field}");
    Some(at(draft, place, what, &fix))
}
