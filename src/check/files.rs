//! Reads the documents in files, folders and standard input.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use walkdir::WalkDir;
use wildmatch::WildMatch;

use super::json;
use super::place::{Place, STANDARD_INPUT, Unreadable};
use crate::policy::yaml::{self, Data, Node};

const MAX_FILE_BYTES: usize = 64 << 20;

/// A Kubernetes object or a saved review.
pub struct Document {
    pub file: Rc<str>,
    /// Its position in a file that holds several.
    number: Option<usize>,
    pub is_from_folder: bool,
    pub root: Node,
}

impl Document {
    pub fn source(&self) -> String {
        match self.number {
            Some(number) => format!("{}, object {number}", self.file),
            None => self.file.to_string(),
        }
    }

    pub fn place_of(&self, field: &str) -> Place {
        Place::new(&self.file, Some(self.root.line_of(field)))
    }

    pub fn cannot_check(&self, cause: &str) -> Unreadable {
        let (source, line) = (self.source(), self.root.line);
        Unreadable {
            place: self.place_of(""),
            message: format!("cannot check {source} (line {line}): {cause}"),
        }
    }

    pub fn kind(&self) -> &str {
        self.root.text(&["kind"]).unwrap_or_default().trim()
    }

    pub fn api_version(&self) -> &str {
        self.root.text(&["apiVersion"]).unwrap_or_default().trim()
    }

    pub fn is_review(&self) -> bool {
        self.kind() == "AdmissionReview"
    }
}

#[derive(Default)]
pub struct Input {
    pub documents: Vec<Document>,
    /// A folder may hold other YAML too, such as a chart's values.
    pub without_kind: usize,
    pub unreadable: Vec<Unreadable>,
}

impl Input {
    pub fn read(paths: &[PathBuf], exclude: &[String]) -> Self {
        let mut input = Self::default();
        let exclude: Vec<_> = exclude.iter().map(|text| Exclusion::new(text)).collect();
        let is_wanted =
            |path: &Path, folder: &Path| !exclude.iter().any(|it| it.matches(path, folder));
        for path in paths {
            if path.is_dir() {
                input.read_folder(path, |entry| is_wanted(entry, path));
            } else if is_wanted(path, Path::new("")) {
                input.read_file(path, false);
            }
        }
        input
    }

    /// At any depth, in the order of the names. Hidden entries and links to folders are left out.
    fn read_folder(&mut self, folder: &Path, is_wanted: impl Fn(&Path) -> bool) {
        let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name();
        for entry in entries.into_iter().filter_entry(|entry| {
            !entry.file_name().as_encoded_bytes().starts_with(b".") && is_wanted(entry.path())
        }) {
            match entry {
                Ok(entry) if is_manifest(entry.path()) => self.read_file(entry.path(), true),
                Ok(_) => {}
                Err(error) => {
                    let name = error.path().unwrap_or(folder).to_string_lossy();
                    self.cannot_read(&name, None, &error.to_string());
                }
            }
        }
    }

    fn read_file(&mut self, path: &Path, is_from_folder: bool) {
        let (file, text): (Rc<str>, _) = match path.to_string_lossy() {
            name if name == "-" => (STANDARD_INPUT.into(), read_text(io::stdin())),
            name => (name.into(), File::open(path).and_then(read_text)),
        };
        let text = text.map_err(|error| (None, error.to_string()));
        let mut objects = Vec::new();
        match text.and_then(|text| parse(&text)) {
            Ok(roots) => roots.iter().for_each(|root| unlist(root, &mut objects)),
            Err((line, cause)) => return self.cannot_read(&file, line, &cause),
        }
        // What a failed `kubectl get > live.yaml` leaves would turn every edit into a harmless CREATE.
        if objects.is_empty() && !is_from_folder {
            self.unreadable.push(Unreadable {
                place: Place::new(&file, None),
                message: format!("{file} holds no object"),
            });
        }
        let (has_several, mut first_stray) = (objects.len() > 1, None);
        for (root, number) in objects.into_iter().zip(1..) {
            let document = Document {
                file: Rc::clone(&file),
                number: has_several.then_some(number),
                is_from_folder,
                root,
            };
            let has_type = !document.kind().is_empty() && !document.api_version().is_empty();
            if has_type || document.is_review() {
                self.documents.push(document);
            } else if is_from_folder && document.root.get("spec").is_none() {
                self.without_kind += 1;
            } else {
                first_stray.get_or_insert(document);
            }
        }
        let cause = "it is no Kubernetes object or AdmissionReview: it needs `apiVersion` and `kind`, spelled so";
        (self.unreadable).extend(first_stray.map(|stray| stray.cannot_check(cause)));
    }

