//! Sizes, times and rates.

use std::fmt;
use std::ops::{Add, Div, Mul, Sub};

use derive_more::{Add, AddAssign, Sub, SubAssign, Sum};
use serde::Serialize;

use super::Dimension;

/// An exact size, such as a memory pool. Estimates are [`Volume`]s.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Add,
    AddAssign,
    Sub,
    SubAssign,
    Sum,
)]
pub struct Bytes(pub u64);

impl Bytes {
    /// No bytes.
    pub const ZERO: Self = Self(0);
    /// Far above any machine, and low enough that the sum of a process's pools cannot overflow.
    pub(crate) const CEILING: Self = Self(1 << 60);

    /// `count` × 1024 bytes.
    pub const fn kib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 10))
    }

    /// `count` of what Flink and YARN call MB.
    pub const fn mib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }

    /// `count` × 1024 MiB.
    pub const fn gib(count: u64) -> Self {
        Self(count.saturating_mul(1 << 30))
    }

    /// Whole MiB, rounded down.
    pub const fn whole_mib(self) -> u64 {
        self.0 >> 20
    }

    /// The difference, or nothing if `other` is larger.
    pub const fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    /// The same size, for use in an estimate.
    pub const fn volume(self) -> Volume {
        Volume(self.0 as f64)
    }
}

impl Mul<u64> for Bytes {
    type Output = Self;
    fn mul(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count))
    }
}

impl Div<u64> for Bytes {
    type Output = Self;
    fn div(self, parts: u64) -> Self {
        Self(self.0 / parts)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.volume().fmt(f)
    }
}

macro_rules! real_quantity {
    ($(#[$doc:meta])* $name:ident, $dimension:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
        #[derive(Add, AddAssign, Sub, SubAssign, Sum)]
        pub struct $name(pub f64);

        impl $name {
            /// None of this quantity.
            pub const ZERO: Self = Self(0.0);

            /// The smaller of the two.
            pub fn min(self, other: Self) -> Self {
                Self(self.0.min(other.0))
            }

            /// The larger of the two.
            pub fn max(self, other: Self) -> Self {
                Self(self.0.max(other.0))
            }
        }

        impl Mul<f64> for $name {
            type Output = Self;
            fn mul(self, factor: f64) -> Self {
                Self(self.0 * factor)
            }
        }

        impl Div<f64> for $name {
            type Output = Self;
            fn div(self, divisor: f64) -> Self {
                Self(self.0 / divisor)
            }
        }

        impl Div for $name {
            type Output = f64;
            fn div(self, other: Self) -> f64 {
                self.0 / other.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&Dimension::$dimension.show(self.0))
            }
        }
    };
}

real_quantity!(
    /// An estimated or average number of bytes, which need not be whole.
    Volume, Size
);
real_quantity!(
    /// A length of time, or an amount of CPU time.
    Seconds, Time
);
real_quantity!(
    /// Bytes a second.
    ByteRate, Bandwidth
);
real_quantity!(
    /// Records a second.
    RecordRate, Rate
);

impl Div<ByteRate> for Volume {
    type Output = Seconds;
    fn div(self, rate: ByteRate) -> Seconds {
        Seconds(self.0 / rate.0)
    }
}

impl Div<Seconds> for Volume {
    type Output = ByteRate;
    fn div(self, time: Seconds) -> ByteRate {
        ByteRate(self.0 / time.0)
    }
}

impl Mul<Seconds> for ByteRate {
    type Output = Volume;
    fn mul(self, time: Seconds) -> Volume {
        Volume(self.0 * time.0)
    }
}

impl Mul<Seconds> for RecordRate {
    type Output = f64;
    fn mul(self, time: Seconds) -> f64 {
        self.0 * time.0
    }
}

/// A moment of simulated time, in seconds since the scenario began.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub struct Instant(pub f64);

impl Instant {
    /// When the scenario begins.
    pub const START: Self = Self(0.0);
    /// Later than every event.
    pub const NEVER: Self = Self(f64::INFINITY);

    /// The earlier of the two.
    pub fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    /// The later of the two.
    pub fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }
}

impl Add<Seconds> for Instant {
    type Output = Self;
    fn add(self, time: Seconds) -> Self {
        Self(self.0 + time.0)
    }
}

impl Sub for Instant {
    type Output = Seconds;
    fn sub(self, earlier: Self) -> Seconds {
        Seconds(self.0 - earlier.0)
    }
}

impl fmt::Display for Instant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Seconds(self.0).fmt(f)
    }
}
