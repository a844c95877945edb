//! What a JVM makes of its options for the heap and the garbage collector. The last of a kind wins.

use itertools::Itertools;

use super::values;

const COLLECTORS: [&str; 6] = [
    "UseG1GC",
    "UseParallelGC",
    "UseSerialGC",
    "UseZGC",
    "UseShenandoahGC",
    "UseConcMarkSweepGC",
];
const INITIAL_HEAP: &[&str] = &["-Xms", "-XX:InitialHeapSize="];
const MAX_HEAP: &[&str] = &["-Xmx", "-XX:MaxHeapSize="];
const OTHER_SIZES: &[&str] = &[
    "-Xmn",
    "-Xss",
    "-XX:MaxDirectMemorySize=",
    "-XX:MaxMetaspaceSize=",
];

/// Each option, and the place that it was read from.
pub struct JvmFlags<P>(Vec<(String, P)>);

impl<P: Copy> JvmFlags<P> {
    /// Takes the texts in the order in which the JVM gets them.
    pub fn read(texts: impl IntoIterator<Item = (P, impl AsRef<str>)>) -> Self {
        let mut flags = Vec::new();
        // The operator's stock options are long, and have none of this kind.
        for (place, text) in texts
            .into_iter()
            .filter(|(_, text)| text.as_ref().contains("-X"))
        {
            flags.extend(
                text.as_ref()
                    .split_whitespace()
                    .map(|word| (word.trim_matches(['"', '\'']).into(), place)),
            );
        }
        Self(flags)
    }

    pub fn initial_heap(&self) -> Option<(u64, P)> {
        self.last_size(INITIAL_HEAP)
    }

    pub fn max_heap(&self) -> Option<(u64, P)> {
        self.last_size(MAX_HEAP)
    }

    fn last_size(&self, options: &[&str]) -> Option<(u64, P)> {
        let mut flags = self.0.iter().rev();
        flags.find_map(|(word, place)| {
            Some(size(options.iter().find_map(|it| word.strip_prefix(it))?).zip(Some(*place)))
        })?
    }

    /// The first option whose size the JVM cannot read. A shell may put a size in place of a variable.
    pub fn malformed(&self) -> Option<(&str, P)> {
        self.0.iter().find_map(|(word, place)| {
            let mut options = INITIAL_HEAP.iter().chain(MAX_HEAP).chain(OTHER_SIZES);
            let option = options.find(|it| {
                word.strip_prefix(*it)
                    .is_some_and(|text| size(text).is_none() && !text.contains('$'))
            })?;
            Some((*option, *place))
        })
    }

    /// The names of the `-XX:+` options that no later `-XX:-` undoes.
    pub fn switched_on(&self) -> impl Iterator<Item = (&str, P)> {
        let switches = self.0.iter().rev().filter_map(|(word, place)| {
            Some((word.strip_prefix("-XX:")?.split_at_checked(1)?, *place))
        });
        let last = Vec::from_iter(switches.unique_by(|((_, name), _)| *name));
        last.into_iter()
            .rev()
            .filter_map(|((sign, name), place)| (sign == "+").then_some((name, place)))
    }

    pub fn collectors(&self) -> impl Iterator<Item = (&str, P)> {
        self.switched_on()
            .filter(|(name, _)| COLLECTORS.contains(name))
    }
}

/// Digits, and at most one letter.
fn size(text: &str) -> Option<u64> {
    let digits = text
        .strip_suffix(|unit| "kmgtKMGT".contains(unit))
        .unwrap_or(text);
    values::memory_size(text).filter(|_| digits.bytes().all(|it| it.is_ascii_digit()))
}
