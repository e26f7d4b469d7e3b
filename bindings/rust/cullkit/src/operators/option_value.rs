//! How the value of an option is written to its C field. Ranges are for C to check.

use crate::sys;

pub(super) trait OptionValue<Field> {
    fn store(self, field: &mut Field);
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
}
