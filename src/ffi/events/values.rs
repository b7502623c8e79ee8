//! Handles of agents, their answers and their births, as C has them.

use crate::Result;
use crate::events::{Birth, Next, Raw};
use crate::ffi::pointer::array;
use crate::ffi::world::wg_revision;
use std::ffi::c_void;

/// The handle of an agent. It is never 0, and never given out twice.
pub type wg_agent = u64;

/// As an iteration: no event, until the agent is rescheduled.
pub const WG_SLEEP: i64 = 0x7fff_ffff_ffff_ffff;
/// As an iteration: the agent is freed.
pub const WG_FREE: i64 = 0x7fff_ffff_ffff_fffe;

const _: () = assert!(Next::SLEEP.revision().iteration == WG_SLEEP);
const _: () = assert!(Next::FREE.revision().iteration == WG_FREE);

/// An agent to be made.
#[repr(C)]
pub struct wg_birth {
    /// The number of its type.
    pub agent_type: u32,
    /// The number of its callback.
    pub callback: u32,
    /// Its first event, or the iteration `WG_SLEEP`.
    pub first: wg_revision,
    /// Its first bytes, or what the type's constructor takes. A copy is aligned to 16 bytes.
    pub argument: *const c_void,
    /// Bytes of the argument. It may be 0.
    pub argument_size: usize,
}

#[inline]
pub(super) fn next(revision: wg_revision) -> Next {
    Next::at(revision.iteration, revision.sub_iteration)
}

#[inline]
pub(super) unsafe fn raw<'a>(bytes: *const c_void, size: usize, name: &str) -> Result<&'a Raw> {
    // SAFETY: promised by the caller.
    unsafe { array(bytes.cast(), size, name) }
}

impl wg_birth {
    #[inline]
    pub(super) unsafe fn convert(&self) -> Result<(Birth, &Raw)> {
        let Self { agent_type, callback, first, argument, argument_size } = *self;
        // SAFETY: promised by the caller.
        let argument = unsafe { raw(argument, argument_size, "wg_birth.argument") }?;
        Ok((Birth { agent_type, callback, first: next(first) }, argument))
    }
}
