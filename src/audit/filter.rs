//! Which records `weir audit` shows.

use std::str::FromStr;

use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use wildmatch::WildMatch;

use super::{Entry, units};
use crate::policy::core::decision::Verdict;
use crate::policy::core::kind::Kind;
use crate::policy::core::rule_id::RuleId;
use crate::policy::engine::catalog::KINDS;

/// A record must pass every flag, and any one of a flag's values.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only this object: KIND/NAME or NAME, where * in a name matches anything
    #[arg(
        long = "object",
        env = "WEIR_OBJECT",
        value_name = "KIND/NAME",
        value_delimiter = ','
    )]
    pub objects: Vec<ObjectPattern>,
    /// Only objects in this namespace [default: all]
    #[arg(
        short = 'n',
        long = "namespace",
        env = "WEIR_NAMESPACE",
        value_name = "NAME",
        value_delimiter = ','
    )]
    pub namespaces: Vec<String>,
    /// Only this writer: a whole name, a service account's NAME or NAMESPACE:NAME, or a pattern with *
    #[arg(long = "user", env = "WEIR_USER", value_name = "NAME", value_delimiter = ',', value_parser = pattern)]
    users: Vec<WildMatch>,
    /// Only this rule or finding
    #[arg(
        long = "rule",
        env = "WEIR_RULE",
        value_name = "ID",
        value_delimiter = ','
    )]
    rules: Vec<RuleId>,
    /// Only this verdict
    #[arg(
        long = "verdict",
        env = "WEIR_VERDICT",
        value_name = "VERDICT",
        value_delimiter = ',',
        ignore_case = true,
        value_parser = PossibleValuesParser::new(Verdict::ALL.iter().map(|verdict| verdict.name()))
            .try_map(|name| name.parse::<Verdict>())
    )]
    verdicts: Vec<Verdict>,
    /// Only writes that were admitted because their rule's mode is warn
    #[arg(long, env = "WEIR_WOULD_REFUSE", value_parser = BoolishValueParser::new())]
    would_refuse: bool,
    /// Only records since then: an age (90s, 1h, 7d), a date or a time (UTC unless it has an offset)
    #[arg(long, env = "WEIR_SINCE", value_name = "WHEN", value_parser = parse_since)]
    pub since: Option<Timestamp>,
}

impl Filter {
    pub fn for_object(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self {
            objects: vec![ObjectPattern {
                kind: Some(kind.name.to_lowercase()),
                group: Some(kind.group.into()),
                name: WildMatch::new(name),
            }],
            namespaces: vec![namespace.to_owned()],
            ..Self::default()
        }
    }

    pub fn is_recent(&self, entry: &Entry) -> bool {
        self.since.is_none_or(|since| entry.time >= since)
    }

    pub fn selects(&self, entry: &Entry) -> bool {
        any_or_all(&self.verdicts, |&verdict| verdict == entry.verdict)
            && any_or_all(&self.rules, |rule| rule.name() == entry.rule)
            && any_or_all(&self.namespaces, |name| *name == entry.namespace)
            && any_or_all(&self.objects, |object| object.matches(entry))
            && any_or_all(&self.users, |user| is_user(user, entry))
            && (!self.would_refuse || entry.would_be_refused())
            && self.is_recent(entry)
    }
}

fn any_or_all<T>(wanted: &[T], matches: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn is_user(wanted: &WildMatch, entry: &Entry) -> bool {
    let account = entry.short_user();
    let name = account.split_once(':').filter(|_| account != entry.user);
    wanted.matches(&entry.user)
        || wanted.matches(account)
        || name.is_some_and(|(_, name)| wanted.matches(name))
}

fn pattern(text: &str) -> Result<WildMatch, String> {
    match text.trim() {
        "" => Err("expected a name".into()),
        name => Ok(WildMatch::new(name)),
    }
}

fn parse_since(text: &str) -> Result<Timestamp, String> {
    let in_utc = || {
        TimeZone::UTC
            .to_timestamp(text.parse::<civil::DateTime>().ok()?)
            .ok()
    };
    let ago = || {
        let age = units::parse_age(text).ok()?;
        Some(Timestamp::now().checked_sub(age).unwrap_or(Timestamp::MIN))
    };
    text.parse()
        .ok()
        .or_else(in_utc)
        .or_else(ago)
        .ok_or_else(|| {
            "expected an age such as 1h or 7d, or a time such as 2026-03-01 or 2026-03-01T09:30:00Z"
                .into()
        })
}

/// An object as kubectl names it: `flinkdeployment/a`, `flinkdeployments.flink.apache.org/a`, `flinkdep/a`, or just `a`.
#[derive(Clone, Debug)]
pub struct ObjectPattern {
    /// In lower case, singular or plural.
    kind: Option<String>,
    /// It may start with a version.
    group: Option<String>,
    name: WildMatch,
}

impl ObjectPattern {
    /// Whether this names one of the operators' kinds, and so is no mistyped path.
    pub fn has_known_kind(&self) -> bool {
        let mut kinds = KINDS.iter();
        kinds.any(|known| self.kind.as_ref().is_some_and(|kind| known.is_called(kind)))
    }

    fn matches(&self, entry: &Entry) -> bool {
        // weir can be told to guard kinds that it does not know.
        let is_kind = |kind: &str| {
            matches!(
                kind.strip_prefix(&entry.kind.to_lowercase()),
                Some("" | "s" | "es")
            )
        };
        let is_group = |group: &str| {
            group == entry.group
                || group
                    .split_once('.')
                    .is_some_and(|(_, group)| group == entry.group)
        };
        self.name.matches(&entry.name)
            && self.kind.as_deref().is_none_or(is_kind)
            && self.group.as_deref().is_none_or(is_group)
    }
}

impl FromStr for ObjectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let (resource, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [name] => (None, name),
            [resource, name] if !resource.is_empty() => (Some(resource), name),
            _ => return Err("expected KIND/NAME or NAME; give the namespace with -n".into()),
        };
        let (kind, group) = match resource.and_then(|resource| resource.split_once('.')) {
            Some((kind, group)) => (Some(kind), Some(group)),
            None => (resource, None),
        };
        let in_full = |kind: &str| {
            let known = KINDS.iter().find(|known| known.is_called(kind));
            known.map_or(kind, |known| known.name).to_lowercase()
        };
        Ok(Self {
            kind: kind.map(in_full),
            group: group.map(str::to_owned),
            name: pattern(name)?,
        })
    }
}
