//! What tensors of both kinds share: a layout, checked against its storage.

use std::ops::Range;
use std::ptr;

use crate::pending::Pending;
use crate::storage::Region;
use crate::{Element, Error, Memory, Result, sys};

#[derive(Clone, Debug)]
pub(crate) struct View<'a> {
    region: Region<'a>,
    /// In elements, and within the region.
    offset: usize,
    shape: Vec<i64>,
    strides: Option<Vec<i64>>,
}

impl<'a> View<'a> {
    pub(crate) fn row_major(region: Region<'a>, shape: &[usize]) -> Result<Self> {
        let needed = shape
            .iter()
            .fold(1, |count: usize, &size| count.saturating_mul(size));
        if needed > region.len {
            return Err(Error::invalid(format!(
                "shape: expected at most {} elements, got {shape:?}",
                region.len
            )));
        }
        Ok(Self::unchecked(region, 0, shape, None))
    }

    pub(crate) fn strided(
        region: Region<'a>,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        expect_stride_for_each_axis(shape, strides)?;
        if shape.contains(&0) {
            return Self::row_major(region, shape);
        }
        let (mut first, mut last) = (offset as i128, offset as i128);
        for (&size, &stride) in shape.iter().zip(strides) {
            let span = (size as i128 - 1) * stride as i128;
            first = first.saturating_add(span.min(0));
            last = last.saturating_add(span.max(0));
        }
        if first < 0 || last >= region.len as i128 {
            return Err(Error::invalid(format!(
                "strides: expected to stay within {} elements, got positions {first} to {last}",
                region.len
            )));
        }
        Ok(Self::unchecked(region, offset, shape, Some(strides)))
    }

    /// For memory whose extent someone else vouches for. Strides must be as many as the axes.
    pub(crate) fn foreign<T: Element>(
        data: *const T,
        memory: Memory,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Self {
        Self::unchecked(Region::untracked(data, 0, memory), 0, shape, strides)
    }

    // A size beyond i64 turns negative, which C refuses.
    fn unchecked(
        region: Region<'a>,
        offset: usize,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Self {
        Self {
            region,
            offset,
            shape: shape.iter().map(|&size| size as i64).collect(),
            strides: strides.map(|strides| strides.iter().map(|&stride| stride as i64).collect()),
        }
    }

    pub(crate) fn pending(&self) -> Option<&'a Pending> {
        self.region.pending
    }

    pub(crate) fn memory(&self) -> Memory {
        self.region.memory
    }

    pub(crate) fn holds<T: Element>(&self) -> bool {
        let dtype = self.region.dtype;
        (dtype.code, dtype.bits) == (T::DTYPE.code, T::DTYPE.bits)
    }

    /// The number of elements, which saturates.
    pub(crate) fn len(&self) -> usize {
        let sizes = self.shape.iter().map(|&size| size as usize);
        sizes.fold(1, usize::saturating_mul)
    }

    /// The address that the view was made from.
    pub(crate) fn storage(&self) -> *const u8 {
        self.region.data
    }

    pub(crate) fn first_element(&self) -> *const u8 {
        self.storage()
            .wrapping_add(self.offset * self.element_bytes())
    }

    /// From the lowest element to the end of the highest. `None` without elements or without data.
    pub(crate) fn addresses(&self) -> Option<Range<usize>> {
        if self.len() == 0 || self.storage().is_null() {
            return None;
        }
        let (mut before, mut after) = (0, self.len());
        if let Some(strides) = &self.strides {
            after = 1;
            for (&size, &stride) in self.shape.iter().zip(strides) {
                let side = if stride < 0 { &mut before } else { &mut after };
                *side += (size as usize - 1) * stride.unsigned_abs() as usize;
            }
        }
        let (first, bytes) = (self.first_element().addr(), self.element_bytes());
        Some(first - before * bytes..first + after * bytes)
    }

    /// Keeps the layout, and takes a copy of the elements in place of the storage.
    pub(crate) fn move_to(&mut self, first_element: *mut u8, memory: Memory) {
        self.region = Region {
            data: first_element,
            len: 0,
            memory,
            pending: None,
            ..self.region
        };
        self.offset = 0;
    }

    fn element_bytes(&self) -> usize {
        usize::from(self.region.dtype.bits / 8)
    }

    /// The result points into `self`.
    pub(crate) fn to_dlpack(&self) -> sys::DLTensor {
        let Region {
            data,
            dtype,
            memory,
            ..
        } = self.region;
        sys::DLTensor {
            data: data.cast(),
            device: memory.to_dlpack(),
            ndim: self.shape.len().try_into().unwrap_or(i32::MAX),
            dtype,
            shape: self.shape.as_ptr().cast_mut(),
            strides: self
                .strides
                .as_ref()
                .map_or(ptr::null(), Vec::as_ptr)
                .cast_mut(),
            byte_offset: (self.offset * self.element_bytes()) as u64,
        }
    }
}

/// C takes null for a tensor that is absent.
pub(crate) fn pointer_or_null(tensor: &Option<sys::DLTensor>) -> *const sys::DLTensor {
    tensor.as_ref().map_or(ptr::null(), ptr::from_ref)
}

pub(crate) fn expect_stride_for_each_axis(shape: &[usize], strides: &[isize]) -> Result<()> {
    if strides.len() == shape.len() {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "strides: expected one for each axis of {shape:?}, got {strides:?}"
    )))
}
