//! The outboxes of all workers, taken as one. They hold every letter that is on its way.

use super::letter::{Envelope, SOON};
use super::outbox::Outbox;
use super::post::Post;
use crate::Result;
use crate::checkpoint::{Reader, Sink, Source, Writer, expect};
use crate::events::agent::Agent;
use crate::events::containers::{PerWorker, Raw};
use crate::events::store::Agents;
use crate::events::time::{Present, Time};
use crate::fallible::try_collect;

#[derive(Default)]
pub struct Outboxes {
    outboxes: PerWorker<Outbox>,
    /// The host's letters get this stamp. It is above those of all earlier letters from callbacks,
    /// and below those of all later ones.
    hosts_stamp: u64,
}

impl Outboxes {
    pub fn provide(&mut self, workers: usize) -> Result {
        self.outboxes.provide(workers, Outbox::default)
    }

    #[inline]
    pub fn per_worker(&mut self) -> &mut PerWorker<Outbox> {
        &mut self.outboxes
    }

    /// Sets aside `count` stamps that are above all earlier ones, and gives the first.
    #[inline]
    pub fn reserve_stamps(&mut self, count: usize) -> u64 {
        let first = self.hosts_stamp + 1;
        self.hosts_stamp = first + count as u64;
        first
    }

    /// Posts letters from the host between revisions, either all or none.
    pub fn post_all<'a>(
        &mut self,
        mut posts: impl Iterator<Item = Post<'a>>,
        agents: &Agents,
        present: &Present,
    ) -> Result {
        let outbox = self.outboxes.get_mut(0);
        outbox.set_stamp(self.hosts_stamp);
        let savepoint = outbox.savepoint();
        let posted = posts.try_for_each(|post| post.send(Agent::NULL, agents, present, outbox));
        // SAFETY: the outbox has only been posted to since the savepoint.
        posted.inspect_err(|_| unsafe { outbox.go_back_to(savepoint) })
    }

    /// Must follow the host's posts, before anything asks when letters arrive.
    pub fn flush_hosts_letters(&mut self) -> Result {
        self.outboxes.get_mut(0).flush()
    }

    /// When the first letter arrives, or `END`. `soon` is the first time that has not run.
    #[inline(always)]
    pub fn first_arrival(&self, soon: Time) -> Time {
        self.outboxes.least(|outbox| outbox.first_arrival(soon))
    }

    /// The lowest handle to which a letter was posted for `time`.
    pub fn first_receiver_at(&self, time: Time) -> Agent {
        let envelopes = self.outboxes.iter().flat_map(Outbox::letters).map(|it| it.envelope());
        envelopes.filter(|it| it.time == time).map(|it| it.to).min().unwrap_or_default()
    }

    /// Gives back the memory of empty lists that have more than this.
    pub fn shrink_to(&mut self, bytes: usize) {
        self.outboxes.iter_mut().for_each(|outbox| outbox.shrink_to(bytes));
    }

    pub fn bytes(&self) -> usize {
        self.outboxes.iter().map(Outbox::bytes).sum()
    }

    /// Writes the letters to a checkpoint, after the agents. They are stored in the order of their
    /// delivery, so they need no stamps.
    pub fn put(&self, writer: &mut Writer, agents: &Agents) -> Result {
        let mut letters = try_collect(self.outboxes.iter().flat_map(Outbox::letters).enumerate())?;
        letters.sort_unstable_by_key(|&(number, letter)| (letter.sort_key(), number));
        writer.put_u64(letters.len() as u64);
        for (_, letter) in letters {
            let Envelope { from, to, time } = *letter.envelope();
            // A letter to an agent that was freed is never read, but it still causes a revision.
            let (to, message) = match agents.find(to) {
                Some(_) => (to, letter.message()),
                None => (Agent::NULL, &[][..]),
            };
            for number in [time, from.0, to.0] {
                writer.put_u64(number);
            }
            // SAFETY: the receiver has been saved, so its messages are plain bytes.
            writer.put_string(unsafe { &*(message as *const Raw as *const [u8]) });
        }
        Ok(())
    }

    /// Reads the letters of a checkpoint. They are for these agents, and none arrives before `floor`.
    pub fn read(reader: &mut Reader, agents: &Agents, floor: Time) -> Result<Self> {
        let mut all = Self::default();
        let mut bytes = Vec::new();
        for _ in 0..reader.u64()? {
            let time = if reader.version() > 1 { reader.u64()? } else { SOON };
            let from = Agent(reader.u64()?);
            let to = Agent(reader.u64()?);
            reader.string_into(&mut bytes)?;
            let size = match to {
                Agent::NULL => Some(0),
                _ => agents.find(to).and_then(|block| agents.type_of(block).message_size),
            };
            expect(size == Some(bytes.len()) && (floor..=SOON).contains(&time), "a message")?;
            // SAFETY: any bytes are valid as `MaybeUninit`.
            let message = unsafe { &*(&*bytes as *const [u8] as *const Raw) };
            all.outboxes.get_mut(0).post(Envelope { from, to, time }, message)?;
        }
        Ok(all)
    }
}
