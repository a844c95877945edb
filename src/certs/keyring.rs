//! What weir keeps in its Secret, and when each certificate is replaced. The caller supplies the time.

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use super::{
    Certificate,
    issue::{BACKDATE, Credential, days, issue},
};

const CA_LIFETIME: SignedDuration = days(5 * 365);
const CA_RENEW_BEFORE: SignedDuration = days(365);
const SERVING_LIFETIME: SignedDuration = days(90);
const SERVING_RENEW_BEFORE: SignedDuration = days(30);
/// How long an old CA stays trusted after the switch, for a replica that cannot read the Secret.
const OVERLAP: SignedDuration = days(1);

#[derive(Clone, Default, PartialEq)]
pub struct Keyring {
    /// What the API server is to trust: the signing CA, and older ones during a rotation.
    pub trusted: Vec<Certificate>,
    /// The CA that signs. Its certificate is among `trusted`.
    pub authority: Option<Credential>,
    pub serving: Option<Credential>,
    pub path_secret: Option<String>,
}

impl Keyring {
    pub fn bundle(&self) -> String {
        self.trusted.iter().map(Certificate::to_pem).collect()
    }

    /// Whether a new CA is waiting to sign its first serving certificate.
    pub fn is_rotating(&self) -> bool {
        let both = self.serving.as_ref().zip(self.authority.as_ref());
        both.is_some_and(|(serving, ca)| !serving.certificate.is_signed_by(&ca.certificate))
    }

    /// The keyring after whatever is due. `has_propagated`: the API servers have had time to load this one's bundle.
    pub fn renewed(
        &self,
        hosts: &[String],
        now: Timestamp,
        has_propagated: bool,
    ) -> anyhow::Result<Self> {
        let lasts = |it: &Credential, margin| {
            it.certificate.is_valid_at(now) && it.certificate.is_valid_at(now + margin)
        };
        let mut next = self.clone();
        next.trusted.retain(|ca| ca.is_valid_at(now));
        let kept = next
            .authority
            .take()
            .filter(|ca| lasts(ca, CA_RENEW_BEFORE));
        let is_new = kept.is_none();
        let authority = next
            .authority
            .insert(kept.map_or_else(|| issue(None, &[], now, CA_LIFETIME), Ok)?);
        let ca = &authority.certificate;
        if is_new {
            next.trusted.insert(0, ca.clone());
        }

        let serving = next.serving.take().filter(|serving| {
            let signed_by = |ca| serving.certificate.is_signed_by(ca);
            match signed_by(ca) {
                true => lasts(serving, SERVING_RENEW_BEFORE),
                // It waits for the new CA to be trusted.
                false => {
                    (is_new || !has_propagated)
                        && lasts(serving, days(0))
                        && next.trusted.iter().any(signed_by)
                }
            }
        });
        // In an upgrade, replicas may want different hosts. Keeping all stops them replacing each other's work.
        let known = serving
            .iter()
            .flat_map(|it| it.certificate.hosts())
            .unique()
            .collect_vec();
        let all = known.iter().chain(hosts).unique().cloned().collect_vec();
        let Credential { certificate, .. } = next.serving.insert(match serving {
            Some(serving) if all == known => serving,
            _ => issue(Some(authority), &all, now, SERVING_LIFETIME)?,
        });
        if certificate.is_signed_by(ca) && certificate.not_before + BACKDATE + OVERLAP < now {
            next.trusted = vec![ca.clone()];
        }
        Ok(next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(number: i64) -> Timestamp {
        Timestamp::constant(1_800_000_000, 0) + days(number)
    }

    fn hosts() -> Vec<String> {
        ["weir.weir-system.svc", "10.0.0.1", "::1"]
            .map(String::from)
            .into()
    }

    fn on(number: i64, keyring: &Keyring, propagated: bool) -> Keyring {
        keyring.renewed(&hosts(), day(number), propagated).unwrap()
    }

    fn first() -> Keyring {
        on(0, &Keyring::default(), false)
    }

    fn serving(keyring: &Keyring) -> &Certificate {
        &keyring.serving.as_ref().unwrap().certificate
    }

    fn trusts(bundle: &Keyring, server: &Keyring) -> bool {
        bundle
            .trusted
            .iter()
            .any(|ca| serving(server).is_signed_by(ca))
    }

    #[test]
    fn the_serving_certificate_is_renewed_with_a_month_left_and_no_sooner() {
        let keyring = first();
        assert_eq!(serving(&keyring).hosts(), hosts());
        assert!(on(59, &keyring, true) == keyring);
        let renewed = on(61, &keyring, true);
        assert_eq!(serving(&renewed).not_after, day(151));
        assert_eq!(renewed.trusted, keyring.trusted);
    }

    #[test]
    fn a_new_ca_signs_only_once_its_bundle_has_propagated() {
        let before = on(1450, &first(), true);
        let announced = on(1461, &before, true);
        assert_eq!(announced.trusted.len(), 2);
        assert!(announced.is_rotating() && announced.serving == before.serving);
        assert!(on(1462, &announced, false) == announced);

        let switched = on(1462, &announced, true);
        assert!(!switched.is_rotating() && trusts(&switched, &before));
        assert!(on(1463, &switched, true) == switched);
        let retired = on(1464, &switched, true);
        assert!(trusts(&retired, &switched) && !trusts(&retired, &before));
    }

    #[test]
    fn over_twelve_years_neighbouring_weeks_trust_each_other() {
        let mut keyring = first();
        let mut authorities = 1;
        for number in (1..12 * 365).step_by(7) {
            let next = on(number, &keyring, true);
            if next != keyring {
                assert!(
                    trusts(&keyring, &next) && trusts(&next, &keyring),
                    "day {number}"
                );
            }
            assert!(serving(&next).is_valid_at(day(number + 29)), "day {number}");
            authorities += usize::from(next.authority != keyring.authority);
            keyring = next;
        }
        assert_eq!(authorities, 3);
    }

    #[test]
    fn what_has_expired_or_is_not_yet_valid_is_replaced_at_once() {
        for number in [4000, -10] {
            let next = on(number, &first(), false);
            assert_eq!(next.trusted.len(), 1);
            assert!(serving(&next).is_valid_at(day(number)) && trusts(&next, &next));
        }
    }

    #[test]
    fn a_certificate_that_no_trusted_ca_signed_is_replaced_at_once() {
        let mixed = Keyring {
            serving: first().serving,
            ..first()
        };
        let next = on(0, &mixed, false);
        assert!(trusts(&mixed, &next));
    }

    #[test]
    fn replicas_with_different_hosts_settle_on_one_certificate() {
        let other = ["weir.other.svc".to_owned()];
        let both = first().renewed(&other, day(0), true).unwrap();
        assert!(serving(&both).hosts().contains(&other[0]));
        assert!(on(0, &both, true) == both);
    }
}
