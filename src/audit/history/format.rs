//! The history as a ConfigMap's data. Every later release must read what this writes: see `docs/formats.md`.

use std::collections::BTreeMap;

use anyhow::ensure;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{
    header::{Header, Run},
    records::{DAY, Records},
};
use crate::audit::entry::{Entry, is_newer_format};
use crate::policy::core::text::counted;

pub const HEADER: &str = "history.json";
pub const RECORDS: &str = "records.jsonl";

pub type Data = BTreeMap<String, String>;

pub struct Stored {
    pub header: Header,
    pub records: Records,
}

impl Stored {
    /// Data that is empty, or whose header is damaged, vouches only for the time after `fresh_since`.
    pub fn decode(data: &Data, fresh_since: Timestamp, now: Timestamp) -> anyhow::Result<Self> {
        ensure!(
            data.is_empty() || data.contains_key(HEADER) || data.contains_key(RECORDS),
            "it holds data that weir did not write"
        );
        let text = |key| data.get(key).map_or("", String::as_str);
        ensure!(
            !is_newer_format(text(HEADER).as_bytes()),
            "a later release of weir wrote it; upgrade weir, or delete the ConfigMap"
        );
        let mut header =
            serde_json::from_str(text(HEADER)).unwrap_or(Header::starting(fresh_since));
        let mut records = Records::default();
        records.losses = std::mem::take(&mut header.losses);
        for line in text(RECORDS)
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
        {
            match Entry::parse(line.as_bytes()) {
                Some(entry) => records.add(entry, now),
                None => records.lose("", 1, now),
            }
        }
        Ok(Self { header, records })
    }

    /// Adds what `run` has recorded since it last saved, unless that is here already, and forgets what is old by `now`.
    /// The records' times move by `skew`.
    pub fn add(&mut self, run: &Run, records: Records, now: Timestamp, skew: SignedDuration) {
        let is_known = |it: &Run| it.id == run.id && it.saves >= run.saves;
        if self.header.runs.iter().any(is_known) {
            return;
        }
        let oldest = now - SignedDuration::from_secs(30 * DAY);
        self.header.note(run, oldest);
        for loss in &records.losses {
            self.records.lose(&loss.of, loss.records, loss.until + skew);
        }
        for entry in records.into_entries() {
            self.records.add(entry.shifted(skew), now);
        }
        self.records.forget_before(oldest);
        self.records.trim();
    }

    /// Keeps the keys that it does not know. Returns the records' size.
    pub fn encode(mut self, data: &mut Data) -> usize {
        self.header.losses = self.records.losses.clone();
        data.insert(HEADER.into(), json!(self.header).to_string());
        let (bytes, entries) = (self.records.bytes, self.records.into_entries());
        data.insert(
            RECORDS.into(),
            entries.into_iter().map(|it| it.json + "\n").collect(),
        );
        bytes
    }

    /// What the history lacks of the time after `from`. `pods` names weir's pods, if they could be listed.
    pub fn gaps(&self, pods: Option<&[String]>, from: Timestamp, now: Timestamp) -> Vec<String> {
        let losses = self.records.losses.iter().filter(|loss| loss.until >= from);
        let losses = losses.map(|loss| {
            let records = counted(loss.records as usize, "record");
            let of = if loss.of.is_empty() {
                "others"
            } else {
                &loss.of
            };
            format!("it dropped {records} of {of}, up to {:.0}", loss.until)
        });
        losses.chain(self.header.gaps(pods, from, now)).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::audit::history::fuzz::check_any_bytes;
    use crate::audit::tests::{at, refusal};

    /// Every later weir must read this file as it stands.
    fn sample() -> Data {
        let config_map: k8s_openapi::api::core::v1::ConfigMap =
            serde_saphyr::from_str(include_str!("version-1.yaml")).unwrap();
        config_map.data.unwrap()
    }

    fn decode(data: &Data) -> anyhow::Result<Stored> {
        Stored::decode(data, at(DAY), at(DAY))
    }

    fn run(saves: u64, until: i64) -> Run {
        Run {
            id: "a".into(),
            pod: None,
            started: at(0),
            until: at(until),
            saves,
            stopped: false,
        }
    }

    #[test]
    fn version_1_opens_whole_and_is_written_back_as_it_was() {
        let stored = decode(&sample()).unwrap();
        assert_eq!(stored.header.since, at(8 * 3600));
        assert_eq!(stored.gaps(Some(&[]), Timestamp::MIN, at(DAY)).len(), 3);
        let entries = stored.records.clone().into_entries();
        assert_eq!(Vec::from_iter(entries.iter().map(Entry::times)), [1, 40]);

        let mut written = Data::new();
        stored.encode(&mut written);
        assert_eq!(written, sample());
    }

    #[test]
    fn a_later_version_and_other_peoples_data_are_left_alone() {
        for (key, text, why) in [
            (HEADER, r#"{"v":2}"#, "a later release"),
            ("config.yaml", "modes: {}", "did not write"),
        ] {
            let data = Data::from([(key.into(), text.into())]);
            assert!(decode(&data).is_err_and(|error| error.to_string().contains(why)));
        }
    }

    #[test]
    fn damage_costs_only_what_is_damaged_and_shows_as_a_gap() {
        let mut data = sample();
        data.insert(HEADER.into(), "{".into());
        data.get_mut(RECORDS).unwrap().push_str("{\"v\":1,\"ti\n");
        let stored = decode(&data).unwrap();

        assert_eq!(stored.header, Header::starting(at(DAY)));
        assert_eq!(stored.records.losses[0].records, 1);
        assert_eq!(stored.records.into_entries().len(), 2);
    }

    #[test]
    fn a_save_that_is_sent_twice_counts_once_and_is_forgotten_after_30_days() {
        let mut batch = Records::default();
        batch.add(refusal("ci", "a/x", 1), at(1));
        let mut stored = Stored::decode(&Data::new(), at(0), at(0)).unwrap();
        for saves in [1, 1, 2] {
            stored.add(&run(saves, 5), batch.clone(), at(5), SignedDuration::ZERO);
        }
        assert_eq!(stored.records.clone().into_entries()[0].times(), 2);

        stored.add(
            &run(3, 31 * DAY),
            Records::default(),
            at(31 * DAY),
            SignedDuration::ZERO,
        );
        assert_eq!(stored.header.since, at(DAY));
        assert!(stored.records.into_entries().is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn what_is_left_of_a_damaged_history_is_stable(
            edits in vec((any::<prop::sample::Index>(), prop_oneof![b'0'..=b'9', any::<u8>()]), 0..4),
        ) {
            let data = sample();
            let mut bytes = format!("{}\n{1}{1}", data[HEADER], data[RECORDS]).into_bytes();
            for (place, byte) in edits {
                *place.get_mut(&mut bytes) = byte;
            }
            check_any_bytes(&bytes);
        }
    }
}
