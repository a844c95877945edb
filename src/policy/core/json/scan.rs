//! The single pass that checks a text and notes where the members of its objects are.

use std::ops::Range;

use wide::u8x32;

/// The same limit as serde_json's, so that any part of a checked text can be handed to it.
pub const MAX_DEPTH: usize = 127;

#[derive(Debug, thiserror::Error)]
#[error("{problem} at byte {at}")]
pub struct SyntaxError {
    problem: Problem,
    at: usize,
}

#[derive(Clone, Copy, Debug, thiserror::Error)]
enum Problem {
    #[error("invalid UTF-8")]
    NotUtf8,
    #[error("the JSON ends too early")]
    CutOff,
    #[error("unexpected character")]
    Unexpected,
    #[error("invalid escape in a string")]
    Escape,
    #[error("invalid number")]
    Number,
    #[error("nesting deeper than {MAX_DEPTH} levels")]
    TooDeep,
    #[error("more than 4 GiB of JSON")]
    TooLong,
    #[error("too many values")]
    TooManyValues,
}

impl SyntaxError {
    pub(super) fn not_utf8(at: usize) -> Self {
        Self {
            problem: Problem::NotUtf8,
            at,
        }
    }

    pub fn is_too_many_values(&self) -> bool {
        matches!(self.problem, Problem::TooManyValues)
    }
}

/// Byte offsets of one `"key": value`. The key's span leaves out its quotes.
#[derive(Clone, Copy, Default)]
pub(super) struct Member {
    pub key_start: u32,
    pub key_end: u32,
    pub value_start: u32,
    pub value_end: u32,
    /// The position in the index after this member's own members.
    pub next: u32,
}

/// Members in the order of the text, after one that stands for the whole of it.
/// What lies inside arrays is checked but not noted: it is most of a large object, and rules seldom read it.
pub(super) struct Index {
    pub members: Vec<Member>,
    pub has_escaped_keys: bool,
}

/// After a fault, the index still describes the text before it.
pub(super) fn index(bytes: &[u8], max_values: usize) -> (Index, Result<(), SyntaxError>) {
    let mut scanner = Scanner::new(bytes, max_values, (1 + bytes.len() / 24).min(512));
    let end = match u32::try_from(bytes.len()) {
        Ok(_) => scanner.noted_value(0..0, scanner.skip_space(0), 0),
        Err(_) => scanner.fail(Problem::TooLong, 0),
    };
    if let Some(rest) = end
        .map(|end| scanner.skip_space(end))
        .filter(|&rest| rest < bytes.len())
    {
        scanner.fail(Problem::Unexpected, rest);
    }
    (scanner.index, scanner.fault.map_or(Ok(()), Err))
}

/// Where the items of an array lie. The text must have been checked.
pub(super) fn items(array: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut scanner = Scanner::new(array, usize::MAX, 0);
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = matches!(scanner.byte(at), b'[' | b',').then(|| scanner.skip_space(at + 1))?;
        let end = scanner.value::<false>(start, 0)?;
        at = scanner.skip_space(end);
        Some(start..end)
    })
}

/// Each step takes the offset of what it reads and returns the offset after it, or `None` with `fault` set.
struct Scanner<'a> {
    bytes: &'a [u8],
    index: Index,
    values_left: usize,
    fault: Option<SyntaxError>,
}

impl<'a> Scanner<'a> {
    fn new(bytes: &'a [u8], max_values: usize, expected_members: usize) -> Self {
        Self {
            bytes,
            index: Index {
                members: Vec::with_capacity(expected_members),
                has_escaped_keys: false,
            },
            values_left: max_values,
            fault: None,
        }
    }

    #[cold]
    fn fail(&mut self, problem: Problem, at: usize) -> Option<usize> {
        let problem = if at < self.bytes.len() {
            problem
        } else {
            Problem::CutOff
        };
        self.fault = Some(SyntaxError {
            problem,
            at: at.min(self.bytes.len()),
        });
        None
    }

