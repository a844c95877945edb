//! Pairs each new object with its stored one.

use std::collections::HashMap;

use super::manifest::Manifest;
use super::place::Unreadable;

/// One object of the cluster, before and after the change.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    /// The new manifest, or else the stored one.
    pub manifest: &'a Manifest<'a>,
    pub change: Change<'a>,
}

#[derive(Clone, Copy)]
pub enum Change<'a> {
    Create,
    Update {
        stored: &'a Manifest<'a>,
    },
    Delete,
    /// It is only in `--old`.
    Keep,
}

impl<'a> Object<'a> {
    pub fn stored(self) -> Option<&'a Manifest<'a>> {
        match self.change {
            Change::Create => None,
            Change::Update { stored } => Some(stored),
            Change::Delete | Change::Keep => Some(self.manifest),
        }
    }

    pub fn namespace(self) -> Option<&'a str> {
        (self.manifest.namespace).or_else(|| self.stored()?.namespace)
    }
}

/// Group, resource and name.
pub type Name<'a> = [&'a str; 3];

pub fn name_of<'a>(manifest: &'a Manifest<'_>) -> Name<'a> {
    [&manifest.group, &manifest.resource, manifest.name]
}

/// Positions in a list of objects, by name.
#[derive(Default)]
pub struct Index<'a> {
    by_name: HashMap<Name<'a>, Vec<usize>>,
    by_namespace: HashMap<(Name<'a>, Option<&'a str>), Vec<usize>>,
}

impl<'a> Index<'a> {
    pub fn new(objects: impl Iterator<Item = (Name<'a>, Option<&'a str>)>) -> Self {
        let mut index = Self::default();
        for (position, key) in objects
            .enumerate()
            .filter(|(_, ([.., name], _))| !name.is_empty())
        {
            index.by_name.entry(key.0).or_default().push(position);
            index.by_namespace.entry(key).or_default().push(position);
        }
        index
    }

    /// Failing an exact match, an object that names no namespace matches its namesake in any.
    pub fn find<'s>(&'s self, name: Name<'s>, namespace: Option<&'s str>) -> &'s [usize] {
        let found = self
            .by_namespace
            .get(&(name, namespace))
            .or_else(|| match namespace {
                Some(_) => self.by_namespace.get(&(name, None)),
                None => self.by_name.get(&name),
            });
        found.map_or(&[], Vec::as_slice)
    }
}

/// The new objects, then the deleted ones, then those that are only in `old`.
pub fn pair<'a>(
    [old, new, deleted]: [&'a [Manifest<'a>]; 3],
    unreadable: &mut Vec<Unreadable>,
) -> Vec<Object<'a>> {
    let index = Index::new(old.iter().map(|old| (name_of(old), old.namespace)));
    let mut is_paired = vec![false; old.len()];
    let mut objects = Vec::new();
    for manifest in new {
        let change = match *index.find(name_of(manifest), manifest.namespace) {
            [] => Change::Create,
            [position] => {
                is_paired[position] = true;
                Change::Update {
                    stored: &old[position],
                }
            }
            [one, other, ..] => {
                let [one, other] = [one, other].map(|position| old[position].document.source());
                unreadable.push(manifest.document.cannot_check(&format!(
                    "{} could be the object in {one} or the one in {other}; remove one, or name the namespace",
                    manifest.describe()
                )));
                continue;
            }
        };
        objects.push(Object { manifest, change });
    }
    for manifest in deleted {
        if let [position] = *index.find(name_of(manifest), manifest.namespace) {
            is_paired[position] = true;
        }
        objects.push(Object {
            manifest,
            change: Change::Delete,
        });
    }
    let unpaired = old
        .iter()
        .zip(is_paired)
        .filter(|(_, is_paired)| !is_paired);
    objects.extend(unpaired.map(|(manifest, _)| Object {
        manifest,
        change: Change::Keep,
    }));
    objects
}
