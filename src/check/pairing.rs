//! Pairs each new object with its stored one.

use super::*;

/// One object of the cluster, before and after the change.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// The new manifest, or else the stored one.
    pub manifest: &'a Document,
    pub stored: Option<&'a Document>,
    pub change: Change,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Apply,
    Delete,
    /// It is only in `--old`.
    Keep,
    /// It is a saved review.
    Replay,
}

impl<'a> Object<'a> {
    pub fn namespace(self) -> Option<&'a str> {
        self.manifest
            .namespace
            .as_deref()
            .or_else(|| self.stored?.namespace.as_deref())
    }
}

/// Group, resource and name.
pub type Name = [String; 3];

pub fn name_of(it: &Document) -> Name {
    [
        it.group_and_version().0,
        it.resource.clone(),
        it.name().into(),
    ]
}

/// Positions in a list of objects, by name and namespace.
pub struct Index<'a>(HashMap<Name, HashMap<Option<&'a str>, Vec<usize>>>);

impl<'a> Index<'a> {
    pub fn new(objects: &[Object<'a>]) -> Self {
        let mut index = Self(HashMap::new());
        for (position, it) in objects
            .iter()
            .enumerate()
            .filter(|(_, it)| !it.manifest.name().is_empty())
        {
            let namesakes = index.0.entry(name_of(it.manifest)).or_default();
            namesakes.entry(it.namespace()).or_default().push(position);
        }
        index
    }

    /// Failing an exact match, an object that names no namespace matches its namesake in any.
    pub fn find(&self, name: &Name, namespace: Option<&str>) -> Vec<usize> {
        let Some(namesakes) = self.0.get(name) else {
            return Vec::new();
        };
        match namesakes.get(&namespace).or(namesakes.get(&None)) {
            None if namespace.is_none() => namesakes.values().flatten().copied().sorted().collect(),
            found => found.cloned().unwrap_or_default(),
        }
    }
}

/// The new objects, then the deleted ones, then those that are only in `old`.
pub fn pair<'a>(
    [old, new, deleted]: [&'a [Document]; 3],
    unreadable: &mut Vec<Problem>,
) -> Vec<Object<'a>> {
    let object = |manifest, change| Object {
        manifest,
        stored: Some(manifest),
        change,
    };
    let mut kept = Vec::from_iter(old.iter().map(|it| object(it, Change::Keep)));
    let (index, mut objects) = (Index::new(&kept), Vec::new());
    for (manifests, change) in [(new, Change::Apply), (deleted, Change::Delete)] {
        for manifest in manifests {
            let found = index.find(&name_of(manifest), manifest.namespace.as_deref());
            if let [position] = found[..] {
                kept[position].change = change;
            }
            match found[..] {
                _ if manifest.is_review() => objects.push(object(manifest, Change::Replay)),
                _ if change == Change::Delete => objects.push(object(manifest, change)),
                [one, other, ..] => unreadable.push(manifest.cannot_check(format!(
                    "{} could be the object in {} or the one in {}; remove one, or name the namespace",
                    manifest.describe(),
                    old[one].source,
                    old[other].source
                ))),
                _ => objects.push(Object { manifest, stored: found.first().map(|it| &old[*it]), change }),
            }
        }
    }
    objects.extend(kept.iter().filter(|it| it.change == Change::Keep));
    objects
}
