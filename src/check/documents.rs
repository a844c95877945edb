//! Reads YAML and JSON documents from files, folders and standard input.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use serde_json::Value;

const MAX_FILE_BYTES: usize = 64 << 20;

pub struct Document {
    /// The file, and the place in it if it holds several.
    pub source: String,
    /// A folder may hold other YAML too, such as a chart's values.
    pub is_from_folder: bool,
    pub value: Value,
}

/// Lists are taken apart, and empty documents left out.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<Vec<Document>> {
    let mut documents = Vec::new();
    for path in paths {
        let is_from_folder = path.is_dir();
        let files = if is_from_folder {
            manifests_in(path)?
        } else {
            vec![path.clone()]
        };
        for file in files {
            let is_stdin = file.as_os_str() == "-";
            let name = if is_stdin {
                "standard input".into()
            } else {
                file.display().to_string()
            };
            let content = if is_stdin {
                read_text(io::stdin())
            } else {
                File::open(&file).map_err(Into::into).and_then(read_text)
            };
            let values = content
                .and_then(|content| parse(&content))
                .with_context(|| format!("cannot read {name}"))?;
            let values: Vec<Value> = values.into_iter().flat_map(items).collect();
            // What a failed `kubectl get > live.yaml` leaves would turn every edit into a harmless CREATE.
            ensure!(
                is_from_folder || !values.is_empty(),
                "{name} holds no object"
            );
            let has_several = values.len() > 1;
            documents.extend(values.into_iter().zip(1..).map(|(value, number)| Document {
                source: if has_several {
                    format!("{name}, object {number}")
                } else {
                    name.clone()
                },
                is_from_folder,
                value,
            }));
        }
    }
    Ok(documents)
}

/// At any depth, in the order of their names. Hidden entries and links to folders are left out.
fn manifests_in(folder: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let mut entries = fs::read_dir(folder)
        .and_then(Iterator::collect::<io::Result<Vec<_>>>)
        .with_context(|| format!("cannot read {}", folder.display()))?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut files = Vec::new();
    for entry in entries {
        let path = entry.path();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        if entry.file_type()?.is_dir() {
            files.extend(manifests_in(&path)?);
        } else if matches!(extension.to_str(), Some("yaml" | "yml" | "json")) {
            files.push(path);
        }
    }
    Ok(files)
}

fn read_text(input: impl Read) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    input
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "it is larger than {} MiB; split it",
        MAX_FILE_BYTES >> 20
    );
    crate::input::decode(bytes)
}

/// An error gives a place but quotes no line, which might hold a password.
fn parse(content: &str) -> anyhow::Result<Vec<Value>> {
    if !content.trim_start().starts_with(['{', '[']) {
        return parse_yaml(content);
    }
    serde_json::Deserializer::from_str(content)
        .into_iter()
        .collect::<Result<_, _>>()
        // YAML may start with a brace too.
        .or_else(|not_json| {
            parse_yaml(content).map_err(|_| anyhow!("it is not valid JSON: {not_json}"))
        })
}

fn parse_yaml(content: &str) -> anyhow::Result<Vec<Value>> {
    // The defaults suit one configuration file, not all the objects of a cluster. The limits on aliases stay.
    let options = serde_saphyr::options! {
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_documents: MAX_FILE_BYTES,
            max_events: MAX_FILE_BYTES / 8,
            max_nodes: MAX_FILE_BYTES / 16,
            max_depth: 100,
        },
    };
    serde_saphyr::from_str_multiple_with_options(content, options).map_err(|error| {
        // What follows a colon in the parser's message comes from the file.
        let message = error.to_string();
        let cause = message
            .split(": ")
            .next()
            .and_then(|start| start.split(" at line ").next());
        let place = error
            .location()
            .map(|place| format!(" at line {}, column {}", place.line(), place.column()));
        anyhow!(
            "it is not valid YAML: {}{}",
            cause.unwrap_or_default(),
            place.unwrap_or_default()
        )
    })
}

fn items(mut value: Value) -> Vec<Value> {
    let is_list = value["kind"]
        .as_str()
        .is_some_and(|kind| kind.ends_with("List"));
    if is_list && let Some(list) = value.get_mut("items") {
        value = list.take();
    }
    match value {
        Value::Null => Vec::new(),
        Value::Array(list) => list.into_iter().flat_map(items).collect(),
        object => vec![object],
    }
}
