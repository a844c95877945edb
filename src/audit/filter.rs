//! Which records `weir audit` shows.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jiff::{Timestamp, tz::TimeZone};
use wildmatch::WildMatch;

use super::{Entry, parse_age};
use crate::policy::core::{Kind, Verdict};
use crate::policy::engine::catalog;

/// A record must pass every flag, and any one of a flag's values.
#[derive(Default, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Only this object: KIND/NAME or NAME, where * in a name matches anything
    #[arg(long, value_name = "KIND/NAME", value_delimiter = ',', value_parser = object)]
    object: Vec<Object>,
    /// Only objects in this namespace [default: all]
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    pub namespace: Vec<String>,
    /// Only this writer: a whole name, a service account's NAME or NAMESPACE:NAME, or a pattern with *
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = pattern)]
    user: Vec<WildMatch>,
    /// Only this rule or finding
    #[arg(long, value_name = "ID", value_delimiter = ',', value_parser = catalog::id)]
    rule: Vec<&'static str>,
    /// Only this verdict
    #[arg(long, value_delimiter = ',', ignore_case = true,
        value_parser = PossibleValuesParser::new(<Verdict as strum::VariantArray>::VARIANTS.iter().map(|it| it.name())).try_map(|it| it.parse::<Verdict>()))]
    verdict: Vec<Verdict>,
    /// Only writes that were admitted because their rule's mode is warn
    #[arg(long)]
    would_refuse: bool,
    /// Only records since then: an age (90s, 1h, 7d), a date or a time (UTC unless it has an offset)
    #[arg(long, value_name = "WHEN", value_parser = since)]
    pub since: Option<Timestamp>,
}

/// In lower case. An empty kind or group stands for any, and a group may start with a version.
#[derive(Clone)]
struct Object {
    kind: String,
    group: String,
    name: WildMatch,
}

impl Filter {
    pub fn for_object(kind: &Kind, namespace: &str, name: &str) -> Self {
        let mut filter = Self {
            namespace: vec![namespace.into()],
            ..Self::default()
        };
        filter.object.push(Object {
            kind: kind.name.to_lowercase(),
            group: kind.group.into(),
            name: WildMatch::new(name),
        });
        filter
    }

    /// Only if it has one of the operators' kinds, and so is no mistyped path.
    pub fn add_object(&mut self, text: &str) -> bool {
        let known = object(text)
            .ok()
            .filter(|it| catalog::kinds().any(|kind| kind.is_called(&it.kind)));
        known.map(|it| self.object.push(it)).is_some()
    }

    pub fn selects(&self, entry: &Entry) -> bool {
        let is_object = |Object { kind, group, name }: &Object| {
            // weir can be told to guard kinds that it does not know.
            name.matches(&entry.name)
                && (kind.is_empty()
                    || matches!(
                        kind.strip_prefix(&entry.kind.to_lowercase()),
                        Some("" | "s" | "es")
                    ))
                && (group.is_empty() || group.ends_with(&entry.group))
        };
        let is_user = |wanted: &WildMatch| {
            let account = entry.short_user();
            let (_, name) = account
                .split_once(':')
                .filter(|_| account != entry.user)
                .unwrap_or(("", account));
            [&entry.user, account, name]
                .iter()
                .any(|it| wanted.matches(it))
        };
        any_or_all(&self.verdict, |&verdict| verdict == entry.verdict)
            && any_or_all(&self.rule, |rule| *rule == entry.rule)
            && any_or_all(&self.namespace, |name| *name == entry.namespace)
            && any_or_all(&self.object, is_object)
            && any_or_all(&self.user, is_user)
            && (!self.would_refuse || entry.is_spared_by("mode"))
            && Some(entry.time) >= self.since
    }
}

fn any_or_all<T>(wanted: &[T], matches: impl Fn(&T) -> bool) -> bool {
    wanted.is_empty() || wanted.iter().any(matches)
}

fn pattern(text: &str) -> Result<WildMatch, &'static str> {
    match text.trim() {
        "" => Err("expected a name"),
        name => Ok(WildMatch::new(name)),
    }
}

fn since(text: &str) -> Result<Timestamp, &'static str> {
    let in_utc = || TimeZone::UTC.to_timestamp(text.parse().ok()?).ok();
    let ago = || {
        Some(
            Timestamp::now()
                .checked_sub(parse_age(text).ok()?)
                .unwrap_or(Timestamp::MIN),
        )
    };
    let time = text.parse().ok().or_else(in_utc).or_else(ago);
    time.ok_or(
        "expected an age such as 1h or 7d, or a time such as 2026-03-01 or 2026-03-01T09:30:00Z",
    )
}

/// As kubectl takes it, or just a name.
fn object(text: &str) -> Result<Object, &'static str> {
    let text = text.trim().to_lowercase();
    let (resource, name) = text.split_once('/').unwrap_or(("", &text));
    if name.contains('/') {
        return Err("expected KIND/NAME or NAME; give the namespace with -n");
    }
    let (kind, group) = resource.split_once('.').unwrap_or((resource, ""));
    let known = catalog::kinds().find(|known| known.is_called(kind));
    Ok(Object {
        kind: known.map_or(kind, |known| known.name).to_lowercase(),
        group: group.into(),
        name: pattern(name)?,
    })
}
