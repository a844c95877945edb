use serde_json::Value;

/// The documents of a YAML stream, without the empty ones.
#[track_caller]
pub fn yaml_documents(text: &str) -> Vec<Value> {
    match serde_saphyr::from_multiple::<Value>(text) {
        Ok(documents) => documents.into_iter().filter(|d| !d.is_null()).collect(),
        Err(error) => panic!("not YAML: {error}"),
    }
}
