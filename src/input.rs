//! Reads the files that people give to weir.

use std::path::Path;

use anyhow::{Context, bail};

/// Reads a text file as editors save it.
pub fn read_file(path: &Path) -> anyhow::Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    decode(bytes).with_context(|| format!("cannot read {}", path.display()))
}

/// UTF-8 with or without a byte order mark, or UTF-16 with one, which is what PowerShell's `>` writes.
pub fn decode(bytes: Vec<u8>) -> anyhow::Result<String> {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, rest) = units.as_chunks::<2>();
        match String::from_utf16(&pairs.iter().copied().map(unit).collect::<Vec<_>>()) {
            Ok(text) if rest.is_empty() => Ok(text),
            _ => bail!("it starts as UTF-16 but is not; save it as UTF-8"),
        }
    };
    match bytes.as_slice() {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        _ => {
            let mut text = String::from_utf8(bytes).context("it is not UTF-8; save it as UTF-8")?;
            if text.starts_with('\u{feff}') {
                text.remove(0);
            }
            Ok(text)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_order_marks_are_understood() {
        assert_eq!(decode(b"\xef\xbb\xbfa".to_vec()).unwrap(), "a");
        assert_eq!(decode(b"\xff\xfea\0".to_vec()).unwrap(), "a");
        assert_eq!(decode(b"\xfe\xff\0a".to_vec()).unwrap(), "a");
        assert!(
            decode(b"\xe9".to_vec())
                .unwrap_err()
                .to_string()
                .contains("not UTF-8")
        );
    }
}
