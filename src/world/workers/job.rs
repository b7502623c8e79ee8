//! A small closure, as the driver posts it to the workers.
//!
//! It travels by value. A worker that followed a pointer into the driver's stack would miss its
//! cache there, and then the driver would miss in turn when it next wrote to its stack.

use crate::Result;
use std::mem::MaybeUninit;

/// What each worker calls with its number. It must fit in four words, as a reference does.
pub(crate) trait Work: Fn(u32) -> Result + Sync + Copy {}
impl<F: Fn(u32) -> Result + Sync + Copy> Work for F {}

type Storage = MaybeUninit<[usize; 4]>;

/// Some [`Work`], without its type and its lifetime.
#[derive(Clone, Copy)]
pub struct Job {
    call: unsafe fn(&Storage, u32) -> Result,
    storage: Storage,
}

impl Job {
    #[inline(always)]
    pub fn new<W: Work>(work: W) -> Self {
        const {
            assert!(size_of::<W>() <= size_of::<Storage>());
            assert!(align_of::<W>() <= align_of::<Storage>());
        }
        unsafe fn call<W: Work>(storage: &Storage, worker: u32) -> Result {
            // SAFETY: `new` has put a `W` there. It is `Copy` and `Sync`, so any thread may copy
            // it.
            unsafe { (*storage.as_ptr().cast::<W>())(worker) }
        }
        let mut storage = Storage::uninit();
        // SAFETY: the storage has the size and the alignment for it.
        unsafe { storage.as_mut_ptr().cast::<W>().write(work) };
        Self { call: call::<W>, storage }
    }

    /// # Safety
    /// Whatever the work borrows must still be alive.
    #[inline(always)]
    pub unsafe fn run(&self, worker: u32) -> Result {
        // SAFETY: the function belongs to this storage, and the caller promises the rest.
        unsafe { (self.call)(&self.storage, worker) }
    }
}
