//! Reads an option of the shared vectors as the type that the option's setter takes.

use crate::case::parse_sizes;

pub trait FromText {
    fn from_text(text: &str) -> Self;
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl FromText for $number {
            fn from_text(text: &str) -> Self {
                text.parse().expect(text)
            }
        }
    )+};
}

numbers!(f64, i32, i64, usize);

impl FromText for bool {
    fn from_text(text: &str) -> Self {
        text != "0"
    }
}

impl FromText for Option<usize> {
    fn from_text(text: &str) -> Self {
        (!matches!(text, "-1" | "CULL_NO_LIMIT")).then(|| usize::from_text(text))
    }
}

impl FromText for &[usize] {
    fn from_text(text: &str) -> Self {
        parse_sizes(text).leak()
    }
}
