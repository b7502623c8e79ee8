//! The list in which messages wait for the next tick, and from which they are delivered.

use super::message::{Address, Message};
use super::page::{PAGE, Page};
use crate::Result;
use crate::error::require;
use crate::fallible::{deserialize_list, try_extend, try_push};
use serde::{Deserialize, Serialize};

const MAX_MESSAGES: usize = i32::MAX as usize;
/// With this many, the number after the last message's still fits in 32 bits.
const MAX_PAGES: usize = u32::MAX as usize / PAGE;

/// Messages in the order in which they were sent.
///
/// A message's *number* gives its page and its place on that. Numbers ascend, but they have gaps,
/// since outboxes are joined without filling up their last pages.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Outbox {
    #[serde(deserialize_with = "deserialize_list")]
    pages: Vec<Page>,
    count: usize,
    /// These are kept only for their memory.
    #[serde(skip)]
    spare_pages: Vec<Page>,
}

/// Refuses more messages than one tick can deliver.
fn check_limits(messages: usize, pages: usize) -> Result {
    require!(
        messages <= MAX_MESSAGES && pages <= MAX_PAGES,
        "a tick can send only {MAX_MESSAGES} messages"
    );
    Ok(())
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn count(&self) -> usize {
        self.count
    }

    /// How many messages are to an id.
    pub(super) fn count_to_ids(&self) -> usize {
        self.pages.iter().map(Page::count_to_ids).sum()
    }

    pub(super) fn page_count(&self) -> usize {
        self.pages.len()
    }

    /// The number that the next message will get. Those sent after it get the ones that follow.
    #[inline]
    pub fn next_number(&self) -> u32 {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len()) as u32
    }

    #[inline]
    pub fn send(&mut self, source: Option<u64>, to: Address, data: &[u8]) -> Result {
        match self.pages.last_mut() {
            Some(page) if page.len() < PAGE => page.push(source, to, data)?,
            _ => self.send_on_new_page(source, to, data)?,
        }
        self.count += 1;
        Ok(())
    }

    #[cold]
    fn send_on_new_page(&mut self, source: Option<u64>, to: Address, data: &[u8]) -> Result {
        check_limits(self.count + 1, self.pages.len() + 1)?;
        let mut page = match (self.spare_pages.pop(), self.pages.last()) {
            (Some(spare), _) => spare.emptied(),
            (None, Some(last)) => last.successor()?,
            (None, None) => Page::default(),
        };
        page.push(source, to, data)?;
        try_push(&mut self.pages, page)
    }

    /// Takes back the messages that were sent since [`Self::next_number`] gave `number`.
    pub fn truncate(&mut self, number: u32) {
        let (page, place) = locate(number);
        if let Some(last) = self.pages.get_mut(page).filter(|_| place > 0) {
            self.count -= last.len() - place;
            last.truncate(place);
        }
        let dropped = self.pages.drain((number as usize).div_ceil(PAGE)..);
        self.count -= dropped.map(|page| page.len()).sum::<usize>();
    }

    /// Refuses `other` if one tick could not deliver the messages of both.
    pub(super) fn check_room_for(&self, other: &Self) -> Result {
        check_limits(self.count + other.count, self.pages.len() + other.pages.len())
    }

    /// Takes over the messages of `other`.
    pub fn absorb(&mut self, other: &mut Self) -> Result {
        if other.is_empty() {
            return Ok(());
        }
        self.check_room_for(other)?;
        // Each page takes a full page of numbers, so a few messages are copied instead.
        if other.count < PAGE && !self.is_empty() {
            let first = self.next_number();
            let copied =
                other.messages().try_for_each(|(source, to, data)| self.send(source, to, data));
            copied.inspect_err(|_| self.truncate(first))?;
            other.count = 0;
            return try_extend(&mut other.spare_pages, other.pages.drain(..));
        }
        self.pages.try_reserve(other.pages.len())?;
        self.pages.append(&mut other.pages);
        self.count += std::mem::take(&mut other.count);
        Ok(())
    }

    /// Gives up the messages, so that other outboxes can [reuse](Self::reuse) their memory.
    pub(super) fn into_pages(self) -> Vec<Page> {
        self.pages
    }

    /// Makes these the pages whose memory it uses next, in place of any that it has not used.
    pub fn reuse(&mut self, pages: impl Iterator<Item = Page>) -> Result {
        self.spare_pages.clear();
        try_extend(&mut self.spare_pages, pages)
    }

    /// Whether a message has this number.
    pub(super) fn has(&self, number: u32) -> bool {
        let (page, place) = locate(number);
        place < self.pages[page].len()
    }

    pub(super) fn numbers(&self) -> impl Iterator<Item = u32> {
        (0..self.next_number()).filter(|&number| self.has(number))
    }

    /// Each message's source, address and content.
    pub fn messages(&self) -> impl Iterator<Item = (Option<u64>, Address, &[u8])> {
        self.numbers().map(|number| self.get(number))
    }

    /// Copies of some messages.
    pub(super) fn select(&self, numbers: &[u32]) -> Result<Self> {
        let mut selection = Self::default();
        for (source, to, data) in numbers.iter().map(|&number| self.get(number)) {
            selection.send(source, to, data)?;
        }
        Ok(selection)
    }

    /// The number and the receiver of each message to an id.
    pub(super) fn addressees(&self) -> impl Iterator<Item = (u32, u64)> {
        (0..self.pages.len()).flat_map(|page| self.addressees_on(page))
    }

    /// As [`Self::addressees`], for one page.
    #[inline]
    pub(super) fn addressees_on(&self, page: usize) -> impl Iterator<Item = (u32, u64)> {
        let messages = &self.pages[page];
        (0..messages.len())
            .filter_map(move |place| Some((number_at(page, place), messages.addressee_of(place)?)))
    }

    /// The region and the number of each message to a region.
    pub(super) fn regions(&self) -> impl Iterator<Item = (Address, u32)> {
        self.pages.iter().enumerate().flat_map(|(page, messages)| {
            messages.regions().map(move |(place, region)| (region, number_at(page, place)))
        })
    }

    /// The id that sent a message, or `None` for the host.
    #[inline]
    pub(super) fn source_of(&self, number: u32) -> Option<u64> {
        let (page, place) = locate(number);
        self.pages[page].source_of(place)
    }

    /// The id that a message is to, or `None` for a region.
    #[inline]
    pub(super) fn addressee_of(&self, number: u32) -> Option<u64> {
        let (page, place) = locate(number);
        self.pages[page].addressee_of(place)
    }

    /// A message as the entity in a row sees it.
    #[inline]
    pub(super) fn open(&self, number: u32, row: usize) -> Message<'_> {
        let (page, place) = locate(number);
        self.pages[page].open(place, row)
    }

    fn get(&self, number: u32) -> (Option<u64>, Address, &[u8]) {
        let (page, place) = locate(number);
        let page = &self.pages[page];
        (page.source_of(place), page.address_of(place), page.data_of(place))
    }
}

