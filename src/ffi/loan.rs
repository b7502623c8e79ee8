//! Views that are valid only during one callback, on its thread.
//!
//! A view is known by its address and is never read, so one that was kept too long or passed to
//! another thread is an error and never a wild read.

use crate::{Error, Result};
use std::cell::Cell;
use std::ptr;
use std::thread::LocalKey;

/// The view that a thread has lent out, and the object behind it.
pub(super) struct Loan<View>(Cell<(*const View, *mut ())>);

impl<View> Loan<View> {
    pub const fn none() -> Self {
        Self(Cell::new((ptr::null(), ptr::null_mut())))
    }
}

/// A C type that stands for an object of the library during a callback.
pub(super) trait Lent: Sized + 'static {
    const NAME: &str;
    const LOAN: &LocalKey<Loan<Self>>;
}

/// Makes `view` stand for `object` while `body` runs.
#[inline]
pub(super) fn lend<V: Lent, T>(view: *const V, object: *mut (), body: impl FnOnce() -> T) -> T {
    V::LOAN.with(|Loan(loan)| {
        let _outer = scopeguard::guard(loan.replace((view, object)), |outer| loan.set(outer));
        body()
    })
}

/// The object that [`lend`], further up this thread's stack, was given with `view`.
#[inline]
pub(super) fn behind<V: Lent>(view: *const V) -> Result<*mut ()> {
    #[cold]
    #[inline(never)]
    fn refuse(name: &str, null: bool) -> Error {
        let fault = "from a callback that has returned, or that runs on another thread";
        Error::invalid(format!("the {name} is {}", if null { "null" } else { fault }))
    }
    let ((lent, object), null) = (V::LOAN.with(|loan| loan.0.get()), view.is_null());
    if ptr::eq(view, lent) && !null { Ok(object) } else { Err(refuse(V::NAME, null)) }
}
