//! The part of a calendar that holds single slots whose time is near, in four bytes each.

use super::due::Collector;
use crate::Result;
use crate::advice::prefetch;
use crate::events::containers::{PagePool, PagedList, SharedPages, Wheel, bytes_of};
use crate::events::time::Time;
use crate::fallible::{make_room, try_push};

/// How many slots fit in a wheel's bucket, which is one cache line.
const BUFFERED: usize = 13;
/// How many slots a page holds.
const PAGE: usize = 18 * BUFFERED;
/// How many full buffers are moved to their pages together.
const MOST_WAITING: usize = 32;

/// The slots of one time. New ones gather in the bucket itself, and move to a page when it is full.
/// So most entries touch no other cache line.
#[derive(Default)]
struct SlotList {
    buffer: [u32; BUFFERED],
    buffered: u8,
    /// How many full buffers it has moved out. The count stops at the largest `u8`.
    overflows: u8,
    /// The number of its paged list plus one, or 0 if it has never needed one.
    paged_number: u16,
}

impl SlotList {
    #[inline]
    fn has_overflowed(&self) -> bool {
        self.overflows > 0
    }

    #[inline]
    fn buffered(&self) -> &[u32] {
        &self.buffer[..usize::from(self.buffered)]
    }
}

/// Where the slots go that do not fit in their buckets.
struct Overflow {
    lists: Vec<PagedList<u32>>,
    pool: PagePool<u32, PAGE>,
    /// Full buffers, each with the position of its list. They wait here and are then moved together,
    /// so that the cache misses on their pages overlap.
    waiting: Vec<(usize, [u32; BUFFERED])>,
}

impl Overflow {
    /// Takes the slots of a full buffer.
    #[inline(never)]
    fn empty_buffer(&mut self, list: &mut SlotList) -> Result {
        if list.paged_number == 0 {
            try_push(&mut self.lists, PagedList::default())?;
            list.paged_number = self.lists.len() as u16;
        }
        let position = usize::from(list.paged_number) - 1;
        prefetch(&raw const self.lists[position]);
        make_room(&mut self.waiting, 1)?;
        self.waiting.push((position, list.buffer));
        list.buffered = 0;
        list.overflows = list.overflows.saturating_add(1);
        if self.waiting.len() < MOST_WAITING { Ok(()) } else { self.move_to_pages() }
    }

    fn move_to_pages(&mut self) -> Result {
        for &(position, _) in &self.waiting {
            let end = self.lists[position].last_page().as_ptr_range().end;
            prefetch(end);
            prefetch(end.wrapping_add(BUFFERED - 1));
        }
        for (position, buffer) in self.waiting.drain(..) {
            let paged = &mut self.lists[position];
            paged.make_room(BUFFERED, &mut self.pool)?;
            paged.last_page().extend_from_slice(&buffer);
        }
        Ok(())
    }

    /// Gives a list's pages to `visit`, empties them, and says how many slots they had.
    #[inline(never)]
    fn drain(&mut self, list: &mut SlotList, mut visit: impl FnMut(&[u32])) -> Result<usize> {
        self.move_to_pages()?;
        list.overflows = 0;
        let paged = &mut self.lists[usize::from(list.paged_number) - 1];
        let mut count = 0;
        let visit_page = |_: &mut _, page: &[u32]| {
            count += page.len();
            visit(page);
            Ok(())
        };
        paged.drain(&mut self.pool, visit_page, PagePool::give_back)?;
        // Otherwise each bucket of each worker's wheel would come to hold a page.
        paged.release(&mut self.pool);
        Ok(count)
    }
}

pub struct NearSlots {
    wheel: Wheel<SlotList>,
    overflow: Overflow,
}

impl NearSlots {
    pub fn new(start: Time, pages: &SharedPages<u32>) -> Self {
        let overflow =
            Overflow { lists: Vec::new(), pool: PagePool::new(pages), waiting: Vec::new() };
        Self { wheel: Wheel::new(start), overflow }
    }

    #[inline]
    pub fn earliest(&self) -> Time {
        self.wheel.earliest()
    }

    /// As [`Wheel::turn_to`].
    #[inline]
    pub fn turn_to(&mut self, now: Time) {
        self.wheel.turn_to(now);
    }

    /// Gives false, and does nothing, if the wheel declines this time.
    #[inline(always)]
    pub fn add(&mut self, time: Time, slot: u32) -> Result<bool> {
        let empty_if_full = |list: &mut SlotList| {
            let is_full = usize::from(list.buffered) >= BUFFERED;
            if is_full { self.overflow.empty_buffer(list) } else { Ok(()) }
        };
        let Some(list) = self.wheel.list_for(time, empty_if_full)? else { return Ok(false) };
        list.buffer[usize::from(list.buffered)] = slot;
        list.buffered += 1;
        Ok(true)
    }

    /// How many slots the earliest time has. The count stops a little above 3,000. There must be
    /// such a time.
    pub fn first_len(&self) -> usize {
        let list = self.wheel.first();
        usize::from(list.overflows) * BUFFERED + usize::from(list.buffered)
    }

    /// The slots of the earliest time. There must be one.
    pub fn first_slots(&mut self) -> Result<impl Iterator<Item = u32>> {
        self.overflow.move_to_pages()?;
        let list = self.wheel.first();
        let paged =
            list.has_overflowed().then(|| &self.overflow.lists[usize::from(list.paged_number) - 1]);
        Ok(paged.into_iter().flat_map(PagedList::pages).chain([list.buffered()]).flatten().copied())
    }

    /// Moves the slots of the earliest time to `due`, and says how many there were.
    #[inline(always)]
    pub fn take_first(&mut self, due: &mut impl Collector) -> Result<usize> {
        let list = self.wheel.take_first();
        let paged = if list.has_overflowed() {
            self.overflow.drain(list, |slots| due.add_slots(slots))?
        } else {
            0
        };
        due.add_slots(list.buffered());
        Ok(paged + usize::from(std::mem::take(&mut list.buffered)))
    }

    /// Forgets the slots of the earliest time, and says how many there were.
    pub fn drop_first(&mut self) -> Result<usize> {
        let list = self.wheel.take_first();
        let paged = if list.has_overflowed() { self.overflow.drain(list, |_| ())? } else { 0 };
        Ok(paged + usize::from(std::mem::take(&mut list.buffered)))
    }

    pub fn bytes(&self) -> usize {
        let Overflow { lists, pool, waiting } = &self.overflow;
        let in_lists: usize = lists.iter().map(PagedList::bytes).sum();
        self.wheel.bytes() + bytes_of(lists) + in_lists + pool.bytes() + bytes_of(waiting)
    }
}
