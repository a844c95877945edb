//! The stored history as one function of bytes, for the fuzzer and the property tests.

use jiff::Timestamp;

use super::{
    format::{Data, HEADER, RECORDS, Stored},
    records::MAX_BYTES,
};

/// For a header and then records: whatever can be read is written back within the limit, and then reads the same.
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
    let (runs, was_full) = (
        stored.header.runs.clone(),
        !stored.records.losses.is_empty(),
    );
    stored.encode(&mut data);
    assert!(data[RECORDS].len() <= MAX_BYTES);

    let again = Stored::decode(&data, now, now).expect("weir reads what it wrote");
    assert_eq!(again.header.runs, runs);
    assert!(was_full || again.gaps(None, Timestamp::MIN, now) == gaps);
    let mut rewritten = Data::new();
    again.encode(&mut rewritten);
    assert_eq!(rewritten, data);
}
