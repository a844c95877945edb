//! Checks that a process's memory adds up.

use super::draft::{Draft, key_field, problem, process_field, quoted};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::flink::model::memory::{Bytes, Given, Memory, Misfit, Process, least_that_fits};
use crate::policy::flink::model::values;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("memory-syntax", CLUSTER, EachProcess(is_readable), "`resource.memory` is a whole number and a unit"),
    Validation.check("memory-keys", CLUSTER, EachProcess(keys_add_up), "Without `resource.memory`, the memory keys give a size and add up"),
    Deployment.check("memory-sum", CLUSTER, EachProcess(adds_up), "The memory adds up, by Flink's own arithmetic"),
];

const FIELD: &str = "resource.memory";

fn is_readable(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let memory = draft.process(process).resource.memory.as_deref()?;
    values::resource_memory(memory).is_none().then(|| {
        let what = format!("the operator cannot read {}", quoted(FIELD, memory));
        let in_mebibytes = memory
            .trim_end_matches(['i', 'I', 'b', 'B'])
            .strip_suffix(['g', 'G']);
        let fix = match in_mebibytes
            .and_then(values::number)
            .filter(|size| (0.0..1e6).contains(size))
        {
            Some(gibibytes) => format!(
                "it takes no fraction, so use {}m",
                (gibibytes * 1024.0).ceil()
            ),
            None => "use a whole number and a unit, such as 2048m or 2Gi".to_owned(),
        };
        problem(process_field(process, FIELD), what, fix)
    })
}

/// The validator does the arithmetic only if no field gives the memory.
fn keys_add_up(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let memory = Memory {
        config: &draft.config,
        process,
    };
    let is_sized_by_keys = draft.process(process).resource.memory.is_none()
        && draft.amount(process, "memory").is_none();
    let given = is_sized_by_keys.then(|| Given {
        job_manager_heap: memory.legacy_heap(),
        ..Given::default()
    })?;
    Some(explain(draft, &memory, given, memory.layout(given).err()?))
}

/// `None` if the size cannot be read.
pub fn given_when_deployed(draft: &Draft<'_>, memory: &Memory<'_, '_>) -> Option<Given> {
    let process = match draft.amount(memory.process, "memory") {
        Some((_, size)) => Some(values::resource_memory(&size)?),
        None => memory
            .legacy_heap()
            .filter(|_| draft.config.get(memory.process.size_key()).is_none()),
    };
    Some(Given {
        process,
        ..Given::default()
    })
}

fn adds_up(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let memory = Memory {
        config: &draft.config,
        process,
    };
    let given = given_when_deployed(draft, &memory)?;
    Some(explain(draft, &memory, given, memory.layout(given).err()?))
}

fn explain(
    draft: &Draft<'_>,
    memory: &Memory<'_, '_>,
    given: Given,
    misfit: Misfit<'_>,
) -> Diagnostic {
    let process = memory.process;
    let part = match misfit {
        Misfit::Unsized => {
            let what = format!("nothing gives the {process}'s memory");
            return problem(
                draft.amount_field(process, "memory"),
                what,
                "set it, to 2048m for example",
            );
        }
        Misfit::Malformed(entry, expected) => return draft.malformed(entry, expected),
        Misfit::Fraction(entry) => {
            let what = format!("{} is not a fraction", quoted(entry.key, entry.value));
            return draft.at_key(
                entry.key,
                what,
                "use a number that is at least 0 and below 1",
            );
        }
        Misfit::MinAboveMax { min, max } if draft.config.get(min).is_some() => {
            return draft.at_key(
                min,
                format!("it is above {max}"),
                "lower it, or raise that key",
            );
        }
        Misfit::MinAboveMax { min, max } => {
            return draft.at_key(
                max,
                format!("it is below {min}"),
                "raise it, or lower that key",
            );
        }
        Misfit::NoRoom => None,
        Misfit::Remainder {
            part,
            left,
            min,
            max,
        } => Some((part, left, min, max)),
    };
    // The process's size is at fault, unless Flink's own total is given and its parts do not fit even without it.
    let size_of = |key| draft.config.get(key).and_then(values::memory_size);
    let flink = size_of(process.flink_size_key()).filter(|_| memory.divide(given).is_err());
    let total = flink
        .or(given.process)
        .or_else(|| size_of(process.size_key()))
        .unwrap_or_default();
    let field = match flink {
        Some(_) => key_field(process.flink_size_key()),
        None if draft.amount(process, "memory").is_some() => draft.amount_field(process, "memory"),
        None => key_field(process.size_key()),
    };
    let has_room = |size| {
        let outcome = match flink {
            Some(_) => memory
                .divide(Given {
                    flink: Some(size),
                    ..given
                })
                .map(drop),
            None => memory
                .layout(Given {
                    process: Some(size),
                    ..given
                })
                .map(drop),
        };
        !outcome.is_err_and(Misfit::is_shortage)
    };
    let lower_keys = format!(
        "change the {}.memory keys",
        process.to_string().to_lowercase()
    );
    let total_text = Bytes(total);
    match part {
        Some((part, left, _, max)) if left > max => problem(
            field,
            format!(
                "{total_text} leaves {} for {part}, which may have {} at most",
                Bytes(left),
                Bytes(max)
            ),
            format!("use less, or {lower_keys} so that fewer sizes are fixed"),
        ),
        _ => {
            let what = match part {
                Some((part, left, min, _)) => format!(
                    "{total_text} leaves {} for {part}, which needs {}",
                    Bytes(left),
                    Bytes(min)
                ),
                None => format!("{total_text} leaves no room for the {process}'s heap"),
            };
            let fix = least_that_fits(total, has_room)
                .map_or(lower_keys, |least| format!("use at least {}", Bytes(least)));
            problem(field, what, fix)
        }
    }
}
