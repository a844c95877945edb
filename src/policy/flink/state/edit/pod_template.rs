//! Which spellings of a pod template are the same to the operator.

use serde_json::{Map, Value};

use crate::policy::flink::model::values;

/// The fields of a pod template that are maps. An empty map is the same as none; an empty struct is not.
const POD_MAPS: [&str; 7] = [
    "labels",
    "annotations",
    "nodeSelector",
    "matchLabels",
    "limits",
    "requests",
    "overhead",
];

pub fn as_compared(mut template: Map<String, Value>) -> Value {
    template.retain(|name, _| name == "metadata" || name == "spec");
    pod_value(Value::Object(template), false)
}

/// Part of a pod template as the operator's Kubernetes client reads it: quantities are numbers, and empty lists vanish.
pub fn pod_value(value: Value, is_quantity: bool) -> Value {
    match value {
        Value::Object(members) => {
            let member = |(name, value): (String, Value)| {
                let holds_quantities = matches!(
                    &*name,
                    "limits" | "requests" | "overhead" | "sizeLimit" | "divisor"
                );
                let value = pod_value(value, is_quantity || holds_quantities);
                let is_absent = match &value {
                    Value::Array(items) => items.is_empty(),
                    Value::Object(map) => map.is_empty() && POD_MAPS.contains(&&*name),
                    other => other.is_null(),
                };
                (!is_absent).then_some((name, value))
            };
            members.into_iter().filter_map(member).collect()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| pod_value(item, false))
            .collect(),
        Value::Number(number) if is_quantity => pod_value(number.to_string().into(), true),
        Value::String(text) if is_quantity => {
            // Twelve digits hide the rounding of `100m` against `0.1`.
            values::quantity(&text)
                .map_or(text, |amount| format!("{amount:.12e}"))
                .into()
        }
        other => other,
    }
}
