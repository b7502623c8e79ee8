//! A slice whose elements are written by several workers, each element by one.

use std::marker::PhantomData;

pub(crate) struct Disjoint<'a, T> {
    first: *mut T,
    len: usize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: each element is reached by one thread at a time, which is as good as sending it there.
unsafe impl<T: Send> Sync for Disjoint<'_, T> {}

impl<'a, T> Disjoint<'a, T> {
    pub fn new(slice: &'a mut [T]) -> Self {
        Self { first: slice.as_mut_ptr(), len: slice.len(), borrow: PhantomData }
    }

    /// # Safety
    /// Nobody else may use this element while the result lives.
    #[inline]
    pub unsafe fn get_mut(&self, index: usize) -> &'a mut T {
        assert!(index < self.len);
        // SAFETY: the index is in bounds, and the caller has the element to itself.
        unsafe { &mut *self.first.add(index) }
    }
}
