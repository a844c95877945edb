//! The objects of `--old`, and which new object each one pairs with.

use std::collections::HashMap;

use anyhow::bail;

use super::manifest::Manifest;
use crate::policy::text;

#[derive(Default)]
pub struct Stored {
    /// By group, resource and name, each with whether a new object was paired with it.
    namesakes: HashMap<[String; 3], Vec<(Manifest, bool)>>,
    pub count: usize,
}

impl Stored {
    fn key(manifest: &Manifest) -> [String; 3] {
        [&manifest.group, &manifest.resource, &manifest.name].map(String::clone)
    }

    pub fn add(&mut self, manifest: Manifest) {
        self.count += 1;
        self.namesakes
            .entry(Self::key(&manifest))
            .or_default()
            .push((manifest, false));
    }

    /// An object that names no namespace is paired with its namesake in any.
    pub fn find(&mut self, new: &Manifest) -> anyhow::Result<Option<&Manifest>> {
        let Some(namesakes) = self
            .namesakes
            .get_mut(&Self::key(new))
            .filter(|_| !new.name.is_empty())
        else {
            return Ok(None);
        };
        let has_exact = namesakes
            .iter()
            .any(|(old, _)| old.namespace == new.namespace);
        let mut fitting = namesakes.iter_mut().filter(|(old, _)| {
            old.namespace == new.namespace
                || (!has_exact && (old.namespace.is_none() || new.namespace.is_none()))
        });
        match (fitting.next(), fitting.next()) {
            (Some((one, _)), Some((other, _))) => bail!(
                "{} could be the object in {} or the one in {}; remove one, or name the namespace",
                describe(new),
                one.source,
                other.source
            ),
            (Some((old, is_paired)), None) => {
                *is_paired = true;
                Ok(Some(old))
            }
            (None, _) => Ok(None),
        }
    }

    pub fn unpaired(&self) -> impl Iterator<Item = &Manifest> {
        self.namesakes
            .values()
            .flatten()
            .filter(|(_, is_paired)| !is_paired)
            .map(|(old, _)| old)
    }
}

pub fn describe(manifest: &Manifest) -> String {
    let place = manifest
        .namespace
        .as_ref()
        .map(|namespace| format!(" in {}", text::printable(namespace)));
    format!(
        "{}/{}{}",
        manifest.kind.to_lowercase(),
        text::printable(&manifest.name),
        place.unwrap_or_default()
    )
}
