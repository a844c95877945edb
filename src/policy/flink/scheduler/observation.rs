//! A JobManager's answer about its scheduler, and the specs that the answer holds for.

use derive_more::Display;
use itertools::Itertools;

use super::evidence::Evidence;

/// All that decides a JobManager's scheduler, as far as a spec shows it. Written as `nothing=false;apache/flink`.
///
/// An image can choose the scheduler by itself. Its next tag is taken to do the same, and another repository is not.
#[derive(Clone, Copy, Debug, PartialEq, Display)]
#[display("{evidence};{repository}")]
pub struct Basis<'a> {
    pub evidence: Evidence,
    pub repository: &'a str,
}

/// An image's name without its tag and digest, and without the prefixes that Docker Hub implies.
pub fn repository(image: &str) -> &str {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    let name = match name.rsplit_once(':') {
        // A colon before a slash starts the registry's port.
        Some((name, tag)) if !tag.contains('/') => name,
        _ => name,
    };
    let name = name.strip_prefix("docker.io/").unwrap_or(name);
    name.strip_prefix("library/").unwrap_or(name)
}

/// A JobManager's answer and the [`Basis`] that it ran under, as in `Adaptive;nothing=false;apache/flink`.
#[derive(Clone, Debug, PartialEq, Display)]
#[display("{}", [scheduler, evidence].into_iter().chain(repository).join(";"))]
pub struct Observation {
    scheduler: String,
    evidence: String,
    /// Release 0.1.0 did not record it.
    repository: Option<String>,
}

impl Observation {
    pub fn parse(annotation: &str) -> Option<Self> {
        let mut parts = annotation.splitn(3, ';').map(str::to_owned);
        let is_name = |name: &String| {
            (1..=32).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphabetic())
        };
        Some(Self {
            scheduler: parts.next().filter(is_name)?,
            evidence: parts.next()?,
            repository: parts.next(),
        })
    }

    /// Takes an answer that names no repository to be about this one.
    pub fn or_about(mut self, repository: &str) -> Self {
        self.repository.get_or_insert_with(|| repository.to_owned());
        self
    }

    /// The scheduler's name, if the answer holds for a spec with this basis.
    pub fn scheduler_under(&self, basis: Basis<'_>) -> Option<&str> {
        let repository = self.repository.as_deref().unwrap_or(basis.repository);
        (self.evidence == basis.evidence.to_string() && repository == basis.repository)
            .then_some(&self.scheduler)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::flink::scheduler::evidence::Source;

    #[test]
    fn an_answer_holds_across_tags_and_digests_but_not_across_repositories() {
        let evidence = Evidence {
            source: Source::Nothing,
            adaptive: Some(false),
        };
        for (answer, image, holds) in [
            ("Adaptive;nothing=false;flink", "flink:2.0", true),
            ("Adaptive;nothing=false;flink", "flink", true),
            ("Adaptive;nothing=false;flink", "flink:2@sha256:0a1b", true),
            (
                "Adaptive;nothing=false;flink",
                "docker.io/library/flink:2",
                true,
            ),
            ("Adaptive;nothing=false;flink", "team/flink:2.0", false),
            ("Adaptive;nothing=false;hub:5000/a", "hub:5000/a:2", true),
            ("Adaptive;nothing=false;hub:5000/a", "hub:5000/a", true),
            ("Adaptive;nothing=false;hub:5000/a", "hub:5000/b", false),
            ("Adaptive;nothing=false;", "", true),
            ("Adaptive;spec=true;flink", "flink:2.0", false),
            ("Adaptive;nothing=false", "flink:2.0", true),
        ] {
            let observation = Observation::parse(answer).unwrap();
            let basis = Basis {
                evidence,
                repository: repository(image),
            };

            assert_eq!(
                observation.scheduler_under(basis),
                holds.then_some("Adaptive"),
                "{answer} for {image}"
            );
            assert_eq!(observation.to_string(), answer);
        }
    }
}
