//! CPU and memory.

use super::*;
use crate::policy::flink::model::values::quantity;

const MIB: f64 = 1024.0 * 1024.0;

pub fn cpu(draft: &Draft) {
    let limit = draft
        .get("kubernetes.ROLE.limit.cores")
        .or(draft.main_container().at("resources.limits.cpu").given());
    let (request, cores) = (
        draft.get("kubernetes.ROLE.request.cores"),
        draft.get("ROLE.cores"),
    );
    let unreadable = request
        .iter()
        .chain(&limit)
        .filter(|it| quantity(&it.value) < Some(0.0));
    draft.refuse(
        unreadable.cloned(),
        "it is no Kubernetes quantity",
        "write it as in 2 or 500m",
    );
    let count = cores.as_ref().map_or(Some(1), |it| it.value.parse().ok());
    // Kubernetes rounds up to a thousandth.
    let rounded = |it: &Place| Some((quantity(&it.value)? * 1000.0 - 1e-6).ceil() / 1000.0);
    if let Some(asked) = request
        .as_ref()
        .or(cores.as_ref())
        .map_or(Some(1.0), rounded)
    {
        draft.refuse(
            limit.filter(|it| rounded(it).is_some_and(|limit| limit < asked)),
            &format!("it is under the request of {asked} CPU, so no ROLE pod is created"),
            "raise it, or lower the request, which defaults to the cores",
        );
    }
    if count < Some(1) {
        draft.refuse(
            cores,
            "it is no positive integer",
            "to ask for part of a CPU, set the request",
        );
    } else if draft.role == "executor" && draft.count("task.cpus") > count {
        draft.refuse(
            draft.get("task.cpus"),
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
fn overhead_factor<'a>(draft: &Draft<'a>) -> Option<Place<'a>> {
    let keys = draft
        .get("ROLE.memoryOverheadFactor")
        .or(draft.get("kubernetes.memoryOverheadFactor"));
    keys.or(draft.at("memoryOverheadFactor").given())
}

pub fn memory_syntax(draft: &Draft) {
    for key in ["ROLE.memory", "ROLE.memoryOverhead", "memory.offHeap.size"] {
        let Some(it) = draft.get(key) else { continue };
        let (text, shown, is_heap) = (it.value.to_uppercase(), it.shown(), key == "ROLE.memory");
        if size(&text, "m").is_none() {
            let meant = quantity(&(text.trim_end_matches(['I', 'B']).replace(' ', "") + "i"));
            let fix = format!(
                "write it as in {:.0}m",
                meant.map_or(512.0, |bytes| bytes / MIB)
            );
            draft.refuse([it], &format!("Spark cannot read {shown} as a size"), &fix);
        } else if is_heap && draft.role == "driver" && text.ends_with(['B', 'P']) {
            draft.refuse(
                [it],
                &format!("the JVM cannot read {shown} as its -Xmx"),
                "end it in m or g",
            );
        } else if is_heap && size(&text, "").is_none() {
            draft.warn(
                [it],
                "with no unit it is bytes to the JVM, and MiB to the pod",
                "end it in m or g",
            );
        }
    }
    let unreadable = overhead_factor(draft)
        .filter(|it| !it.value.parse().is_ok_and(|factor: f64| factor >= 0.0));
    draft.refuse(
        unreadable,
        "it is no number of 0 or more",
        "write it as in 0.1",
    );
}

pub fn memory_minimum(draft: &Draft) {
    let (memory, fix) = (draft.get("ROLE.memory"), "give it 512m or more");
    match memory.as_ref().and_then(|it| size(&it.value, "b")) {
        _ if draft.conf.keys().any(|key| key.starts_with("testing.")) => {}
        Some(..450.0) => draft.refuse(memory, "Spark does not start with under 450 MiB", fix),
        Some(..512.0) if draft.role == "driver" => draft.warn(
            memory,
            "with some collectors that leaves Spark under its 450 MiB",
            fix,
        ),
        _ => {}
    }
}

pub fn memory_limit(draft: &Draft) {
    let Some(it) = draft.at("ROLE.memoryLimit").given() else {
        return;
    };
    let number = it.value.trim_end_matches(char::is_alphabetic);
    let unit = &it.value[number.len()..];
    let limit = match size(&format!("1{unit}"), "b") {
        Some(multiple) => quantity(number).map(|number| number * multiple),
        None => quantity(&it.value).map(|bytes| bytes / MIB),
    };
    if unit.ends_with(char::is_uppercase) || limit.is_none() {
        let what = format!("the operator cannot read {}", it.shown());
        draft.refuse([it], &what, "write it as in 2g or 2Gi");
    } else if let Some(request) = memory_request(draft).filter(|request| limit < Some(*request)) {
        draft.refuse(
            [it],
            "it is under the memory and its overhead, so no ROLE pod is created",
            &format!("give it {request}m or more"),
        );
    }
}

/// In MiB.
fn memory_request(draft: &Draft) -> Option<f64> {
    let given = |key| {
        draft
            .get(key)
            .map(|it| size(&it.value, "m").map(f64::floor))
    };
    let memory = given("ROLE.memory").unwrap_or(Some(1024.0))?;
    if let Some(overhead) = given("ROLE.memoryOverhead") {
        return Some(memory + overhead?);
    }
    // Spark goes by the file's name, not by `type`.
    let file = draft.at("mainApplicationFile").value;
    let is_script = matches!(file.rsplit_once('.'), Some((_, "py" | "R" | "r")));
    let factor = overhead_factor(draft).map_or(Some(if is_script { 0.4 } else { 0.1 }), |it| {
        it.value.parse().ok()
    })?;
    (!draft.has("ROLE.minMemoryOverhead")).then_some(memory + (memory * factor).floor().max(384.0))
}
