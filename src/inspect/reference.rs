//! `KIND/NAME` on a command line, and the object that it means.

use anyhow::{bail, ensure};
use itertools::Itertools;

use super::Survey;
use crate::policy::core::{Json, text::is_dns_name};
use crate::policy::engine::catalog::PROFILES;
use crate::policy::guards::findings::workload::Profile;

#[derive(Clone)]
pub struct Reference {
    /// Both Spark operators have a SparkApplication, so a word can mean two kinds.
    pub profiles: Vec<&'static Profile>,
    pub name: String,
}

impl std::str::FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let Some((word, name)) = text.split_once('/') else {
            bail!("give KIND/NAME, such as flinkdeployment/orders");
        };
        let profiles = PROFILES
            .iter()
            .copied()
            .filter(|it| it.kind.is_called(word))
            .collect_vec();
        let known = PROFILES.iter().map(|it| it.kind.name.to_lowercase());
        ensure!(
            !profiles.is_empty(),
            "the kind must be one of {}",
            known.sorted().dedup().join(", ")
        );
        ensure!(
            is_dns_name(name),
            "a Kubernetes name has only lower-case letters, digits, dots and dashes"
        );
        Ok(Self {
            profiles,
            name: name.into(),
        })
    }
}

impl Reference {
    /// `None` if there is no such object.
    pub(super) async fn find(
        &self,
        survey: &Survey,
    ) -> anyhow::Result<Option<(&'static Profile, Json)>> {
        let (word, name) = (self.profiles[0].kind.name.to_lowercase(), &self.name);
        let (mut found, mut failure) = (Vec::new(), None);
        for &profile in &self.profiles {
            match survey.get(profile.kind, name).await {
                Ok(object) => found.extend(object.map(|it| (profile, it))),
                Err(error) => failure = Some(error),
            }
        }
        let mut choices = found
            .iter()
            .map(|(it, _)| format!("{word}.{}/{name}", it.kind.group));
        ensure!(
            found.len() < 2,
            "both Spark operators have a {word}/{name}; give {}",
            choices.join(" or ")
        );
        match failure.filter(|_| found.is_empty()) {
            Some(error) => Err(error.context(format!("cannot read {word}/{name}"))),
            None => Ok(found.pop()),
        }
    }
}
