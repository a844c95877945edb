//! Flags that several commands share.

use std::path::PathBuf;

use anyhow::Context;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use strum::VariantNames;

use crate::input;
use crate::policy::core::Severity;
use crate::policy::engine::{config::Config, path_secret::PathSecret};

#[derive(Clone, Debug, Default, clap::Args)]
pub struct ConfigArgs {
    /// The configuration file (YAML)
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

impl ConfigArgs {
    pub fn load(&self) -> anyhow::Result<Config> {
        Ok(self.load_with_text()?.0)
    }

    pub fn load_with_text(&self) -> anyhow::Result<(Config, String)> {
        let Some(path) = &self.config else {
            return Ok(Default::default());
        };
        let text = input::read_file(path)?;
        let config =
            Config::parse(&text).with_context(|| format!("cannot use {}", path.display()))?;
        Ok((config, text))
    }
}

#[derive(Clone, Debug, clap::Args)]
pub struct PathSecretArgs {
    /// A file with a secret that callers must add to the path: /validate/SECRET and /mutate/SECRET
    #[arg(long, value_name = "FILE")]
    path_secret_file: Option<PathBuf>,
}

impl PathSecretArgs {
    pub fn load(&self) -> anyhow::Result<Option<PathSecret>> {
        let Some(path) = &self.path_secret_file else {
            return Ok(None);
        };
        let secret = PathSecret::new(input::read_file(path)?.trim()).with_context(|| {
            format!(
                "the secret in {} must be 16 to 253 lower-case letters, digits and inner dashes; `openssl rand -hex 24` makes one",
                path.display()
            )
        })?;
        Ok(Some(secret))
    }
}

pub fn severity() -> impl TypedValueParser<Value = Severity> {
    PossibleValuesParser::new(Severity::VARIANTS).try_map(|word| word.parse::<Severity>())
}
