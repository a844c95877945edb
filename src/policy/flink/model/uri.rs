//! What Java's `URI` and `URL` accept, since the operator reads `jarURI` and an ingress's template with them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Uri<'a> {
    pub scheme: Option<&'a str>,
    /// `None` also for an authority that is no host name, such as one with an underscore.
    pub host: Option<&'a str>,
}

impl<'a> Uri<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let is_illegal = |c: char| c.is_control() || c.is_whitespace() || "\"<>\\^`{|}".contains(c);
        let starts_in_hex =
            |rest: &str| rest.bytes().take_while(u8::is_ascii_hexdigit).count() >= 2;
        if text.contains(is_illegal)
            || text.matches('#').count() > 1
            || !text.split('%').skip(1).all(starts_in_hex)
        {
            return None;
        }
        let (scheme, rest) = match text.split_once(':') {
            Some((scheme, rest)) if !scheme.contains(['/', '?', '#']) => (Some(scheme), rest),
            _ => (None, text),
        };
        if let Some(name) = scheme {
            let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-.".contains(c);
            let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(is_in_scheme);
            if !is_name || rest.is_empty() || rest.starts_with('#') {
                return None;
            }
            if !rest.starts_with('/') {
                return Some(Self { scheme, host: None });
            }
        }
        let before_query = rest.split(['?', '#']).next().unwrap_or_default();
        let (authority, path) = match before_query.strip_prefix("//") {
            Some(below) => below.split_once('/').unwrap_or((below, "")),
            None => ("", before_query),
        };
        let host = host(authority);
        let has_stray_bracket =
            path.contains(['[', ']']) || (host.is_none() && authority.contains(['[', ']']));
        (rest != "//" && !has_stray_bracket).then_some(Self { scheme, host })
    }

    pub fn has_scheme(&self, schemes: &[&str]) -> bool {
        let is_own = |known: &&str| {
            self.scheme
                .is_some_and(|own| own.eq_ignore_ascii_case(known))
        };
        schemes.iter().any(is_own)
    }
}

fn host(authority: &str) -> Option<&str> {
    let address = authority
        .split_once('@')
        .map_or(authority, |(_, address)| address);
    let (host, port) = split_port(address)?;
    let is_label = |label: &str| {
        let is_plain = label
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        is_plain && !label.is_empty() && !label.starts_with('-') && !label.ends_with('-')
    };
    let name = host.strip_suffix('.').unwrap_or(host);
    let ends_in_a_word = name
        .rsplit_once('.')
        .is_none_or(|(_, last)| last.starts_with(char::is_alphabetic));
    let is_host = address.starts_with('[')
        || host.parse::<Ipv4Addr>().is_ok()
        || (name.split('.').all(is_label) && ends_in_a_word);
    (is_host && port.bytes().all(|byte| byte.is_ascii_digit())).then_some(host)
}

/// `None` if the brackets do not hold an IPv6 address.
fn split_port(address: &str) -> Option<(&str, &str)> {
    let Some(bracketed) = address.strip_prefix('[') else {
        return Some(address.split_once(':').unwrap_or((address, "")));
    };
    let (host, rest) = bracketed.split_once(']')?;
    host.split('%').next()?.parse::<Ipv6Addr>().ok()?;
    Some((
        host,
        if rest.is_empty() {
            rest
        } else {
            rest.strip_prefix(':')?
        },
    ))
}

/// Whether a host is, with no need of DNS, one that the operator will not fetch from.
pub fn is_restricted(host: &str) -> bool {
    match host.parse().map(|address: IpAddr| address.to_canonical()) {
        Ok(address)
            if address.is_loopback() || address.is_unspecified() || address.is_multicast() =>
        {
            true
        }
        Ok(IpAddr::V4(address)) => address.is_private() || address.is_link_local(),
        // Link-local and site-local.
        Ok(IpAddr::V6(address)) => (0xfe80..=0xfeff).contains(&address.segments()[0]),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

/// Whether an ingress's template gives a URL. Java objects only to the port and to brackets.
pub fn is_ingress_url(template: &str, name: &str, namespace: &str) -> bool {
    let url = template
        .to_ascii_lowercase()
        .replace("{{name}}", name)
        .replace("{{namespace}}", namespace);
    let mut schemes = ["http://", "https://"].into_iter();
    let rest = schemes
        .find_map(|scheme| url.strip_prefix(scheme))
        .unwrap_or(&url);
    let authority = rest
        .trim_end()
        .split(['/', '?', '#'])
        .next()
        .unwrap_or_default();
    let address = authority.rsplit('@').next().unwrap_or_default();
    let is_port = |port: &str| port.is_empty() || port.parse::<i32>().is_ok_and(|port| port >= -1);
    authority.matches('@').count() > 1 || split_port(address).is_some_and(|(_, port)| is_port(port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uri_is_read_as_java_reads_it() {
        for (text, expected) in [
            ("local:///opt/job.jar", Some((Some("local"), None))),
            (
                "https://u:p@repo.example.com:8443/j?a=[1]",
                Some((Some("https"), Some("repo.example.com"))),
            ),
            ("https://[::1]/j", Some((Some("https"), Some("::1")))),
            ("https://my_repo.example.com/j", Some((Some("https"), None))),
            ("/opt/a:b%20é.jar", Some((None, None))),
            ("s3:bucket", Some((Some("s3"), None))),
            ("local:///opt/a b.jar", None),
            ("local:///opt/${JAR}", None),
            ("local:///opt/100%.jar", None),
            ("local:///opt/[1].jar", None),
            ("://opt", None),
            ("https://", None),
        ] {
            assert_eq!(
                Uri::parse(text).map(|uri| (uri.scheme, uri.host)),
                expected,
                "{text}"
            );
        }
    }
}
