//! Reads the documents in files, folders and standard input.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;
use wildmatch::WildMatch;

use super::*;
use crate::manifests::{Data, Node, parse};

const MAX_FILE_MIB: usize = 64;

#[derive(Default)]
pub struct Input {
    pub documents: Vec<Document>,
    /// A folder may hold other YAML too, such as a chart's values.
    pub without_kind: usize,
    /// Patches and templates, which were left out.
    pub unrendered: Vec<String>,
    pub unreadable: Vec<Problem>,
}

impl Input {
    pub fn read(paths: &[PathBuf], exclude: &[String]) -> Self {
        let (mut input, mut files) = (Self::default(), Vec::new());
        for path in paths {
            let is_wanted =
                |file: &Path, folder: &Path| !exclude.iter().any(|it| excludes(it, file, folder));
            if !path.is_dir() {
                files.extend(is_wanted(path, "".as_ref()).then(|| (path.clone(), false)));
                continue;
            }
            // Hidden entries and links to folders are left out.
            let entries = WalkDir::new(path)
                .min_depth(1)
                .sort_by_file_name()
                .into_iter();
            for entry in entries.filter_entry(|it| {
                !it.file_name().as_encoded_bytes().starts_with(b".") && is_wanted(it.path(), path)
            }) {
                match entry {
                    Ok(entry) => {
                        files.extend(is_manifest(entry.path()).then(|| (entry.into_path(), true)))
                    }
                    Err(error) => {
                        input.cannot_read(&path.to_string_lossy(), None, error.to_string())
                    }
                }
            }
        }
        let unrendered = unrendered(files.iter().map(|(path, _)| path.with_file_name(".")));
        for (path, is_from_folder) in files {
            match path.canonicalize() {
                Ok(file) if file.ancestors().any(|it| unrendered.contains(it)) => {
                    input.unrendered.push(path.display().to_string())
                }
                _ => input.read_file(&path, is_from_folder),
            }
        }
        input
    }

    fn read_file(&mut self, path: &Path, is_from_folder: bool) {
        let (file, text) = match path.to_string_lossy() {
            name if name == "-" => (STANDARD_INPUT.into(), read_text(io::stdin())),
            name => (name, File::open(path).and_then(read_text)),
        };
        let mut objects = Vec::new();
        match text
            .map_err(|error| (None, error.to_string()))
            .and_then(|text| parse(&text))
        {
            Ok(roots) => roots
                .iter()
                .for_each(|root| unlist(root, &[], &mut objects)),
            Err((line, cause)) => return self.cannot_read(&file, line, cause),
        }
        // What a failed `kubectl get > live.yaml` leaves would turn every edit into a harmless CREATE.
        if objects.is_empty() && !is_from_folder {
            self.cannot_read(&file, None, format!("{file} holds no object"));
        }
        let (has_several, mut first_stray) = (objects.len() > 1, None);
        for (root, number) in objects.into_iter().zip(1..) {
            let document = Document {
                file: file.to_string(),
                source: if has_several {
                    format!("{file}, object {number}")
                } else {
                    file.to_string()
                },
                is_from_folder,
                root,
                resource: String::new(),
                namespace: None,
            };
            if document.is_review()
                || !(document.kind().is_empty() || document.text("apiVersion").is_empty())
            {
                self.documents.push(document);
            } else if is_from_folder && document.root.at("spec").is_none() {
                self.without_kind += 1;
            } else {
                first_stray.get_or_insert(document);
            }
        }
        let cause = "it is no Kubernetes object or AdmissionReview: it needs `apiVersion` and `kind`, spelled so";
        self.unreadable
            .extend(first_stray.map(|it| it.cannot_check(cause)));
    }

    fn cannot_read(&mut self, file: &str, line: Option<u32>, cause: String) {
        let message = format!("cannot read {file}: {cause}");
        self.unreadable
            .push(Problem::of_input(file, line, Severity::Error, message));
    }
}

/// `--exclude` names a file or folder at any depth of a searched folder, or by its whole path.
fn excludes(pattern: &str, path: &Path, folder: &Path) -> bool {
    let pattern = pattern
        .trim_start_matches("./")
        .trim_start_matches("**/")
        .trim_end_matches('/');
    let below = path.strip_prefix(folder).unwrap_or(path).display();
    WildMatch::new(&format!("*/{pattern}/*")).matches(&format!("/{below}/"))
        || WildMatch::new(&format!("{pattern}/*")).matches(&format!("{}/", path.display()))
}

fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    // Opening a named pipe would wait for ever. A broken link is an error to report.
    matches!(extension.to_str(), Some("yaml" | "yml" | "json"))
        && (path.is_file() || !path.exists())
}

fn read_text(input: impl Read) -> io::Result<String> {
    let (mut bytes, limit) = (Vec::new(), MAX_FILE_MIB << 20);
    if input.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "it is larger than {MAX_FILE_MIB} MiB; split it"
        )));
    }
    Ok(crate::input::decode(&bytes))
}

/// What holds no whole objects: the templates of a chart, and the patches of a kustomization, in or above `folders`.
fn unrendered(folders: impl Iterator<Item = PathBuf>) -> HashSet<PathBuf> {
    let folders = Vec::from_iter(folders.unique().flat_map(|it| it.canonicalize()));
    let mut found = HashSet::new();
    for folder in folders.iter().flat_map(|it| it.ancestors()).unique() {
        found.extend(
            folder
                .join("Chart.yaml")
                .is_file()
                .then(|| folder.join("templates")),
        );
        let files = ["kustomization.yaml", "kustomization.yml", "Kustomization"]
            .map(|name| folder.join(name));
        let texts = files
            .iter()
            .filter(|it| it.is_file())
            .flat_map(|it| File::open(it).and_then(read_text));
        for root in texts
            .flat_map(|it| parse(&it))
            .flatten()
            .map(|it| it.to_json())
        {
            let lists = ["patches", "patchesStrategicMerge", "patchesJson6902"]
                .map(|key| root[key].as_array());
            let paths = lists
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|it| it.get("path").unwrap_or(it).as_str());
            found.extend(paths.flat_map(|path| folder.join(path).canonicalize()));
        }
    }
    found
}

/// Takes lists apart, and leaves out empty documents. An item with no kind has the type of its list.
fn unlist(node: &Node, list_type: &[(&str, &str)], objects: &mut Vec<Node>) {
    let kind_of_items = node.text("kind").and_then(|it| it.strip_suffix("List"));
    match (&node.data, kind_of_items.zip(node.at("items"))) {
        (_, Some((kind, items))) => {
            let version = node.text("apiVersion").unwrap_or_default();
            unlist(items, &[("kind", kind), ("apiVersion", version)], objects);
        }
        (Data::Null, _) => {}
        (Data::List(items), _) => items
            .iter()
            .for_each(|item| unlist(item, list_type, objects)),
        (Data::Map(entries), _) if node.at("kind").is_none() => {
            let inherited = list_type.iter().map(|&(key, text)| {
                (
                    key.into(),
                    Node {
                        data: Data::Text(text.into()),
                        ..*node
                    },
                )
            });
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
            assert_eq!(excludes(pattern, path, folder), is_excluded, "{pattern}");
        }
    }
}
