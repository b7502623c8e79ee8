//! One value for each worker, on cache lines of its own.

use crate::Result;
use crate::fallible::try_push;
use crate::world::Disjoint;
use crossbeam_utils::CachePadded;
use std::{iter, slice};

/// The value of worker 0 is kept apart from the others. Small revisions use only that one, and
/// reach it without a lookup or a loop.
#[derive(Default)]
pub struct PerWorker<T> {
    first: CachePadded<T>,
    others: Vec<CachePadded<T>>,
}

impl<T> PerWorker<T> {
    pub fn new(first: T) -> Self {
        Self { first: first.into(), others: Vec::new() }
    }

    /// Adds values until there is one for each of `workers`.
    pub fn provide(&mut self, workers: usize, mut make: impl FnMut() -> T) -> Result {
        while self.len() < workers {
            try_push(&mut self.others, make().into())?;
        }
        Ok(())
    }

    #[inline]
    pub fn len(&self) -> usize {
        1 + self.others.len()
    }

    #[inline]
    pub fn get(&self, worker: usize) -> &T {
        if worker == 0 { &self.first } else { &self.others[worker - 1] }
    }

    #[inline]
    pub fn get_mut(&mut self, worker: usize) -> &mut T {
        if worker == 0 { &mut self.first } else { &mut self.others[worker - 1] }
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        iter::once(&self.first).chain(&self.others).map(|value| &**value)
    }

    #[inline]
    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut T> {
        iter::once(&mut self.first).chain(&mut self.others).map(|value| &mut **value)
    }

    /// The values of all workers but worker 0.
    #[inline]
    pub fn others(&self) -> impl Iterator<Item = &T> {
        self.others.iter().map(|value| &**value)
    }

    /// The least key of any value.
    #[inline(always)]
    pub fn least(&self, key: impl Fn(&T) -> u64) -> u64 {
        match &self.others[..] {
            [] => key(&self.first),
            [second] => key(&self.first).min(key(second)),
            others => others.iter().map(|value| key(value)).fold(key(&self.first), u64::min),
        }
    }

    #[inline(always)]
    pub fn any(&self, test: impl Fn(&T) -> bool) -> bool {
        test(&self.first) || self.others.iter().any(|value| test(value))
    }

    /// Lends the values to the workers of a loop.
    #[inline]
    pub fn disjoint(&mut self) -> DisjointPerWorker<'_, T> {
        DisjointPerWorker {
            first: Disjoint::new(slice::from_mut(&mut self.first)),
            others: Disjoint::new(&mut self.others),
        }
    }
}

pub struct DisjointPerWorker<'a, T> {
    first: Disjoint<'a, CachePadded<T>>,
    others: Disjoint<'a, CachePadded<T>>,
}

impl<'a, T> DisjointPerWorker<'a, T> {
    /// # Safety
    /// Nobody else may use this worker's value while the result lives.
    #[inline]
    pub unsafe fn get_mut(&self, worker: usize) -> &'a mut T {
        // SAFETY: promised by the caller.
        unsafe { if worker == 0 { self.first.get_mut(0) } else { self.others.get_mut(worker - 1) } }
    }
}