/// The page of a message, and its place on that.
#[inline]
fn locate(number: u32) -> (usize, usize) {
    (number as usize / PAGE, number as usize % PAGE)
}

#[inline]
fn number_at(page: usize, place: usize) -> u32 {
    (page * PAGE + place) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    type Sent = (Option<u64>, Address, Vec<u8>);

    fn messages() -> impl Strategy<Value = Vec<Sent>> {
        let id = || prop_oneof![0..3_u64, Just(1 << 32), any::<u64>()];
        let ball = (0.0..9.0).prop_map(|radius| Address::Ball { centre: [0.0; 3], radius });
        let to = prop_oneof![id().prop_map(Address::Entity), ball];
        let message = (prop::option::of(id()), to, prop::collection::vec(any::<u8>(), 0..20));
        let count = prop_oneof![0..4_usize, PAGE - 1..=PAGE + 1];
        count.prop_flat_map(move |count| prop::collection::vec(message.clone(), count))
    }

    fn send_all(outbox: &mut Outbox, messages: &[Sent]) {
        messages.iter().for_each(|(source, to, data)| outbox.send(*source, *to, data).unwrap());
    }

    #[test]
    fn a_page_that_is_reused_keeps_nothing_of_its_old_messages() {
        let ball = |radius| Address::Ball { centre: [0.0; 3], radius };
        let old = [(Some(u64::MAX), ball(1.0), vec![0xff; 20]), (None, ball(2.0), vec![0xff; 3])];
        let (mut delivered, mut outbox) = (Outbox::default(), Outbox::default());
        send_all(&mut delivered, &old);
        outbox.reuse(delivered.into_pages().into_iter()).unwrap();

        outbox.send(Some(7), ball(3.0), &[1]).unwrap();
        assert!(outbox.spare_pages.is_empty());
        assert_eq!(Vec::from_iter(outbox.messages()), [(Some(7), ball(3.0), &[1][..])]);
        assert_eq!(Vec::from_iter(outbox.regions()), [(ball(3.0), 0)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]
        #[test]
        fn joined_outboxes_hold_what_was_sent_and_not_taken_back(
            turns in prop::collection::vec((messages(), messages()), 1..5),
        ) {
            let (mut all, mut of_worker, mut expected) = (Outbox::default(), Outbox::default(), vec![]);
            for (kept, taken_back) in turns {
                send_all(&mut of_worker, &kept);
                all.absorb(&mut of_worker).unwrap();
                expected.extend(kept);
                let number = all.next_number();
                send_all(&mut all, &taken_back);
                all.truncate(number);
            }
            let found = Vec::from_iter(all.messages().map(|(source, to, data)| (source, to, data.to_vec())));
            prop_assert_eq!(&found, &expected);
            prop_assert_eq!(all.count(), expected.len());
            let to_ids = all.addressees().map(|(number, id)| (Address::Entity(id), number));
            let mut addresses = Vec::from_iter(to_ids.chain(all.regions()));
            addresses.sort_by_key(|&(_, number)| number);
            prop_assert!(addresses.iter().map(|it| it.0).eq(expected.iter().map(|it| it.1)));
        }
    }
}
