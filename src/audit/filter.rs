//! Which records `weir audit` shows.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::Timestamp;
use jiff::tz::TimeZone;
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
    #[arg(long = "object", value_name = "KIND/NAME", value_delimiter = ',')]
    pub objects: Vec<ObjectPattern>,
    /// Only objects in this namespace [default: all]
    #[arg(
        short = 'n',
        long = "namespace",
        value_name = "NAME",
        value_delimiter = ','
    )]
    pub namespaces: Vec<String>,
    /// Only this writer: a whole name, a service account's NAME or NAMESPACE:NAME, or a pattern with *
    #[arg(long = "user", value_name = "NAME", value_delimiter = ',', value_parser = pattern)]
    users: Vec<WildMatch>,
    /// Only this rule or finding
    #[arg(long = "rule", value_name = "ID", value_delimiter = ',')]
    rules: Vec<RuleId>,
    /// Only this verdict
    #[arg(long = "verdict", value_name = "VERDICT", value_delimiter = ',', ignore_case = true, value_parser = PossibleValuesParser::new(Verdict::ALL.iter().map(|verdict| verdict.name())) .try_map(|name| name.parse::<Verdict>()))]
    verdicts: Vec<Verdict>,
    /// Only writes that were admitted because their rule's mode is warn
    #[arg(long)]
    would_refuse: bool,
    /// Only records since then: an age (90s, 1h, 7d), a date or a time (UTC unless it has an offset)
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    pub since: Option<Timestamp>,
}

impl Filter {
    pub fn for_object(kind: &Kind, namespace: &str, name: &str) -> Self {
        Self {
            objects: vec![ObjectPattern {
                kind: kind.name.to_lowercase(),
                group: kind.group.into(),
                name: WildMatch::new(name),
            }],
            namespaces: vec![namespace.to_owned()],
            ..Self::default()
        }
    }

    pub fn selects(&self, entry: &Entry) -> bool {
        any_or_all(&self.verdicts, |&verdict| verdict == entry.verdict)
            && any_or_all(&self.rules, |rule| rule.name() == entry.rule)
            && any_or_all(&self.namespaces, |name| *name == entry.namespace)
            && any_or_all(&self.objects, |object| object.matches(entry))
            && any_or_all(&self.users, |user| is_user(user, entry))
            && (!self.would_refuse || entry.would_be_refused())
            && Some(entry.time) >= self.since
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
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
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
    /// In lower case, singular or plural. Empty for any.
    kind: String,
    /// It may start with a version. Empty for any.
    group: String,
    name: WildMatch,
}

impl ObjectPattern {
    /// Whether this names one of the operators' kinds, and so is no mistyped path.
    pub fn has_known_kind(&self) -> bool {
        KINDS.iter().any(|known| known.is_called(&self.kind))
    }

    fn matches(&self, entry: &Entry) -> bool {
        // weir can be told to guard kinds that it does not know.
        let ending = || self.kind.strip_prefix(&entry.kind.to_lowercase());
        self.name.matches(&entry.name)
            && (self.kind.is_empty() || matches!(ending(), Some("" | "s" | "es")))
            && (self.group.is_empty() || self.group.ends_with(&entry.group))
    }
}

impl FromStr for ObjectPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let (resource, name) = text.split_once('/').unwrap_or(("", &text));
        if name.contains('/') {
            return Err("expected KIND/NAME or NAME; give the namespace with -n".into());
        }
        let (kind, group) = resource.split_once('.').unwrap_or((resource, ""));
        let known = KINDS.iter().find(|known| known.is_called(kind));
        Ok(Self {
            kind: known.map_or(kind, |known| known.name).to_lowercase(),
            group: group.into(),
            name: pattern(name)?,
        })
    }
}
