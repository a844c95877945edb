//! Reads the values of Flink's options as Flink does. `None` means that Flink would throw.

use std::time::Duration;

/// These two words in any letter case, and nothing else.
pub fn boolean(text: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|value| text.eq_ignore_ascii_case(if *value { "true" } else { "false" }))
}

/// `30 s`, `5min`, `PT1H`, or a bare number of milliseconds.
pub fn duration(text: &str) -> Option<Duration> {
    let (digits, unit) = number_and_unit(text);
    if digits.is_empty() {
        let span: jiff::Span = Some(&unit)
            .filter(|iso| iso.starts_with('p'))?
            .parse()
            .ok()?;
        let days_are_fixed = jiff::SpanRelativeTo::days_are_24_hours();
        return span.to_duration(days_are_fixed).ok()?.try_into().ok();
    }
    let nanoseconds: u128 = match unit.as_str() {
        "ns" | "nano" | "nanos" | "nanosecond" | "nanoseconds" => 1,
        "µs" | "micro" | "micros" | "microsecond" | "microseconds" => 1_000,
        "" | "ms" | "milli" | "millis" | "millisecond" | "milliseconds" => 1_000_000,
        "s" | "sec" | "secs" | "second" | "seconds" => 1_000_000_000,
        "m" | "min" | "minute" | "minutes" => 60_000_000_000,
        "h" | "hour" | "hours" => 3_600_000_000_000,
        "d" | "day" | "days" => 86_400_000_000_000,
        _ => return None,
    };
    let total = digits.parse::<u128>().ok()?.checked_mul(nanoseconds)?;
    let seconds = i64::try_from(total / 1_000_000_000).ok()?;
    Some(Duration::new(
        seconds.unsigned_abs(),
        (total % 1_000_000_000) as u32,
    ))
}

fn number_and_unit(text: &str) -> (&str, String) {
    let text = java_trim(text);
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (digits, java_trim(unit).to_lowercase())
}

fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}
