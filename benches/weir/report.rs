//! Markdown on standard output, and the statistics that go into it.

use std::fs;
use std::time::Instant;

pub fn machine() {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    let (processors, load) = (read("/proc/cpuinfo"), read("/proc/loadavg"));
    let model = processors
        .lines()
        .find_map(|line| Some(line.strip_prefix("model name")?.split_once(": ")?.1));
    println!(
        "Measured on {} cores ({}) under Linux {}, with a load average of {} at the start.",
        std::thread::available_parallelism().map_or(1, usize::from),
        model.unwrap_or(std::env::consts::ARCH),
        read("/proc/sys/kernel/osrelease")
            .split('-')
            .next()
            .unwrap_or_default()
            .trim(),
        load.split(' ').next().unwrap_or_default(),
    );
}

/// `columns` are separated by ` | `, as the cells of each row will be.
pub fn table(title: &str, columns: &str) {
    let rule = "|---".repeat(columns.split('|').count());
    println!("\n### {title}\n\n| {columns} |\n{rule}|");
}

pub fn target(text: &str, is_met: bool) -> String {
    format!("{text}: {}", if is_met { "met" } else { "**missed**" })
}

pub fn kilobytes(bytes: usize) -> String {
    format!("{:.0} KB", bytes as f64 / 1000.0)
}

pub fn millis(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

/// The last two cells of a row whose input is `factor` times that of the `previous` time.
pub fn growth(time: f64, previous: Option<f64>, factor: usize) -> String {
    // Caches and the allocator make even a plain parse grow a little faster than its input.
    let limit = factor as f64 * 1.2;
    previous.map_or(" | ".to_owned(), |previous| {
        let growth = time / previous;
        format!(
            "{growth:.1}× | {}",
            target(&format!("≤ {limit}×"), growth <= limit)
        )
    })
}

pub fn median(samples: &[f64]) -> f64 {
    percentile(samples, 50)
}

pub fn percentile(samples: &[f64], percent: usize) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() * percent / 100]
}

/// Runs every variant once in each round, in a new order, so that a change in the machine's speed hits all alike.
/// Returns each variant's results, round by round.
pub fn interleaved<V, R, const N: usize>(
    rounds: usize,
    variants: &[V; N],
    mut measure: impl FnMut(&V) -> R,
) -> [Vec<R>; N] {
    let mut results = [const { Vec::new() }; N];
    let mut order: [usize; N] = std::array::from_fn(|index| index);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for index in order {
            results[index].push(measure(&variants[index]));
        }
    }
    results
}
