//! Fetches agents from memory before their turn.

/// How many agents are fetched together. Their misses in the TLB overlap only if the instructions
/// that cause them are close together.
pub const BURST: usize = 32;
/// The fetches stay at least this many agents ahead.
const LEAD: usize = 48;

/// Follows a walk along a list of agents.
pub struct Prefetcher {
    /// How many of the list's items need no fetching any more.
    fetched: usize,
}

impl Prefetcher {
    /// For a list whose first `fetched` items need no fetching.
    #[inline]
    pub fn after(fetched: usize) -> Self {
        Self { fetched }
    }

    /// The walk has come to `position`. Calls `fetch` on the items that are to be fetched now.
    #[inline(always)]
    pub fn advance<T>(&mut self, items: &[T], position: usize, fetch: impl Fn(&T)) {
        if self.fetched < items.len().min(position + LEAD) {
            self.fetch_more(items, position, fetch);
        }
    }

    #[inline(never)]
    fn fetch_more<T>(&mut self, items: &[T], position: usize, fetch: impl Fn(&T)) {
        let start = self.fetched.max(position);
        self.fetched = start + (position + LEAD - start).next_multiple_of(BURST);
        items[start..self.fetched.min(items.len())].iter().for_each(fetch);
    }
}