    fn cannot_read(&mut self, file: &str, line: Option<u32>, cause: &str) {
        self.unreadable.push(Unreadable {
            place: Place::new(file, line),
            message: format!("cannot read {file}: {cause}"),
        });
    }
}

/// A file or folder that `--exclude` names: at any depth of a searched folder, or by its whole path.
struct Exclusion {
    at_any_depth: WildMatch,
    whole: WildMatch,
}

impl Exclusion {
    fn new(pattern: &str) -> Self {
        let pattern = pattern.trim_start_matches("./").trim_start_matches("**/");
        let pattern = pattern.trim_end_matches('/');
        Self {
            at_any_depth: WildMatch::new(&format!("*/{pattern}/*")),
            whole: WildMatch::new(&format!("{pattern}/*")),
        }
    }

    fn matches(&self, path: &Path, folder: &Path) -> bool {
        let below = path.strip_prefix(folder).unwrap_or(path).display();
        self.at_any_depth.matches(&format!("/{below}/"))
            || self.whole.matches(&format!("{}/", path.display()))
    }
}

fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    matches!(extension.to_str(), Some("yaml" | "yml" | "json")) // Opening a named pipe would wait for ever. A broken link is an error to report.
&& (path.is_file() || !path.exists())
}

fn read_text(input: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if (input.take(MAX_FILE_BYTES as u64 + 1)).read_to_end(&mut bytes)? > MAX_FILE_BYTES {
        let cause = format!("it is larger than {} MiB; split it", MAX_FILE_BYTES >> 20);
        return Err(io::Error::other(cause));
    }
    Ok(crate::input::decode(&bytes))
}

/// An error has the line and the cause.
fn parse(text: &str) -> Result<Vec<Node>, (Option<u32>, String)> {
    let mut not_json = None;
    if text.trim_start().starts_with(['{', '[']) {
        let failure = |start, error: serde_json::Error| {
            (Some(error.line() as u32), format!("{start}{error}"))
        };
        match json::documents(text) {
            Ok(documents) => return Ok(documents),
            Err(past_limit) if past_limit.is_data() => return Err(failure("", past_limit)),
            // YAML may start with a brace too.
            Err(error) => not_json = Some(failure("it is not valid JSON: ", error)),
        }
    }
    yaml::documents(text).map_err(|error| {
        let not_json = not_json.filter(|_| !error.is_template);
        not_json.unwrap_or_else(|| (Some(error.line), error.to_string()))
    })
}

/// Takes lists apart, and leaves out empty documents.
fn unlist(node: &Node, objects: &mut Vec<Node>) {
    let is_list = node
        .text(&["kind"])
        .is_some_and(|kind| kind.ends_with("List"));
    let node = node.get("items").filter(|_| is_list).unwrap_or(node);
    match &node.data {
        Data::Null => {}
        Data::List(items) => items.iter().for_each(|item| unlist(item, objects)),
        _ => objects.push(node.clone()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exclusion_names_whole_files_and_folders() {
        let (path, folder) = (
            Path::new("ci/new/chart/templates/a.yaml"),
            Path::new("ci/new"),
        );
        for (pattern, is_excluded) in [
            ("templates", true),
            ("templates/", true),
            ("chart/templates", true),
            ("*/templates/*", true),
            ("**/chart/**", true),
            ("./ci/new/chart", true),
            ("*.yaml", true),
            ("template", false),
            ("a", false),
            ("new", false),
        ] {
            assert_eq!(
                Exclusion::new(pattern).matches(path, folder),
                is_excluded,
                "{pattern}"
            );
        }
    }
}
