//! The failures that a World keeps, in the order in which the host is told of them.

use crate::sync::Monitor;
use crate::world::origin::Origin;
use crate::world::revision::Revision;
use crate::{Error, Result};
use crossbeam_utils::CachePadded;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// One failure of a World.
#[derive(Clone, Debug)]
pub struct Failure {
    /// What went wrong. Its message names the origin and the revision too.
    pub error: Error,
    /// Where it happened.
    pub origin: Origin,
    /// What the clock showed when it happened.
    pub revision: Revision,
}

/// The World's status says that there are failures only while `current` is not empty. To keep the
/// two in step, the methods here call back under its mutex, and the status is changed there.
#[derive(Default)]
pub struct Failures {
    /// Those of the World, or of the call that is under way, in the order of their origins.
    current: Monitor<Vec<Failure>>,
    /// Those of the last call, if the World has outlived them.
    outlived: Monitor<Vec<Failure>>,
    /// A worker's failure ends only the call that is under way. Each call sets it as it begins.
    are_confined: CachePadded<AtomicBool>,
    /// Some call has returned the first failure of a failed World to the host.
    is_reported: AtomicBool,
}

impl Failures {
    #[inline(always)]
    pub fn set_confined(&self, are_confined: bool) {
        self.are_confined.store(are_confined, Relaxed);
    }

    pub fn are_confined(&self) -> bool {
        self.are_confined.load(Relaxed)
    }

    /// Keeps a failure, and calls `announce` with the one that is now the first.
    pub fn keep(&self, failure: Failure, announce: impl FnOnce(&Failure)) {
        self.current.with(|current| {
            let place = current.partition_point(|kept| kept.origin <= failure.origin);
            current.insert(place, failure);
            announce(&current[0]);
        });
    }

    /// Calls `visit` with the first failure. False if there is none.
    pub fn visit_first(&self, visit: impl FnOnce(&Failure)) -> bool {
        self.current.with(|current| current.first().map(visit).is_some())
    }

    /// Sets the failures aside as outlived, if `recover` says so. It is given the first.
    pub fn outlive_if(&self, recover: impl FnOnce(&Failure) -> bool) {
        self.current.with(|current| {
            if current.first().is_some_and(recover) {
                self.outlived.with(|outlived| outlived.append(current));
            }
        });
    }

    pub fn forget_outlived(&self) {
        // They are dropped outside the mutex, since that runs the user's code.
        drop(self.outlived.with(std::mem::take));
    }

    /// The first failure, for the host. Only that of a World which `has_failed` counts as reported.
    pub fn report_first(&self, has_failed: impl FnOnce() -> bool) -> Result {
        self.current.with(|current| {
            self.is_reported.store(has_failed(), Relaxed);
            current.first().map_or(Ok(()), |first| Err(first.error.clone()))
        })
    }

    pub fn is_reported(&self) -> bool {
        self.is_reported.load(Relaxed)
    }

    /// The current failures, followed by the outlived ones.
    pub fn all(&self) -> Vec<Failure> {
        self.current.with(|current| {
            self.outlived.with(|outlived| [current.as_slice(), outlived.as_slice()].concat())
        })
    }

    /// Lets go of the user's objects that came with the failures.
    pub fn drop_payloads(&self) {
        self.forget_outlived();
        let strip = |failure: &mut Failure| {
            let plain = Error::new(failure.error.kind(), failure.error.to_string());
            std::mem::replace(&mut failure.error, plain)
        };
        // They are dropped outside the mutex, since that runs the user's code.
        drop(self.current.with(|current| Vec::from_iter(current.iter_mut().map(strip))));
    }
}
