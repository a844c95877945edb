//! The autoscaler's excluded periods: a daily range, a Quartz cron expression, or one of each joined by `&&`.

/// False only for what the operator is certain to reject. A cron expression is checked in outline.
pub fn may_be_valid(periods: &str) -> bool {
    let is_period = |period: &str| {
        // Java drops empty parts at the end.
        let parts: Vec<_> = period
            .trim_end_matches("&&")
            .split("&&")
            .map(str::trim)
            .collect();
        match parts[..] {
            [only] => only.is_empty() || is_daily(only) || may_be_cron(only),
            [a, b] => (is_daily(a) && may_be_cron(b)) || (may_be_cron(a) && is_daily(b)),
            _ => false,
        }
    };
    let is_quoted_or_yaml = periods.contains(['"', '\'', '[', '\n']) || periods.starts_with("- ");
    is_quoted_or_yaml || periods.split(';').all(is_period)
}

/// `9:30-10:50:20`, within one day.
fn is_daily(text: &str) -> bool {
    let time = |text: &str| {
        let parts: Vec<_> = text.trim_end_matches(':').split(':').collect();
        let mut time = [0_u32; 4];
        for ((slot, part), limit) in time.iter_mut().zip(&parts).zip([24, 60, 60, 1000]) {
            *slot = part.parse().ok().filter(|number| *number < limit)?;
        }
        (2..=4).contains(&parts.len()).then_some(time)
    };
    let range = text.trim_end_matches('-').split_once('-');
    range
        .and_then(|(start, end)| time(start).zip(time(end)))
        .is_some_and(|(start, end)| start < end)
}

fn may_be_cron(text: &str) -> bool {
    let fields: Vec<_> = text.split_whitespace().collect();
    let [_, _, _, day_of_month, _, day_of_week, ..] = fields[..] else {
        return false;
    };
    let ranges = [0..=59, 0..=59, 0..=23, 1..=31, 1..=12, 1..=7];
    let in_range = |(field, range): (&&str, std::ops::RangeInclusive<u32>)| {
        let without_steps = field.split(',').filter_map(|item| item.split('/').next());
        let mut numbers = without_steps
            .flat_map(|item| item.split('-'))
            .flat_map(str::parse);
        field.contains('L') || numbers.all(|number| range.contains(&number))
    };
    day_of_month.contains('?') != day_of_week.contains('?')
        && fields.iter().zip(ranges).all(in_range)
}
