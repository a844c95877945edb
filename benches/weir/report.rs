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

pub fn heading() {
    println!("\n| Measure | weir | Baseline | Ratio | Target |\n|---|---|---|---|---|");
}

/// `target` is the highest ratio that meets it.
pub fn ratio(what: &str, [weir, baseline]: [f64; 2], unit: &str, target: Option<f64>) {
    let ratio = weir / baseline;
    let target = target.map_or(String::new(), |most| verdict(ratio, most));
    println!("| {what} | {weir:.2} {unit} | {baseline:.2} {unit} | {ratio:.3} | {target} |");
}

pub fn amount(what: &str, amount: f64, unit: &str, most: f64) {
    println!(
        "| {what} | {amount:.0} {unit} | | | {} |",
        verdict(amount, most)
    );
}

pub fn not_measured(what: &str, why: &str) {
    println!("| {what} | **not measured**: {why} | | | |");
}

fn verdict(figure: f64, most: f64) -> String {
    format!(
        "≤ {most}: {}",
        if figure <= most { "met" } else { "**missed**" }
    )
}

pub fn kilobytes(bytes: usize) -> String {
    format!("{:.0} KB", bytes as f64 / 1000.0)
}

pub fn millis(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1e3
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[sorted.len() / 2]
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
