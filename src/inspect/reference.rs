//! `KIND/NAME` on a command line, and the object that it means.

use anyhow::bail;
use itertools::Itertools;

use super::survey::Survey;
use crate::policy::core::text::is_dns_name;
use crate::policy::engine::findings::PROFILES;
use crate::policy::guards::findings::workload::Profile;

#[derive(Clone)]
pub struct Reference {
    /// Both Spark operators have a SparkApplication, so a word can mean two kinds.
    pub profiles: Vec<&'static Profile>,
    pub name: String,
}

impl std::str::FromStr for Reference {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (word, name) = text
            .split_once('/')
            .ok_or("give KIND/NAME, such as flinkdeployment/orders")?;
        let profiles = Vec::from_iter(
            PROFILES
                .iter()
                .copied()
                .filter(|it| it.kind.is_called(word)),
        );
        if profiles.is_empty() {
            let mut known = PROFILES
                .iter()
                .map(|it| it.kind.name.to_lowercase())
                .sorted()
                .dedup();
            return Err(format!("the kind must be one of {}", known.join(", ")));
        }
        if !is_dns_name(name) {
            return Err(
                "a Kubernetes name has only lower-case letters, digits, dots and dashes".into(),
            );
        }
        Ok(Self {
            profiles,
            name: name.to_owned(),
        })
    }
}

impl Reference {
    /// Its kind's profile, and its JSON.
    pub(super) async fn find(
        &self,
        survey: &Survey<'_>,
        namespace: &str,
    ) -> anyhow::Result<(&'static Profile, String)> {
        let (name, mut found, mut failure) = (&self.name, Vec::new(), None);
        for &profile in &self.profiles {
            match survey
                .gatherer
                .get(&survey.versions(profile.kind), Some(namespace), name)
                .await
            {
                Ok(json) => found.extend(json.map(|json| (profile, json))),
                Err(error) => failure = Some(error),
            }
        }
        let word = self.profiles[0].kind.name.to_lowercase();
        if found.len() > 1 {
            let mut choices = found
                .iter()
                .map(|(it, _)| format!("{word}.{}/{name}", it.kind.group));
            bail!(
                "both Spark operators have a {word}/{name}; give {}",
                choices.join(" or ")
            );
        }
        match (found.pop(), failure) {
            (Some(found), _) => Ok(found),
            (None, Some(error)) => Err(error.context(format!("cannot read {word}/{name}"))),
            (None, None) => bail!("namespace {namespace} has no {word}/{name}"),
        }
    }
}
