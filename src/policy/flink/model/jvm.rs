//! What a JVM makes of its options for the heap and the garbage collector. The last of a kind wins.

const COLLECTORS: [&str; 6] = [
    "UseG1GC",
    "UseParallelGC",
    "UseSerialGC",
    "UseZGC",
    "UseShenandoahGC",
    "UseConcMarkSweepGC",
];

/// Something that the options set, and the place that it was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flag<T, P> {
    pub value: T,
    pub place: P,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JvmFlags<P> {
    pub initial_heap: Option<Flag<u64, P>>,
    pub max_heap: Option<Flag<u64, P>>,
    pub touches_heap_at_start: bool,
    pub collectors: Vec<Flag<&'static str, P>>,
    /// The first option whose size the JVM cannot read.
    pub malformed: Option<Flag<&'static str, P>>,
}

impl<P: Copy> JvmFlags<P> {
    /// Takes the texts in the order in which the JVM gets them.
    pub fn read<'a>(texts: impl IntoIterator<Item = (P, &'a str)>) -> Self {
        let mut flags = Self {
            initial_heap: None,
            max_heap: None,
            touches_heap_at_start: false,
            collectors: Vec::new(),
            malformed: None,
        };
        for (place, text) in texts {
            for word in text.split_whitespace() {
                flags.note(word.trim_matches(['"', '\'']), place);
            }
        }
        flags
    }

    fn note(&mut self, word: &str, place: P) {
        if let Some((is_on, name)) = switch(word) {
            if name == "AlwaysPreTouch" {
                self.touches_heap_at_start = is_on;
            } else if let Some(value) = COLLECTORS.into_iter().find(|known| *known == name) {
                self.collectors.retain(|chosen| chosen.value != value);
                self.collectors
                    .extend(is_on.then_some(Flag { value, place }));
            }
        }
        let mut other = None;
        let sized = [
            "-Xms",
            "-XX:InitialHeapSize=",
            "-Xmx",
            "-XX:MaxHeapSize=",
            "-Xmn",
            "-Xss",
            "-XX:MaxDirectMemorySize=",
            "-XX:MaxMetaspaceSize=",
        ];
        let Some(option) = sized.into_iter().find(|option| word.starts_with(option)) else {
            return;
        };
        let slot = match option {
            "-Xms" | "-XX:InitialHeapSize=" => &mut self.initial_heap,
            "-Xmx" | "-XX:MaxHeapSize=" => &mut self.max_heap,
            _ => &mut other,
        };
        *slot = size(&word[option.len()..]).map(|value| Flag { value, place });
        // A shell may put a size in place of a variable.
        if slot.is_none() && !word.contains('$') {
            self.malformed.get_or_insert(Flag {
                value: option,
                place,
            });
        }
    }
}

fn switch(word: &str) -> Option<(bool, &str)> {
    let (sign, name) = word.strip_prefix("-XX:")?.split_at_checked(1)?;
    ["+", "-"].contains(&sign).then_some((sign == "+", name))
}

/// Digits, and at most one letter.
fn size(text: &str) -> Option<u64> {
    let (digits, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let power = ["", "k", "m", "g", "t"]
        .iter()
        .position(|known| known.eq_ignore_ascii_case(unit))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}
