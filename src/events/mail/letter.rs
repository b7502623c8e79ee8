//! Letters as they lie in memory: an envelope and then the message, in units of 16 bytes.

use crate::Result;
use crate::events::Agent;
use crate::events::agents::{Agents, CACHED_AGENTS};
use crate::events::buckets::{Buckets, Span};
use crate::events::memory::{Raw, bytes_of, copy_fresh};
use crate::events::time::{END, Time};
use crate::fallible::make_room;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

pub const LARGEST_MESSAGE: usize = 1024;
/// As a letter's time: the first revision that has not run, whichever that turns out to be.
pub const SOON: Time = END;

const SIZE_BITS: u32 = LARGEST_MESSAGE.ilog2() + 1;
const UNIT: usize = size_of::<Unit>();
/// Every letter has at least these units, which are copied without a call.
const SHORTEST: usize = size_of::<Head>() / UNIT + 1;
/// Units in a page of a [`Timetable`]. The longest letter has 66.
const PAGE: usize = 96;

#[repr(C, align(16))]
#[derive(Clone, Copy)]
struct Unit(MaybeUninit<[u8; 16]>);

#[derive(Clone, Copy)]
pub struct Envelope {
    pub from: Agent,
    pub to: Agent,
    /// When it arrives, or [`SOON`].
    pub time: Time,
}

#[repr(C, align(16))]
struct Head {
    envelope: Envelope,
    /// The stamp above the size of the message.
    stamp_and_size: u64,
}

/// The units of a letter whose message has this size.
#[inline]
fn units_for(size: usize) -> usize {
    SHORTEST + size.saturating_sub(1) / UNIT
}

/// A letter in a [`Bag`] or a [`Timetable`].
#[derive(Clone, Copy)]
pub struct Letter<'a>(*const Head, PhantomData<&'a [Unit]>);

// SAFETY: it stands for a shared reference to plain bytes.
unsafe impl Send for Letter<'_> {}
// SAFETY: as above.
unsafe impl Sync for Letter<'_> {}

impl<'a> Letter<'a> {
    #[inline]
    fn head(self) -> &'a Head {
        // SAFETY: it points to a letter that `Bag::push` wrote, or to a copy of one.
        unsafe { &*self.0 }
    }

    #[inline]
    pub fn envelope(self) -> &'a Envelope {
        &self.head().envelope
    }

    /// Letters of one revision are delivered in this order. Equal ones come from one outbox.
    #[inline]
    pub fn rank(self) -> (Time, u64) {
        (self.envelope().time, self.head().stamp_and_size >> SIZE_BITS)
    }

    /// It is aligned to 16 bytes.
    #[inline]
    pub fn message(self) -> &'a Raw {
        let size = self.head().stamp_and_size as usize % (1 << SIZE_BITS);
        // SAFETY: so many bytes follow the head.
        unsafe { slice::from_raw_parts(self.0.add(1).cast(), size) }
    }

    #[inline]
    pub fn prefetch(self) {
        crate::advice::prefetch(self.0);
        crate::advice::prefetch(self.0.wrapping_add(1));
    }

    #[inline]
    fn units(self) -> usize {
        units_for(self.message().len())
    }
}

/// The letters in a bag or a page. Those hold nothing but whole letters.
#[inline]
fn letters_in(units: &[Unit]) -> impl Iterator<Item = Letter<'_>> {
    let mut rest = units.as_ptr_range();
    std::iter::from_fn(move || {
        let letter = (!rest.is_empty()).then_some(Letter(rest.start.cast(), PhantomData))?;
        rest.start = rest.start.wrapping_add(letter.units());
        Some(letter)
    })
}

/// Letters in the order in which they were added.
#[derive(Default)]
pub struct Bag(Vec<Unit>);

/// How full a [`Bag`] was.
#[derive(Clone, Copy)]
pub struct Level(usize);

