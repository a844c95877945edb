//! Arithmetic on sizes in bytes, which never overflows.

use std::fmt;

pub(super) const MIB: u64 = 1 << 20;
pub(super) const UNLIMITED: u64 = i64::MAX as u64;

/// Displays in Flink's form, in mebibytes if that is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / MIB, self.0 % MIB) {
            (0, bytes) => write!(formatter, "{bytes} bytes"),
            (mebibytes, 0) => write!(formatter, "{mebibytes}m"),
            (mebibytes, _) => write!(formatter, "about {mebibytes}m"),
        }
    }
}

/// The least whole number of mebibytes above `too_small` that `fits`, if doubling finds any.
pub fn least_that_fits(too_small: u64, fits: impl Fn(u64) -> bool) -> Option<u64> {
    let mut low = too_small / MIB;
    let mut high = (0..21)
        .map(|power| low + (1 << power))
        .find(|size| fits(size.saturating_mul(MIB)))?;
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if fits(middle * MIB) {
            &mut high
        } else {
            &mut low
        }) = middle;
    }
    Some(high.saturating_mul(MIB))
}

pub(super) fn sum<const N: usize>(parts: [u64; N]) -> u64 {
    parts.into_iter().fold(0, u64::saturating_add)
}

/// Flink multiplies by the factor's shortest decimal form, exactly, and drops the fraction of a byte.
pub(super) fn multiply(bytes: u64, factor: f64) -> u64 {
    let decimal = factor.abs().to_string();
    let (whole, fraction) = decimal.split_once('.').unwrap_or((&decimal, ""));
    let product = || {
        let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
        let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
        Some(digits.checked_mul(bytes.into())? / scale)
    };
    product().map_or(0, |product| product.try_into().unwrap_or(UNLIMITED))
}
