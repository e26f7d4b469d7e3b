//! How the value of an option is written to its C field. Ranges are for C to check.

use std::array;
use std::collections::BTreeMap;

use crate::{Error, Result, sys};

pub(super) trait OptionValue<Field> {
    fn store(self, field: &mut Field);

    /// Stores the value, and notes what the field cannot show of it.
    fn store_noted(self, field: &mut Field, _name: &'static str, _notes: &mut Notes)
    where
        Self: Sized,
    {
        self.store(field);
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

    fn store_noted(self, field: &mut [i64; 3], name: &'static str, notes: &mut Notes) {
        self.store(field);
        notes.axis_counts.insert(name, self.len());
    }
}

/// A list that C ends at its first 0.
impl<const N: usize> OptionValue<[f64; N]> for &[f64] {
    fn store(self, field: &mut [f64; N]) {
        *field = array::from_fn(|i| self.get(i).copied().unwrap_or(0.));
    }

    fn store_noted(self, field: &mut [f64; N], name: &'static str, notes: &mut Notes) {
        self.store(field);
        let fault = if self.len() > N {
            Some(format!("expected at most {N} entries, got {}", self.len()))
        } else {
            self.contains(&0.)
                .then(|| format!("expected positive numbers, got {self:?}"))
        };
        notes.faults.insert(name, fault);
    }
}

/// A cap whose absence C writes as 0.
pub(super) struct PositiveCap(pub(super) Option<usize>);

impl OptionValue<i64> for PositiveCap {
    fn store(self, field: &mut i64) {
        self.0.unwrap_or(0).store(field);
    }

    fn store_noted(self, field: &mut i64, name: &'static str, notes: &mut Notes) {
        let fault = (self.0 == Some(0)).then(|| "expected 1 or more, or None, got 0".into());
        notes.faults.insert(name, fault);
        self.store(field);
    }
}

/// What C cannot see of the options, by their names.
#[derive(Clone, Debug, Default)]
pub(super) struct Notes {
    /// The lengths of those that have an entry for each spatial axis.
    axis_counts: BTreeMap<&'static str, usize>,
    /// Why the latest value would be misread, if it would.
    faults: BTreeMap<&'static str, Option<String>>,
}

impl Notes {
    pub(super) fn check(&self) -> Result<()> {
        for (name, fault) in &self.faults {
            if let Some(fault) = fault {
                return Err(Error::invalid(format!("{name}: {fault}")));
            }
        }
        Ok(())
    }

    /// The length that the options of each axis share, if any is set.
    pub(super) fn common_axis_count(&self) -> Result<Option<usize>> {
        let first = self.axis_counts.values().next().copied();
        if self
            .axis_counts
            .values()
            .all(|&count| Some(count) == first && (1..=3).contains(&count))
        {
            return Ok(first);
        }
        Err(Error::invalid(format!(
            "options: expected slices of one length, from 1 to 3, got {:?}",
            self.axis_counts
        )))
    }
}
