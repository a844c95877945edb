//! Checks of `resources`, which operator 1.16 takes in place of `resource`.

use super::draft::{Draft, problem, process_field};
use super::table::*;
use crate::policy::core::diagnostic::Diagnostic;
use crate::policy::core::text;
use crate::policy::flink::model::memory::Process;
use crate::policy::flink::model::{configuration, values};

#[rustfmt::skip]
pub const CHECKS: &[Check] = &[
    Validation.check("resources", CLUSTER, EachProcess(amounts), "`resources` has positive amounts, whole units of memory, and no request above its limit").since(16),
    Later.check("resource-ignored", CLUSTER, EachProcess(only_one), "`resource` is not set beside `resources`").since(16),
];

fn amounts(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let resources = draft.resources(process);
    let read = |name: &str, text: &str| match name {
        "memory" => values::resource_memory(text).map(|bytes| bytes as f64),
        _ => values::quantity(text),
    };
    for side in ["limits", "requests"] {
        for (name, value) in resources.get(side).members() {
            let [text, limit] =
                [value, resources.get("limits").get(&name)].map(configuration::text);
            let is_flinks = name == "cpu" || name == "memory";
            let (what, fix) = match read(&name, &text) {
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
                Some(amount)
                    if is_flinks
                        && read(&name, &limit).is_some_and(|limit| amount > limit + 1e-9) =>
                {
                    ("it is above its limit", "lower it, or raise the limit")
                }
                _ => continue,
            };
            let field = format!("resources.{side}.{}", text::shorten(&name, 80));
            return Some(problem(process_field(process, &field), what, fix));
        }
    }
    None
}

fn only_one(draft: &Draft<'_>, process: Process) -> Option<Diagnostic> {
    let older = draft.written.json.get(process.field()).get("resource");
    (draft.resources(process).is_set() && !older.members().is_empty()).then(|| {
        let what = "from operator 1.16, all of it is ignored when resources is set";
        problem(
            process_field(process, "resource"),
            what,
            "keep one of the two",
        )
    })
}