    /// Zero past the end, which is valid nowhere in JSON.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn skip_space(&self, mut at: usize) -> usize {
        // The first comparison settles it for the API server, which sends no white space.
        while self.byte(at) <= b' ' && matches!(self.byte(at), b' ' | b'\n' | b'\r' | b'\t') {
            at += 1;
        }
        at
    }

    #[inline(always)]
    fn noted_value(&mut self, key: Range<usize>, at: usize, depth: usize) -> Option<usize> {
        let slot = self.index.members.len();
        self.index.members.push(Member::default());
        let end = self.value::<true>(at, depth);
        // A broken object keeps its brace, so that its sound members can still be found.
        let broken_end = at + usize::from(self.byte(at) == b'{');
        self.index.members[slot] = Member {
            key_start: key.start as u32,
            key_end: key.end as u32,
            value_start: at as u32,
            value_end: end.unwrap_or(broken_end) as u32,
            next: self.index.members.len() as u32,
        };
        end
    }

    #[inline(always)]
    fn value<const NOTED: bool>(&mut self, at: usize, depth: usize) -> Option<usize> {
        let Some(values_left) = self.values_left.checked_sub(1) else {
            return self.fail(Problem::TooManyValues, at);
        };
        self.values_left = values_left;
        match self.byte(at) {
            b'"' => self.string(at + 1).map(|(end, _)| end),
            b'{' | b'[' if depth == MAX_DEPTH => self.fail(Problem::TooDeep, at),
            b'{' if self.byte(at + 1) == b'}' => Some(at + 2),
            b'{' => self.object::<NOTED>(at + 1, depth + 1),
            b'[' => self.array(at + 1, depth + 1),
            _ => self.scalar(at),
        }
    }

    fn object<const NOTED: bool>(&mut self, at: usize, depth: usize) -> Option<usize> {
        let mut at = self.skip_space(at);
        if self.byte(at) == b'}' {
            return Some(at + 1);
        }
        loop {
            if self.byte(at) != b'"' {
                return self.fail(Problem::Unexpected, at);
            }
            let (after_key, escaped) = self.string(at + 1)?;
            let colon = self.skip_space(after_key);
            if self.byte(colon) != b':' {
                return self.fail(Problem::Unexpected, colon);
            }
            let start = self.skip_space(colon + 1);
            let end = if NOTED {
                self.index.has_escaped_keys |= escaped;
                self.noted_value(at + 1..after_key - 1, start, depth)?
            } else {
                self.value::<false>(start, depth)?
            };
            at = self.skip_space(end);
            match self.byte(at) {
                b',' => at = self.skip_space(at + 1),
                b'}' => return Some(at + 1),
                _ => return self.fail(Problem::Unexpected, at),
            }
        }
    }

    fn array(&mut self, at: usize, depth: usize) -> Option<usize> {
        let mut at = self.skip_space(at);
        if self.byte(at) == b']' {
            return Some(at + 1);
        }
        loop {
            let end = self.value::<false>(at, depth)?;
            at = self.skip_space(end);
            match self.byte(at) {
                b',' => at = self.skip_space(at + 1),
                b']' => return Some(at + 1),
                _ => return self.fail(Problem::Unexpected, at),
            }
        }
    }

    /// Starts after the opening quote. Also says whether the string holds an escape.
    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<(usize, bool)> {
        let (quotes, others) = self.special_bytes(start);
        let length = quotes.trailing_zeros();
        if length < others.trailing_zeros() {
            return Some((start + length as usize + 1, false));
        }
        let end = self.long_string(start)?;
        // Only keys use the answer, so for values this search is compiled away.
        Some((end, self.bytes[start..end].contains(&b'\\')))
    }

    fn long_string(&mut self, mut at: usize) -> Option<usize> {
        loop {
            let block = self.block(at);
            let quotes = block.simd_eq(u8x32::splat(b'"')).to_bitmask();
            let backslashes = block.simd_eq(u8x32::splat(b'\\')).to_bitmask();
            let controls = block.simd_lt(u8x32::splat(b' ')).to_bitmask();
            // A spec inside a status is full of `\"`, so those pairs are passed over together. In `\\"` the
            // first backslash is no part of such a pair, and stops the block before the quote is misread.
            let escaped_quotes = quotes & (backslashes << 1);
            let stops = (quotes | backslashes | controls) & !(escaped_quotes | escaped_quotes >> 1);
            if stops == 0 {
                at += 32;
                continue;
            }
            at += stops.trailing_zeros() as usize;
            at = match self.byte(at) {
                b'"' => return Some(at + 1),
                b'\\' => self.escape(at)?,
                _ => return self.fail(Problem::Unexpected, at),
            };
        }
    }

    /// One bit for each of the next 32 bytes: the quotes, then the backslashes and control characters.
    #[inline(always)]
    fn special_bytes(&self, at: usize) -> (u32, u32) {
        let block = self.block(at);
        let others = block.simd_eq(u8x32::splat(b'\\')) | block.simd_lt(u8x32::splat(b' '));
        (
            block.simd_eq(u8x32::splat(b'"')).to_bitmask(),
            others.to_bitmask(),
        )
    }

    #[inline(always)]
    fn block(&self, at: usize) -> u8x32 {
        #[cold]
        fn padded(rest: &[u8]) -> [u8; 32] {
            let mut block = [0; 32];
            block[..rest.len()].copy_from_slice(rest);
            block
        }
        let rest = self.bytes.get(at..).unwrap_or_default();
        match rest.first_chunk() {
            Some(block) => u8x32::from_array(*block),
            None => u8x32::from_array(padded(rest)),
        }
    }

    #[inline(always)]
    fn escape(&mut self, at: usize) -> Option<usize> {
        match self.byte(at + 1) {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(at + 2),
            _ => match self.utf16_unit(at) {
                Some(0xd800..0xdc00) if matches!(self.utf16_unit(at + 6), Some(0xdc00..0xe000)) => {
                    Some(at + 12)
                }
                Some(0xd800..0xe000) | None => self.fail(Problem::Escape, at),
                Some(_) => Some(at + 6),
            },
        }
    }

    fn utf16_unit(&self, at: usize) -> Option<u32> {
        let digits = self.bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| {
            Some(unit * 16 + char::from(digit).to_digit(16)?)
        })
    }

    fn scalar(&mut self, at: usize) -> Option<usize> {
        let rest = self.bytes.get(at..).unwrap_or_default();
        match rest {
            [b't', b'r', b'u', b'e', ..] | [b'n', b'u', b'l', b'l', ..] => Some(at + 4),
            [b'f', b'a', b'l', b's', b'e', ..] => Some(at + 5),
            [b'-' | b'0'..=b'9', ..] => {
                let length_of =
                    |part: fn(&u8) -> bool| rest.iter().take_while(|byte| part(byte)).count();
                let length = length_of(|byte| {
                    matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
                });
                let plain = length == length_of(u8::is_ascii_digit)
                    && length < 20
                    && (length == 1 || rest[0] != b'0');
                if plain || serde_json::from_slice::<serde_json::Number>(&rest[..length]).is_ok() {
                    Some(at + length)
                } else {
                    self.fail(Problem::Number, at)
                }
            }
            _ => self.fail(Problem::Unexpected, at),
        }
    }
}
