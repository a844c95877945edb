//! Sizes and ages as people type them in flags.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<u64, &'static str> {
    match parse_size::Config::new()
        .with_binary()
        .parse_size(text.trim())
    {
        Ok(bytes @ 1..) => Ok(bytes),
        _ => Err("expected a size above zero, such as 512Ki or 100Mi"),
    }
}

pub fn parse_age(text: &str) -> Result<Duration, &'static str> {
    let span = text.trim().to_lowercase().parse::<Span>();
    match span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours())) {
        Ok(age) if age.is_positive() => Ok(age.unsigned_abs()),
        _ => Err("expected a duration above zero, such as 90s, 1h30m or 7d"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_a_unit_in_any_case() {
        assert_eq!(parse_size("4096"), Ok(4096));
        assert_eq!(parse_size("64K"), Ok(65_536));
        assert_eq!(parse_size("1.5Gi"), Ok(3 << 29));
        assert_eq!(parse_size("3MB"), Ok(3 << 20));
        assert_eq!(parse_size("2 mib"), Ok(2 << 20));
        for wrong in ["", "0", "-1", "3 pages", "99999999999999G"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn ages_need_a_unit_and_run_forwards() {
        assert_eq!(parse_age("1h30m"), Ok(Duration::from_secs(5400)));
        assert_eq!(parse_age("7D"), Ok(Duration::from_secs(604_800)));
        for wrong in ["", "10", "0s", "-1h", "soon"] {
            assert!(parse_age(wrong).is_err(), "{wrong}");
        }
    }
}