impl Bag {
    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope, stamp: u64, message: &Raw) -> Result {
        assert!(message.len() <= LARGEST_MESSAGE);
        let (start, units) = (self.0.len(), units_for(message.len()));
        make_room(&mut self.0, units)?;
        let stamp_and_size = stamp << SIZE_BITS | message.len() as u64;
        // SAFETY: there is room for the head and the message, and units need no initialisation.
        unsafe {
            let head = self.0.as_mut_ptr().add(start).cast::<Head>();
            head.write(Head { envelope, stamp_and_size });
            self.0.set_len(start + units);
            copy_fresh(message, head.add(1).cast());
        }
        Ok(())
    }

    #[inline]
    pub fn letters(&self) -> impl Iterator<Item = Letter<'_>> {
        letters_in(&self.0)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// No fewer than the letters that it has.
    #[inline]
    pub fn most_letters(&self) -> usize {
        self.0.len() / SHORTEST
    }

    pub fn level(&self) -> Level {
        Level(self.0.len())
    }

    /// Drops the later letters.
    ///
    /// # Safety
    /// The level must be this bag's own, and the bag must only have grown since.
    pub unsafe fn go_back_to(&mut self, level: Level) {
        self.0.truncate(level.0);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn bytes(&self) -> usize {
        bytes_of(&self.0)
    }
}

/// Letters by their time. Those of one time stay in the order in which they were added.
pub struct Timetable(Buckets<Unit, PAGE>);

impl Default for Timetable {
    fn default() -> Self {
        Self(Buckets::new(0, &Default::default()))
    }
}

impl Timetable {
    /// Moves the bag's letters here. After an error, those that are left are still in the bag.
    #[inline]
    pub fn add_all(&mut self, bag: &mut Bag) -> Result {
        let mut moved = 0;
        let add = |letter| file(&mut self.0, letter).map(|()| moved += letter.units());
        let result = bag.letters().try_for_each(add);
        match result {
            Ok(()) => bag.clear(),
            Err(_) => drop(bag.0.drain(..moved)),
        }
        result
    }

    /// The time of the earliest letter, or [`END`].
    #[inline]
    pub fn earliest(&self) -> Time {
        self.0.earliest()
    }

    /// Moves the letters of `now`, which none is before, to the bag.
    #[inline]
    pub fn take(&mut self, now: Time, agents: &Agents, bag: &mut Bag) -> Result {
        while self.earliest() == now {
            let take_page = |page: &[Unit]| {
                make_room(&mut bag.0, page.len())?;
                bag.0.extend_from_slice(page);
                Ok(())
            };
            self.0.open_first(take_page, |buckets, page, span: Span| {
                // Receivers whose revisions have few letters would each be waited for alone.
                if agents.are_many() && span.full_pages < CACHED_AGENTS / (PAGE / SHORTEST) {
                    letters_in(page)
                        .for_each(|letter| agents.prefetch(letter.envelope().to.slot()));
                }
                letters_in(page).try_for_each(|letter| file(buckets, letter))
            })?;
        }
        Ok(())
    }

    pub fn letters(&self) -> impl Iterator<Item = Letter<'_>> {
        self.0.pages().flat_map(letters_in)
    }

    pub fn bytes(&self) -> usize {
        self.0.bytes()
    }
}

#[inline(always)]
fn file(buckets: &mut Buckets<Unit, PAGE>, letter: Letter) -> Result {
    let units = letter.units();
    let page = buckets.page_for(letter.envelope().time, units)?;
    // SAFETY: the page has room for the letter's units, and is not where the letter lies.
    unsafe {
        let (from, to) = (letter.0.cast::<Unit>(), page.as_mut_ptr().add(page.len()));
        page.set_len(page.len() + units);
        ptr::copy_nonoverlapping(from, to, SHORTEST);
        if units > SHORTEST {
            ptr::copy_nonoverlapping(from.add(SHORTEST), to.add(SHORTEST), units - SHORTEST);
        }
        crate::advice::prefetch(to.wrapping_add(units + SHORTEST));
    }
    Ok(())
}
