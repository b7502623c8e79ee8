//! A slice whose elements are written by several workers, each element by one.

use std::marker::PhantomData;
use std::slice;

pub(crate) struct Disjoint<'a, T> {
    first: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: each element is reached by one thread at a time, which is as good as sending it there.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}
// SAFETY: it stands for a mutable borrow of the elements, which could be sent.
unsafe impl<T: Send> Send for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { first: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// # Safety
    /// Nobody else may use this element while the result lives.
    #[inline]
    pub unsafe fn get_mut(&self, index: usize) -> &'a mut T {
        // SAFETY: promised by the caller.
        unsafe { &mut self.slice_mut(index, 1)[0] }
    }

    /// # Safety
    /// Nobody else may use these elements while the result lives.
    #[inline]
    pub unsafe fn slice_mut(&self, start: usize, len: usize) -> &'a mut [T] {
        // SAFETY: the elements are in bounds, and the caller has them to itself.
        unsafe { slice::from_raw_parts_mut(self.at(start, len), len) }
    }

    /// # Safety
    /// Nobody may write these elements while the result lives.
    #[inline]
    pub unsafe fn slice(&self, start: usize, len: usize) -> &'a [T]
    where
        T: Sync,
    {
        // SAFETY: the elements are in bounds, and nobody writes them.
        unsafe { slice::from_raw_parts(self.at(start, len), len) }
    }

    #[inline]
    fn at(&self, start: usize, len: usize) -> *mut T {
        assert!(len <= self.len && start <= self.len - len);
        self.first.wrapping_add(start)
    }
}
