//! The history as a ConfigMap's data. Every later release must read what this writes: see `docs/formats.md`.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::coverage::{Coverage, Run};
use super::records::{DAY, Loss, Records};
use crate::audit::read::Entry;
use crate::policy::core::text::counted;

const VERSION: u64 = 1;
const HEADER: &str = "history.json";
const RECORDS: &str = "records.jsonl";
const MAX_AGE: SignedDuration = SignedDuration::from_secs(30 * DAY);

pub type Data = BTreeMap<String, String>;

pub struct Stored {
    pub coverage: Coverage,
    pub records: Records,
}

#[derive(Serialize, Deserialize)]
struct Header {
    v: u64,
    #[serde(flatten)]
    coverage: Coverage,
    losses: Vec<Loss>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("a later release of weir wrote it; upgrade weir, or delete the ConfigMap")]
    Newer,
    #[error("it holds data that weir did not write")]
    Foreign,
}

impl Stored {
    /// Data that is empty, or whose header is damaged, vouches only for the time after `fresh_since`.
    pub fn decode(data: &Data, fresh_since: Timestamp, now: Timestamp) -> Result<Self, Unusable> {
        #[derive(Deserialize)]
        struct Versioned {
            v: u64,
        }
        if !data.is_empty() && !data.contains_key(HEADER) && !data.contains_key(RECORDS) {
            return Err(Unusable::Foreign);
        }
        let text = |key: &str| data.get(key).map_or("", String::as_str);
        if serde_json::from_str(text(HEADER)).is_ok_and(|Versioned { v }| v > VERSION) {
            return Err(Unusable::Newer);
        }
        let (coverage, losses) = match serde_json::from_str::<Header>(text(HEADER)) {
            Ok(header) => (header.coverage, header.losses),
            Err(_) => (Coverage::starting(fresh_since), Vec::new()),
        };
        let mut records = Records::default();
        for loss in losses {
            records.lose(&loss.user, loss.records, loss.until);
        }
        for line in text(RECORDS).lines().filter(|line| !line.trim().is_empty()) {
            match Entry::parse(line.trim().as_bytes()) {
                Ok(entry) => records.add(entry, now),
                Err(_) => records.lose("", 1, now),
            }
        }
        Ok(Self { coverage, records })
    }

    /// Adds what `run` has recorded since it last saved, unless that is here already.
    pub fn add(&mut self, run: &Run, records: &Records) {
        if self.coverage.includes(run) {
            return;
        }
        let oldest = run.until.checked_sub(MAX_AGE).unwrap_or(Timestamp::MIN);
        self.coverage.note(run, oldest);
        self.records.extend(records, run.until);
        self.records.forget_before(oldest);
        self.records.trim();
    }

    /// Keeps the keys that it does not know.
    pub fn encode(self, data: &mut Data) {
        let header = Header {
            v: VERSION,
            coverage: self.coverage,
            losses: self.records.losses.clone(),
        };
        let header = serde_json::to_string(&header).expect("times and strings always serialize");
        data.insert(HEADER.into(), header);
        let entries = self.records.into_entries().into_iter();
        let lines = entries.map(|entry| entry.json + "\n");
        data.insert(RECORDS.into(), lines.collect());
    }

    /// What the history lacks of the time after `from`. `running` names weir's running pods, if they could be listed.
    pub fn gaps(&self, running: Option<&[String]>, from: Timestamp, now: Timestamp) -> Vec<String> {
        let losses = self.records.losses.iter().filter(|loss| loss.until >= from);
        let losses = losses.map(|loss| {
            let records = counted(loss.records as usize, "record");
            let user = match &*loss.user {
                "" => "unnamed writers",
                user => user,
            };
            format!("it dropped {records} of {user}, up to {:.0}", loss.until)
        });
        losses
            .chain(self.coverage.gaps(running, from, now))
            .collect()
    }
}

/// For a header and then records: whatever can be read is written back within the limit, and then reads the same.
#[cfg(any(test, fuzzing))]
pub fn check_any_bytes(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let (header, records) = text.split_once('\n').unwrap_or((&text, ""));
    let mut data = Data::from([
        (HEADER.into(), header.into()),
        (RECORDS.into(), records.into()),
    ]);
    let now = Timestamp::constant(1_772_409_600, 0);
    let Ok(mut stored) = Stored::decode(&data, now, now) else {
        return;
    };
    let gaps = stored.gaps(None, Timestamp::MIN, now);
    stored.records.trim();
    let (coverage, was_full) = (stored.coverage.clone(), !stored.records.losses.is_empty());
    stored.encode(&mut data);
    assert!(data[RECORDS].len() <= super::records::MAX_BYTES);

    let again = Stored::decode(&data, now, now).expect("weir reads what it wrote");
    assert_eq!(again.coverage, coverage);
    assert!(was_full || again.gaps(None, Timestamp::MIN, now) == gaps);
    let mut rewritten = Data::new();
    again.encode(&mut rewritten);
    assert_eq!(rewritten, data);
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::audit::read::sample::{at, refusal};

    /// Every later weir must read this file as it stands.
    fn sample() -> Data {
        let config_map: k8s_openapi::api::core::v1::ConfigMap =
            serde_saphyr::from_str(include_str!("version-1.yaml")).unwrap();
        config_map.data.unwrap()
    }

    fn decode(data: &Data) -> Result<Stored, Unusable> {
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
        assert_eq!(stored.coverage.since, at(8 * 3600));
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
            (HEADER, r#"{"v":2}"#, Unusable::Newer),
            ("config.yaml", "modes: {}", Unusable::Foreign),
        ] {
            let data = Data::from([(key.into(), text.into())]);
            assert_eq!(decode(&data).err(), Some(why));
        }
    }

    #[test]
    fn damage_costs_only_what_is_damaged_and_shows_as_a_gap() {
        let mut data = sample();
        data.insert(HEADER.into(), "{".into());
        data.get_mut(RECORDS).unwrap().push_str("{\"v\":1,\"ti\n");
        let stored = decode(&data).unwrap();

        assert_eq!(stored.coverage, Coverage::starting(at(DAY)));
        assert_eq!(stored.records.losses[0].records, 1);
        assert_eq!(stored.records.into_entries().len(), 2);
    }

    #[test]
    fn a_save_that_is_sent_twice_counts_once_and_is_forgotten_after_30_days() {
        let mut batch = Records::default();
        batch.add(refusal("ci", "a/x", 1), at(1));
        let mut stored = Stored::decode(&Data::new(), at(0), at(0)).unwrap();
        for saves in [1, 1, 2] {
            stored.add(&run(saves, 5), &batch);
        }
        assert_eq!(stored.records.clone().into_entries()[0].times(), 2);

        stored.add(&run(3, 31 * DAY), &Records::default());
        assert_eq!(stored.coverage.since, at(DAY));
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
