//! CPU and memory.

use crate::policy::core::diagnostic::Severity::{Error, Warning};
use crate::policy::flink::model::values::quantity;
use crate::policy::spark::draft::{Draft, Setting};

const MIB: f64 = 1024.0 * 1024.0;

pub fn cpu(draft: &mut Draft<'_>) {
    let (path, main) = draft.main_container();
    let in_template = || {
        Setting::read(
            format!("{path}.resources.limits.cpu"),
            main.at("resources.limits.cpu"),
        )
    };
    let limit = draft
        .get("kubernetes.ROLE.limit.cores")
        .or_else(in_template);
    let (request, cores) = (
        draft.get("kubernetes.ROLE.request.cores"),
        draft.get("ROLE.cores"),
    );
    for it in request.iter().chain(&limit) {
        if quantity(&it.value).is_none_or(|cpus| cpus < 0.0) {
            draft.fault(
                Error,
                it,
                "it is no Kubernetes quantity",
                "write it as in 2 or 500m",
            );
        }
    }
    if let Some(it) = cores
        .as_ref()
        .filter(|_| draft.count("ROLE.cores") < Some(1))
    {
        draft.fault(
            Error,
            it,
            "it is no positive integer",
            "to ask for part of a CPU, set the request",
        );
    }
    let asked = request
        .or(cores.clone())
        .map_or(Some(1.0), |it| quantity(&it.value));
    // Kubernetes rounds up to a thousandth.
    let millis = |cpus: f64| (cpus * 1000.0 - 1e-6).ceil();
    if let Some((asked, limit)) = asked.zip(limit)
        && quantity(&limit.value).is_some_and(|limit| millis(limit) < millis(asked))
    {
        let what = format!(
            "it is under the request of {} CPU, so no ROLE pod is created",
            millis(asked) / 1000.0
        );
        draft.fault(
            Error,
            &limit,
            &what,
            "raise it, or lower the request, which defaults to the cores",
        );
    }
    if let Some(task) = draft.get("task.cpus")
        && draft.role == "executor"
        && cores
            .map_or(Some(1), |_| draft.count("ROLE.cores"))
            .is_some_and(|cores| draft.count("task.cpus") > Some(cores))
    {
        draft.fault(
            Error,
            &task,
            "it exceeds an executor's cores",
            "lower it, or add cores",
        );
    }
}

/// Spark's size in MiB. `bare` is the unit of a plain number.
fn size(text: &str, bare: &str) -> Option<f64> {
    let text = text.to_lowercase();
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let unit = if unit.is_empty() { bare } else { unit };
    let is_it =
        |letter: &str| unit == letter || (letter != "b" && unit.strip_suffix('b') == Some(letter));
    let power = ["b", "k", "m", "g", "t", "p"].into_iter().position(is_it)?;
    Some(digits.parse::<f64>().ok()? * 1024_f64.powi(power as i32 - 2))
}

/// Unlike the other settings, the key overrides the field.
fn overhead_factor(draft: &Draft<'_>) -> Option<Setting> {
    let keys = draft
        .get("ROLE.memoryOverheadFactor")
        .or(draft.get("kubernetes.memoryOverheadFactor"));
    keys.or(draft.field("memoryOverheadFactor"))
}

pub fn memory_syntax(draft: &mut Draft<'_>) {
    for key in ["ROLE.memory", "ROLE.memoryOverhead", "memory.offHeap.size"] {
        let Some(it) = draft.get(key) else { continue };
        let (text, is_heap) = (it.value.to_uppercase(), key == "ROLE.memory");
        if size(&text, "m").is_none() {
            let meant = quantity(&format!(
                "{}i",
                text.trim_end_matches(['I', 'B']).replace(' ', "")
            ));
            let fix = format!(
                "write it as in {:.0}m",
                meant.map_or(512.0, |bytes| bytes / MIB)
            );
            draft.fault(
                Error,
                &it,
                &format!("Spark cannot read {} as a size", it.shown()),
                &fix,
            );
        } else if is_heap && draft.role == "driver" && text.ends_with(['B', 'P']) {
            draft.fault(
                Error,
                &it,
                &format!("the JVM cannot read {} as its -Xmx", it.shown()),
                "end it in m or g",
            );
        } else if is_heap && size(&text, "").is_none() {
            draft.fault(
                Warning,
                &it,
                "with no unit it is bytes to the JVM, and MiB to the pod",
                "end it in m or g",
            );
        }
    }
    if let Some(it) =
        overhead_factor(draft).filter(|it| !it.value.parse().is_ok_and(|factor: f64| factor >= 0.0))
    {
        draft.fault(
            Error,
            &it,
            "it is no number of 0 or more",
            "write it as in 0.1",
        );
    }
}

pub fn memory_minimum(draft: &mut Draft<'_>) {
    let Some(it) = draft.get("ROLE.memory") else {
        return;
    };
    match size(&it.value, "b") {
        _ if draft.conf.keys().any(|key| key.starts_with("testing.")) => {}
        Some(..450.0) => draft.fault(
            Error,
            &it,
            "Spark does not start with under 450 MiB",
            "give it 512m or more",
        ),
        Some(..512.0) if draft.role == "driver" => {
            draft.fault(
                Warning,
                &it,
                "with some collectors that leaves Spark under its 450 MiB",
                "give it 512m or more",
            );
        }
        _ => {}
    }
}

pub fn memory_limit(draft: &mut Draft<'_>) {
    let Some(it) = draft.field("ROLE.memoryLimit") else {
        return;
    };
    let number = it.value.trim_end_matches(char::is_alphabetic);
    let unit = &it.value[number.len()..];
    let limit = match size(&format!("1{unit}"), "b") {
        Some(multiple) => quantity(number).map(|number| number * multiple),
        None => quantity(&it.value).map(|bytes| bytes / MIB),
    };
    if unit.ends_with(char::is_uppercase) || limit.is_none() {
        draft.fault(
            Error,
            &it,
            &format!("the operator cannot read {}", it.shown()),
            "write it as in 2g or 2Gi",
        );
    } else if let Some(request) = memory_request(draft).filter(|request| limit < Some(*request)) {
        let what = "it is under the memory and its overhead, so no ROLE pod is created";
        draft.fault(Error, &it, what, &format!("give it {request}m or more"));
    }
}

/// In MiB.
fn memory_request(draft: &Draft<'_>) -> Option<f64> {
    let memory = draft
        .get("ROLE.memory")
        .map_or(Some(1024.0), |it| size(&it.value, "m"))?
        .floor();
    if let Some(overhead) = draft.get("ROLE.memoryOverhead") {
        return Some(memory + size(&overhead.value, "m")?.floor());
    }
    // Spark goes by the file's name, not by `type`.
    let file = draft.field("mainApplicationFile").unwrap_or_default().value;
    let is_script = [".py", ".R", ".r"]
        .iter()
        .any(|ending| file.ends_with(ending));
    let factor = overhead_factor(draft).map_or(Some(if is_script { 0.4 } else { 0.1 }), |it| {
        it.value.parse().ok()
    })?;
    let has_stock_minimum = draft.get("ROLE.minMemoryOverhead").is_none();
    has_stock_minimum.then_some(memory + (memory * factor).floor().max(384.0))
}
