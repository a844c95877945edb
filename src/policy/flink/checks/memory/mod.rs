//! Checks that a process's memory adds up, and of `resources`, which operator 1.16 takes in place of `resource`.

mod layout;

use super::*;
use layout::{MIB, Misfit};

pub use layout::Memory;

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("memory-syntax", "`resource.memory` is a whole number and a unit", EachProcess(|draft, process| {
        let size = draft.of(process, FIELD).as_str().filter(|it| values::resource_memory(it).is_none())?;
        let gibibytes = size.trim_end_matches(['i', 'I', 'b', 'B']).strip_suffix(['g', 'G']);
        let fix = match gibibytes.and_then(values::number) {
            Some(number @ 0.0..1e6) => format!("it takes no fraction, so use {}m", (number * 1024.0).ceil()),
            _ => "use a whole number and a unit, such as 2048m or 2Gi".into(),
        };
        Some(problem(process_field(process, FIELD), format!("the operator cannot read {}", quoted(FIELD, size)), fix))
    })),
    Validation.check("memory-keys", "Without `resource.memory`, the memory keys give a size and add up", EachProcess(|draft, process| {
        // The validator does the arithmetic only if no field gives the memory.
        (!draft.of(process, FIELD).is_set() && draft.amount(process, "memory").is_none())
            .then(|| misfit(Memory::when_validated(draft, process)))?
    })),
    Deployment.check("memory-sum", "The memory adds up, by Flink's own arithmetic", EachProcess(|draft, process| {
        misfit(Memory::when_deployed(draft, process)?)
    })),
    Validation.check("resources", "`resources` has positive amounts, whole units of memory, and no request above its limit", EachProcess(amounts)).since(16),
    Later.check("resource-ignored", "`resource` is not set beside `resources`", EachProcess(|draft, process| {
        let what = "from operator 1.16, all of it is ignored when resources is set";
        (draft.resources(process).is_set() && draft.of(process, "resource").has_children())
            .then(|| problem(process_field(process, "resource"), what, "keep one of the two"))
    })).since(16),
];

const FIELD: &str = "resource.memory";

fn amounts(draft: &Draft, process: Process) -> Option<Diagnostic> {
    let resources = draft.resources(process);
    let limits = resources.get("limits").members();
    for side in ["limits", "requests"] {
        for (name, value) in resources.get(side).members() {
            let read = |value| match (name, configuration::text(value)) {
                ("memory", text) => values::resource_memory(&text).map(|bytes| bytes as f64),
                (_, text) => values::quantity(&text),
            };
            let limit = limits
                .get(name)
                .and_then(|it| read(*it))
                .unwrap_or(f64::INFINITY);
            let is_flinks = name == "cpu" || name == "memory";
            let (what, fix) = match read(value) {
                _ if !value.is_set() => continue,
                None if name == "memory" => (
                    "the operator cannot read it",
                    "use a whole number and a unit, such as 1536Mi",
                ),
                None => (
                    "it is not a Kubernetes quantity",
                    "use a form such as 2, 500m or 2Gi",
                ),
                Some(amount) if amount < 0.0 || (is_flinks && amount == 0.0) => {
                    ("it is too low", "use more than 0")
                }
                Some(amount) if is_flinks && amount > limit + 1e-9 => {
                    ("it is above its limit", "lower it, or raise the limit")
                }
                _ => continue,
            };
            let field = format!("resources.{side}.{}", shorten(name, 80));
            return Some(problem(process_field(process, &field), what, fix));
        }
    }
    None
}

fn misfit(memory: Memory) -> Option<Diagnostic> {
    let Memory { draft, process, .. } = memory;
    let misfit = memory.layout().err()?;
    let amount_field = draft.amount_field(process, "memory");
    // The process's size is at fault, unless Flink's own total is given and its parts do not fit even without it.
    let size = |end| memory.size(end).ok().flatten();
    let flink = size("flink.size").filter(|_| memory.divide().is_err());
    let total = Bytes(
        flink
            .or(memory.total)
            .or(size("process.size"))
            .unwrap_or_default(),
    );
    let field = match (flink, draft.amount(process, "memory")) {
        (Some(_), _) => key_field(&memory.key("flink.size")),
        (_, Some(_)) => amount_field.clone(),
        _ => key_field(&memory.key("process.size")),
    };
    let change_keys = format!("change the {}memory keys", process.prefix());
    let what = match misfit {
        Misfit::Setting(problem) => return Some(*problem),
        Misfit::Unsized => {
            let what = format!("nothing gives the {process}'s memory");
            return Some(problem(amount_field, what, "set it, to 2048m for example"));
        }
        Misfit::Excess(part, left, max) => {
            let what = format!("{total} leaves {left} for {part}, which may have {max} at most");
            return Some(problem(
                field,
                what,
                format!("use less, or {change_keys} so that fewer sizes are fixed"),
            ));
        }
        Misfit::Shortage(part, left, min) => {
            format!("{total} leaves {left} for {part}, which needs {min}")
        }
        Misfit::NoRoom => format!("{total} leaves no room for the {process}'s heap"),
    };
    let least = least_that_fits(total.0 / MIB, |mebibytes| {
        let size = Some(mebibytes.saturating_mul(MIB));
        let outcome = match flink {
            Some(_) => Memory {
                flink: size,
                ..memory
            }
            .divide(),
            None => Memory {
                total: size,
                ..memory
            }
            .layout(),
        };
        !matches!(outcome, Err(Misfit::NoRoom | Misfit::Shortage(..)))
    });
    Some(problem(
        field,
        what,
        least.map_or(change_keys, |it| format!("use at least {it}m")),
    ))
}

/// The least number above `low` that `fits`, if doubling finds any.
fn least_that_fits(mut low: u64, fits: impl Fn(u64) -> bool) -> Option<u64> {
    let mut high = (0..21)
        .map(|power| low + (1 << power))
        .find(|it| fits(*it))?;
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if fits(middle) { &mut high } else { &mut low }) = middle;
    }
    Some(high)
}
