//! Reads the test vectors that all languages share.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::iter::repeat;
use std::str::FromStr;

use cullkit::{Buffer, Context, Element, Result, Tensor, TensorMut};

const VECTORS: &str = include_str!("../../../../../tests/vectors/vectors.txt");

pub struct Case {
    pub name: &'static str,
    pub operator: &'static str,
    /// `None` for a backward pass.
    pub output_shape: Option<Vec<usize>>,
    pub options: Vec<(&'static str, String)>,
    pub inputs: BTreeMap<&'static str, Array>,
    pub expected: BTreeMap<&'static str, Array>,
}

pub struct Array {
    shape: Vec<usize>,
    values: Values,
}

enum Values {
    Float32(Buffer<f32>),
    Int8(Buffer<i8>),
    Uint8(Buffer<u8>),
    Int32(Buffer<i32>),
    Int64(Buffer<i64>),
}

pub fn read_cases(context: &Context) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Vec::new();
    for line in VECTORS.lines().filter(|line| !line.starts_with('#')) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["case", name, operator, shape, ref options @ ..] => cases.push(Case {
                name,
                operator,
                output_shape: (shape != "-").then(|| parse_sizes(shape)),
                options: parse_options(options),
                inputs: BTreeMap::new(),
                expected: BTreeMap::new(),
            }),
            [role @ ("in" | "out"), field, dtype, shape, ref values @ ..] => {
                let case = cases.last_mut().expect("a tensor follows a case");
                let arrays = if role == "in" {
                    &mut case.inputs
                } else {
                    &mut case.expected
                };
                arrays.insert(field, Array::parse(context, dtype, shape, values)?);
            }
            _ => panic!("unknown line: {line}"),
        }
    }
    Ok(cases)
}

/// Joins the scales and zero points, which Rust takes together, as `quantization=scale:zero,...`.
fn parse_options(words: &[&'static str]) -> Vec<(&'static str, String)> {
    let mut options: BTreeMap<_, _> = words
        .iter()
        .map(|word| word.split_once('=').unwrap())
        .map(|(name, text)| (name, text.to_owned()))
        .collect();
    if let Some(scales) = options.remove("quantization_scales") {
        let zeros = options.remove("zero_points").unwrap_or("0".into());
        let pairs = scales.split(',').zip(zeros.split(',').chain(repeat("0")));
        let pairs: Vec<_> = pairs
            .map(|(scale, zero)| format!("{scale}:{zero}"))
            .collect();
        options.insert("quantization", pairs.join(","));
    }
    options.into_iter().collect()
}

impl Case {
    /// The inputs `list[0]`, `list[1]` and so on.
    pub fn levels(&self, list: &str) -> impl Iterator<Item = &Array> {
        (0..).map_while(move |level| self.inputs.get(format!("{list}[{level}]").as_str()))
    }
}

fn parse_sizes(text: &str) -> Vec<usize> {
    text.split(',').map(|size| size.parse().unwrap()).collect()
}

impl Array {
    fn parse(context: &Context, dtype: &str, shape: &str, words: &[&str]) -> Result<Self> {
        fn upload<T: Element + FromStr<Err: Debug>>(
            context: &Context,
            words: &[&str],
        ) -> Result<Buffer<T>> {
            let values: Vec<T> = words.iter().map(|word| word.parse().unwrap()).collect();
            Buffer::from_slice(context, &values)
        }
        let values = match dtype {
            "float32" => Values::Float32(upload(context, words)?),
            "int8" => Values::Int8(upload(context, words)?),
            "uint8" => Values::Uint8(upload(context, words)?),
            "int32" => Values::Int32(upload(context, words)?),
            "int64" => Values::Int64(upload(context, words)?),
            _ => panic!("unknown dtype: {dtype}"),
        };
        let shape = parse_sizes(shape);
        Ok(Self { shape, values })
    }

    /// Of the same type and shape, and full of a value that shows where nothing was written.
    pub fn unwritten(&self, context: &Context) -> Result<Self> {
        let len = self.shape.iter().product();
        let values = match self.values {
            Values::Float32(_) => Values::Float32(Buffer::from_slice(context, &vec![-77.; len])?),
            Values::Int8(_) => Values::Int8(Buffer::from_slice(context, &vec![-77; len])?),
            Values::Uint8(_) => Values::Uint8(Buffer::from_slice(context, &vec![77; len])?),
            Values::Int32(_) => Values::Int32(Buffer::from_slice(context, &vec![-77; len])?),
            Values::Int64(_) => Values::Int64(Buffer::from_slice(context, &vec![-77; len])?),
        };
        Ok(Self {
            shape: self.shape.clone(),
            values,
        })
    }

    pub fn bits(&self) -> Result<Vec<i64>> {
        Ok(match &self.values {
            Values::Float32(buffer) => buffer
                .to_vec()?
                .iter()
                .map(|value| value.to_bits().into())
                .collect(),
            Values::Int8(buffer) => buffer.to_vec()?.into_iter().map(i64::from).collect(),
            Values::Uint8(buffer) => buffer.to_vec()?.into_iter().map(i64::from).collect(),
            Values::Int32(buffer) => buffer.to_vec()?.into_iter().map(i64::from).collect(),
            Values::Int64(buffer) => buffer.to_vec()?,
        })
    }
}

impl<'a> From<&'a Array> for Tensor<'a> {
    fn from(array: &'a Array) -> Self {
        match &array.values {
            Values::Float32(buffer) => Tensor::new(buffer, &array.shape),
            Values::Int8(buffer) => Tensor::new(buffer, &array.shape),
            Values::Uint8(buffer) => Tensor::new(buffer, &array.shape),
            Values::Int32(buffer) => Tensor::new(buffer, &array.shape),
            Values::Int64(buffer) => Tensor::new(buffer, &array.shape),
        }
        .unwrap()
    }
}

impl<'a> From<&'a mut Array> for TensorMut<'a> {
    fn from(array: &'a mut Array) -> Self {
        match &mut array.values {
            Values::Float32(buffer) => TensorMut::new(buffer, &array.shape),
            Values::Int8(buffer) => TensorMut::new(buffer, &array.shape),
            Values::Uint8(buffer) => TensorMut::new(buffer, &array.shape),
            Values::Int32(buffer) => TensorMut::new(buffer, &array.shape),
            Values::Int64(buffer) => TensorMut::new(buffer, &array.shape),
        }
        .unwrap()
    }
}
