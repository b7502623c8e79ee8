//! rayon and parking_lot behind the C functions of `benches/rust_peers.h`.

use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;
use rayon::iter::ParallelIterator;
use std::ops::Range;

/// The caller's pointer, which is only handed back.
type User = usize;

#[unsafe(no_mangle)]
extern "C" fn rayon_install(threads: usize, body: extern "C" fn(User), user: User) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    pool.expect("cannot start rayon's threads").install(|| body(user));
}

#[unsafe(no_mangle)]
extern "C" fn rayon_broadcast(body: extern "C" fn(User, usize), user: User) {
    rayon::broadcast(|context| body(user, context.index()));
}

/// Splits as adaptively as `into_par_iter`, but hands over whole ranges.
#[unsafe(no_mangle)]
extern "C" fn rayon_for(count: usize, body: extern "C" fn(User, usize, usize), user: User) {
    let halve = |range: Range<usize>| match range.start + range.len() / 2 {
        middle if middle == range.start => (range, None),
        middle => (range.start..middle, Some(middle..range.end)),
    };
    rayon::iter::split(0..count, halve).for_each(|range| body(user, range.start, range.end));
}

const _: () = assert!(size_of::<RawMutex>() == 1);

#[unsafe(no_mangle)]
extern "C" fn parking_lot_lock(mutex: &RawMutex) {
    mutex.lock();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn parking_lot_unlock(mutex: &RawMutex) {
    // SAFETY: the caller holds it.
    unsafe { mutex.unlock() }
}
