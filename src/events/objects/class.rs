//! A type of object, and how its objects lie in memory.

use super::object::{HEADER_ALIGN, HEADER_SIZE};
use crate::Result;
use std::alloc::Layout;

/// No chunk of objects is smaller than this.
pub(super) const SMALLEST_CHUNK: usize = 1 << 18;

/// The host's code for one type. Both methods need an object of that type.
pub(crate) trait ObjectType: Send + Sync + 'static {
    unsafe fn destroy(&self, object: *mut u8) -> Result;

    /// The object with this id was destroyed, and its memory is about to be used again.
    unsafe fn forget(&self, object: *mut u8, id: i32);
}

pub(super) struct Class {
    number: usize,
    name: String,
    layout: Layout,
    /// The bytes from one object to the next. They begin with padding and the header.
    stride: usize,
    code: Box<dyn ObjectType>,
}

impl Class {
    pub fn new(number: usize, name: &str, layout: Layout, code: Box<dyn ObjectType>) -> Self {
        let layout = layout.align_to(HEADER_ALIGN).expect("objects are small").pad_to_align();
        let stride = HEADER_SIZE.next_multiple_of(layout.align()) + layout.size();
        Self { number, name: name.into(), layout, stride, code }
    }

    #[inline]
    pub fn number(&self) -> usize {
        self.number
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The size and alignment of an object, without its header.
    #[inline]
    pub fn layout(&self) -> Layout {
        self.layout
    }

    #[inline]
    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn objects_per_chunk(&self) -> usize {
        SMALLEST_CHUNK.div_ceil(self.stride)
    }

    #[inline]
    pub fn code(&self) -> &dyn ObjectType {
        &*self.code
    }
}
