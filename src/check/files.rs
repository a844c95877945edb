//! Reads the documents in files, folders and standard input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use walkdir::WalkDir;
use wildmatch::WildMatch;

use super::place::{Place, STANDARD_INPUT, Unreadable};
use crate::manifests::{Data, Node, parse};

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
    /// Patches and templates, which were left out.
    pub unrendered: Vec<String>,
    pub unreadable: Vec<Unreadable>,
}

impl Input {
    pub fn read(paths: &[PathBuf], exclude: &[String]) -> Self {
        let (mut input, mut files) = (Self::default(), Vec::new());
        let exclude: Vec<_> = exclude.iter().map(|text| Exclusion::new(text)).collect();
        let is_wanted =
            |path: &Path, folder: &Path| !exclude.iter().any(|it| it.matches(path, folder));
        for path in paths
            .iter()
            .filter(|it| it.is_dir() || is_wanted(it, Path::new("")))
        {
            if !path.is_dir() {
                files.push((path.clone(), false));
                continue;
            }
            // Hidden entries and links to folders are left out.
            let entries = WalkDir::new(path)
                .min_depth(1)
                .sort_by_file_name()
                .into_iter();
            for entry in entries.filter_entry(|entry| {
                !entry.file_name().as_encoded_bytes().starts_with(b".")
                    && is_wanted(entry.path(), path)
            }) {
                match entry {
                    Ok(entry) if is_manifest(entry.path()) => files.push((entry.into_path(), true)),
                    Ok(_) => {}
                    Err(error) => {
                        let name = error.path().unwrap_or(path).to_string_lossy();
                        input.cannot_read(&name, None, &error.to_string());
                    }
                }
            }
        }
        let is_unrendered = unrendered(files.iter().map(|(path, _)| path.as_path()));
        for (path, is_from_folder) in &files {
            match is_unrendered(path) {
                true => input.unrendered.push(path.display().to_string()),
                false => input.read_file(path, *is_from_folder),
            }
        }
        input
    }

    fn read_file(&mut self, path: &Path, is_from_folder: bool) {
        let (file, text): (Rc<str>, _) = match path.to_string_lossy() {
            name if name == "-" => (STANDARD_INPUT.into(), read_text(io::stdin())),
            name => (name.into(), File::open(path).and_then(read_text)),
        };
        let text = text.map_err(|error| (None, error.to_string()));
        let mut objects = Vec::new();
        match text.and_then(|text| parse(&text)) {
            Ok(roots) => roots
                .iter()
                .for_each(|root| unlist(root, None, &mut objects)),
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
    // Opening a named pipe would wait for ever. A broken link is an error to report.
    matches!(extension.to_str(), Some("yaml" | "yml" | "json"))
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

/// Tells the files that are no whole objects: a chart's templates, and the patches that a kustomization lists.
fn unrendered<'a>(files: impl Iterator<Item = &'a Path>) -> impl Fn(&Path) -> bool + 'static {
    let parents = files.map(|file| file.with_file_name(".")).unique();
    let parents = Vec::from_iter(parents.filter_map(|it| it.canonicalize().ok()));
    let mut found = HashSet::new();
    for folder in parents.iter().flat_map(|it| it.ancestors()).unique() {
        if folder.join("Chart.yaml").is_file() {
            found.insert(folder.join("templates"));
        }
        let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
        let file = names
            .iter()
            .map(|name| folder.join(name))
            .find(|it| it.is_file());
        let roots = file.and_then(|it| parse(&File::open(it).and_then(read_text).ok()?).ok());
        for root in roots.iter().flatten().map(Node::to_json) {
            let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"];
            let patches = lists
                .iter()
                .filter_map(|key| root[key].as_array())
                .flatten();
            let paths = patches.filter_map(|patch| patch.get("path").unwrap_or(patch).as_str());
            found.extend(paths.filter_map(|path| folder.join(path).canonicalize().ok()));
        }
    }
    move |file| {
        !found.is_empty()
            && file
                .canonicalize()
                .is_ok_and(|file| file.ancestors().any(|it| found.contains(it)))
    }
}

/// Takes lists apart, and leaves out empty documents. An item with no type has that of its list.
fn unlist(node: &Node, list: Option<&Node>, objects: &mut Vec<Node>) {
    let kind_of_items =
        |list: &Node| Some(Rc::<str>::from(list.text(&["kind"])?.strip_suffix("List")?));
    let items = kind_of_items(node).and(node.get("items"));
    match (&node.data, items) {
        (_, Some(items)) => unlist(items, Some(node), objects),
        (Data::Null, _) => {}
        (Data::List(items), _) => items.iter().for_each(|item| unlist(item, list, objects)),
        (Data::Map(entries), _) if let Some(list) = list.filter(|_| node.get("kind").is_none()) => {
            let kind = kind_of_items(list).map(|kind| ("kind", Data::Text(kind)));
            let version = list
                .get("apiVersion")
                .map(|it| ("apiVersion", it.data.clone()));
            let inherited = kind
                .into_iter()
                .chain(version)
                .map(|(key, data)| (key.into(), Node { data, ..*node }));
            objects.push(Node {
                data: Data::Map(inherited.chain(entries.iter().cloned()).collect()),
                ..*node
            });
        }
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
