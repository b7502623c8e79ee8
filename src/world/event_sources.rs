//! Things that have work of their own at certain revisions, such as event engines.
//!
//! A host that moves the clock itself asks for the next such revision in its serial phase, and has
//! the work done in the serial phase of that revision.

use super::driver::Driver;
use super::revision::Revision;
use crate::Result;
use std::sync::Arc;

pub(crate) trait EventSource: Send + Sync {
    /// Runs the user's code that has been put off, and says whether there was any. That code may
    /// give work to any source.
    fn settle(&self, _: &Driver) -> Result<bool> {
        Ok(false)
    }

    /// The first revision that may have work, once all sources have settled. There is none before it.
    fn earliest(&self, driver: &Driver) -> Result<Option<Revision>>;

    /// Whether the revision that [`Self::earliest`] gave has work. If not, `earliest` moves on.
    fn confirm(&self, driver: &Driver, revision: Revision) -> Result<bool>;

    /// Does the work of the clock's revision, if there is any left.
    fn run(&self, driver: &Driver) -> Result;
}

/// The first revision before `end` at which any of the sources has work.
///
/// They are all searched one revision at a time, so that none looks beyond the revision that runs
/// next. Work can then still be added for any later one.
pub(super) fn next_work_before(
    driver: &Driver,
    sources: &[Arc<dyn EventSource>],
    end: Revision,
) -> Result<Option<Revision>> {
    let settle =
        |any: bool, source: &Arc<dyn EventSource>| source.settle(driver).map(|it| it | any);
    while sources.iter().try_fold(false, settle)? {}
    loop {
        let candidates = sources.iter().map(|source| source.earliest(driver));
        let candidates = candidates.collect::<Result<Vec<_>>>()?;
        let first = candidates.iter().flatten().copied().min();
        let Some(first) = first.filter(|&first| first < end) else {
            return Ok(None);
        };
        for (source, &candidate) in sources.iter().zip(&candidates) {
            if candidate == Some(first) && source.confirm(driver, first)? {
                return Ok(Some(first));
            }
        }
    }
}
