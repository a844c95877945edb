//! A kind of resource. Each operator declares its own, and the catalog lists them all.

use derive_more::Display;

#[derive(Debug, PartialEq, Display)]
#[display("{name}")]
pub struct Kind {
    pub group: &'static str,
    pub name: &'static str,
    /// As in the API's paths.
    pub plural: &'static str,
    /// What its CRD lets kubectl call it.
    pub short_name: &'static str,
    pub pods: Option<PodLabels>,
}

#[derive(Debug, PartialEq)]
pub struct PodLabels {
    /// Selects the pods of every object of the kind.
    pub selector: &'static str,
    /// The label that holds the object's name.
    pub owner: &'static str,
}

impl Kind {
    /// Whether kubectl would take `word` for this kind: singular, plural or short, with or without a version and group.
    pub fn is_called(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        let (name, group) = word.split_once('.').unwrap_or((&word, self.group));
        let without_version = group.split_once('.').map(|(_, group)| group);
        let names = [self.name, self.plural, self.short_name];
        (group == self.group || without_version == Some(self.group))
            && names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}
