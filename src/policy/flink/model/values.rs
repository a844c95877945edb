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

/// A whole number of bytes, or of a binary unit: `2048m`, `2 GB`.
pub fn memory_size(text: &str) -> Option<u64> {
    let (digits, unit) = number_and_unit(text);
    let power = match unit.as_str() {
        "" | "b" | "bytes" => 0,
        "k" | "kb" | "kibibytes" => 1,
        "m" | "mb" | "mebibytes" => 2,
        "g" | "gb" | "gibibytes" => 3,
        "t" | "tb" | "tebibytes" => 4,
        _ => return None,
    };
    let bytes = digits.parse::<i64>().ok()?.checked_mul(1 << (10 * power))?;
    Some(bytes.unsigned_abs())
}

/// `resource.memory`: Flink's form, or else Kubernetes' in any letter case and with no fraction.
pub fn resource_memory(text: &str) -> Option<u64> {
    memory_size(text).or_else(|| {
        let upper: String = text
            .split_ascii_whitespace()
            .collect::<String>()
            .to_uppercase();
        let upper = upper.strip_suffix('B').unwrap_or(&upper);
        let quantity = match upper.strip_suffix('I') {
            Some(start) => format!("{start}i"),
            None => upper.to_owned(),
        };
        let (amount, multiple) = amount_and_multiple(&quantity)?;
        let amount: i64 = amount.strip_suffix('.').unwrap_or(amount).parse().ok()?;
        let multiple = Some(multiple).filter(|multiple| (1.0..1e16).contains(multiple))?;
        amount.checked_mul(multiple as i64)?.try_into().ok()
    })
}

/// Whether the operator's Kubernetes client reads this as a quantity.
pub fn is_quantity(text: &str) -> bool {
    amount_and_multiple(text).is_some()
}

pub fn quantity(text: &str) -> Option<f64> {
    let (amount, multiple) = amount_and_multiple(text)?;
    Some(amount.parse::<f64>().ok()? * multiple)
}

fn amount_and_multiple(quantity: &str) -> Option<(&str, f64)> {
    let is_in_amount = |byte: &u8| matches!(byte, b'0'..=b'9' | b'.' | b'+' | b'-');
    let (amount, unit) = quantity.split_at(quantity.bytes().take_while(is_in_amount).count());
    (amount == "." || amount.parse::<f64>().is_ok()).then_some(())?;
    let place = |units: &[&str]| Some(units.iter().position(|known| *known == unit)? as i32);
    let decimal = place(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]);
    let binary = place(&["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]);
    let multiple = match (decimal, binary) {
        (Some(place), _) => 1000_f64.powi(place - 3),
        (_, Some(place)) => 1024_f64.powi(place),
        // The client takes any unit's letter for the `e` of an exponent.
        _ => {
            let exponent = unit.strip_prefix(|c| "eEinumkKMGTP".contains(c))?;
            10_f64.powi(exponent.parse().ok()?)
        }
    };
    Some((amount, multiple))
}

/// Java's `Double.parseDouble`, less its hexadecimal form.
pub fn number(text: &str) -> Option<f64> {
    let text = java_trim(text);
    let unsigned = text.trim_start_matches(['+', '-']);
    if unsigned.starts_with(char::is_alphabetic) {
        return text
            .parse()
            .ok()
            .filter(|_| ["NaN", "Infinity"].contains(&unsigned));
    }
    text.strip_suffix(['f', 'F', 'd', 'D'])
        .unwrap_or(text)
        .parse()
        .ok()
}

/// Whether this may be a map, as in `a:1,b:2`. Quotes and YAML's own form get the benefit of the doubt.
pub fn may_be_map(text: &str) -> bool {
    let is_pair = |pair: &str| match pair.matches(':').count() {
        0 => java_trim(pair).is_empty(),
        1 => true,
        _ => pair.split(':').any(|part| java_trim(part).is_empty()),
    };
    let may_be_yaml = text.contains(['"', '\'', '{', '[', '\n', '#'])
        || text.contains(": ")
        || ["null", "~"].contains(&java_trim(text));
    may_be_yaml || text.split(',').all(is_pair)
}

fn number_and_unit(text: &str) -> (&str, String) {
    let text = java_trim(text);
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (digits, java_trim(unit).to_lowercase())
}

fn java_trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: u64 = 1 << 20;

    #[test]
    fn only_resource_memory_takes_the_form_of_kubernetes() {
        for (text, as_key, as_resource) in [
            ("2048m", Some(2048 * MIB), Some(2048 * MIB)),
            (" 2 GB ", Some(2048 * MIB), Some(2048 * MIB)),
            ("2048", Some(2048), Some(2048)),
            ("2Gi", None, Some(2048 * MIB)),
            ("2 gib", None, Some(2048 * MIB)),
            ("2e9", None, Some(2_000_000_000)),
            ("1.5Gi", None, None),
            ("1.5g", None, None),
            ("-2g", None, None),
            ("2gig", None, None),
            ("9999999t", None, None),
            ("", None, None),
        ] {
            let read = (memory_size(text), resource_memory(text));
            assert_eq!(read, (as_key, as_resource), "{text}");
        }
    }

    #[test]
    fn durations_take_flinks_units() {
        for (text, milliseconds) in [
            ("250", Some(250)),
            ("5 MINUTE", Some(300_000)),
            ("2d", Some(172_800_000)),
            ("PT1M", Some(60_000)),
            ("5 mins", None),
            ("1.5s", None),
            ("-1", None),
            ("1h30m", None),
        ] {
            assert_eq!(
                duration(text).map(|it| it.as_millis()),
                milliseconds,
                "{text}"
            );
        }
    }

    #[test]
    fn numbers_are_read_as_java_reads_them() {
        for (text, expected) in [
            (" .5 ", Some(0.5)),
            ("2f", Some(2.0)),
            ("-Infinity", Some(f64::NEG_INFINITY)),
            ("inf", None),
            ("70%", None),
            ("0,7", None),
        ] {
            assert_eq!(number(text), expected, "{text}");
        }
    }
}
