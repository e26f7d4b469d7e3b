//! How the value of an option is written to its C field. Ranges are for C to check.

use std::collections::BTreeMap;

use crate::{Error, Result, sys};

pub(super) trait OptionValue<Field> {
    fn store(self, field: &mut Field);

    /// Stores the value, and gives its length if there is an entry for each axis.
    fn store_counted(self, field: &mut Field) -> Option<usize>
    where
        Self: Sized,
    {
        self.store(field);
        None
    }
}

impl<T> OptionValue<T> for T {
    fn store(self, field: &mut T) {
        *field = self;
    }
}

impl OptionValue<i32> for bool {
    fn store(self, field: &mut i32) {
        *field = self.into();
    }
}

impl OptionValue<i64> for bool {
    fn store(self, field: &mut i64) {
        *field = self.into();
    }
}

impl OptionValue<i32> for usize {
    fn store(self, field: &mut i32) {
        *field = self.try_into().unwrap_or(i32::MAX);
    }
}

impl OptionValue<i64> for usize {
    fn store(self, field: &mut i64) {
        *field = self.try_into().unwrap_or(i64::MAX);
    }
}

/// An index that may be absent.
impl OptionValue<i32> for Option<usize> {
    fn store(self, field: &mut i32) {
        *field = self.map_or(-1, |index| index.try_into().unwrap_or(i32::MAX));
    }
}

/// A cap, or an index, whose absence C writes alike.
impl OptionValue<i64> for Option<usize> {
    fn store(self, field: &mut i64) {
        *field = self.map_or(sys::CULL_NO_LIMIT.into(), |cap| {
            cap.try_into().unwrap_or(i64::MAX)
        });
    }
}

impl OptionValue<[i64; 3]> for &[usize] {
    fn store(self, field: &mut [i64; 3]) {
        for (&value, entry) in self.iter().zip(field) {
            value.store(entry);
        }
    }

    fn store_counted(self, field: &mut [i64; 3]) -> Option<usize> {
        self.store(field);
        Some(self.len())
    }
}

/// The lengths of the options that have an entry for each spatial axis, which C cannot see.
#[derive(Clone, Debug, Default)]
pub(super) struct AxisCounts(pub(super) BTreeMap<&'static str, usize>);

impl AxisCounts {
    /// The length that those options share, if any is set.
    pub(super) fn common(&self) -> Result<Option<usize>> {
        let first = self.0.values().next().copied();
        if self
            .0
            .values()
            .all(|&count| Some(count) == first && (1..=3).contains(&count))
        {
            return Ok(first);
        }
        Err(Error::invalid(format!(
            "options: expected slices of one length, from 1 to 3, got {:?}",
            self.0
        )))
    }
}
