//! Sorts items into bins, on all workers.

use crate::Result;
use crate::advice::{CACHE_LINE, prefetch};
use crate::fallible::make_room;
use crate::world::Driver;

/// Fewer items than this are not worth a tray of their own.
const ITEMS_PER_TRAY: usize = 2048;
/// With more trays than workers, a worker that is late holds up less of the work.
const TRAYS_PER_WORKER: usize = 2;
/// The bins give their memory back when it is this many times what they have ever held at once.
const MOST_WASTE: usize = 8;

/// Into how many parts to divide some work on this many items.
pub(crate) fn trays_for(driver: &Driver, items: usize) -> usize {
    match driver.loop_workers() {
        1 => 1,
        workers => (items / ITEMS_PER_TRAY).clamp(1, TRAYS_PER_WORKER * workers),
    }
}

/// Numbered lists of items. They keep their memory from one use to the next.
pub(crate) struct Bins<T> {
    trays: Vec<Tray<T>>,
    trays_in_use: usize,
    bins_in_use: usize,
    most_items: usize,
}

/// One part of every bin, which one worker fills at a time.
pub(crate) struct Tray<T> {
    bins: Vec<Vec<T>>,
    /// How many items it held, and had room for, when it had been filled.
    items: usize,
    room: usize,
}

impl<T> Tray<T> {
    #[inline]
    pub fn push(&mut self, bin: usize, item: T) -> Result {
        let bin = &mut self.bins[bin];
        make_room(bin, 1)?;
        // The processor does not fetch ahead for so many lists at once.
        prefetch(bin.as_ptr().wrapping_add(bin.len()).wrapping_byte_add(2 * CACHE_LINE));
        bin.push(item);
        Ok(())
    }

    fn begin(&mut self, bins: usize) -> Result {
        if self.bins.len() < bins {
            self.bins.try_reserve_exact(bins - self.bins.len())?;
            self.bins.resize_with(bins, Vec::new);
        }
        self.bins[..bins].iter_mut().for_each(Vec::clear);
        Ok(())
    }
}

impl<T> Default for Bins<T> {
    fn default() -> Self {
        Self { trays: Vec::new(), trays_in_use: 0, bins_in_use: 0, most_items: 0 }
    }
}

impl<T: Send> Bins<T> {
    /// Empties the bins, and calls `pour(source, tray)` for each of `sources`, which have about
    /// `items` to look at in all. The items of one source stay together and in order in each bin.
    #[track_caller]
    pub fn fill(
        &mut self,
        driver: &Driver,
        bins: usize,
        (sources, items): (usize, usize),
        pour: impl Fn(usize, &mut Tray<T>) -> Result + Sync,
    ) -> Result {
        // A popular key makes its bin large, and that can be another bin each time.
        let room: usize = self.trays.iter().map(|tray| tray.room).sum();
        if room > MOST_WASTE * self.most_items.max(ITEMS_PER_TRAY) {
            self.trays.clear();
        }
        let count = trays_for(driver, items).min(sources);
        if self.trays.len() < count {
            self.trays.try_reserve_exact(count - self.trays.len())?;
            self.trays.resize_with(count, || Tray { bins: Vec::new(), items: 0, room: 0 });
        }
        (self.trays_in_use, self.bins_in_use) = (count, bins);
        driver.for_each(&mut self.trays[..count], |_, first, tray| {
            tray.begin(bins)?;
            // Sources that follow each other are often alike in size, so the trays take turns.
            (first..sources).step_by(count).try_for_each(|source| pour(source, tray))?;
            tray.items = tray.bins[..bins].iter().map(Vec::len).sum();
            tray.room = tray.bins.iter().map(Vec::capacity).sum();
            Ok(())
        })?;
        self.most_items = self.most_items.max(self.items());
        Ok(())
    }

    /// Frees the bins on all workers. The number of lists grows with the square of the number of
    /// workers, so one thread would take long.
    #[track_caller]
    pub fn free(mut self, driver: &Driver) -> Result {
        driver.for_each(&mut self.trays, |_, _, tray| {
            tray.bins = Vec::new();
            Ok(())
        })
    }

    /// The number of bins.
    pub fn count(&self) -> usize {
        self.bins_in_use
    }

    /// The number of items in all bins.
    pub fn items(&self) -> usize {
        self.trays[..self.trays_in_use].iter().map(|tray| tray.items).sum()
    }

    /// The items of one bin, in pieces.
    #[inline]
    pub fn pieces(&self, bin: usize) -> impl Iterator<Item = &[T]> + Clone {
        self.trays[..self.trays_in_use].iter().map(move |tray| &*tray.bins[bin])
    }
}
