//! One tick, from start to end.
//!
//! All ranks take these steps in this order, and that order is the protocol between them. Every
//! step exchanges something with the other ranks, so whether it is taken may depend only on what
//! all of them know.
//!
//! - An *arrival* is an entity that no cell owns yet. A *new area* is a cell where none was before.
//! - A *change* is a split, merge, new area or move. It ends in a *handover* to the new cells.
//! - The *census* tells every rank what has changed in the cells, as far as that could matter.
//! - A *ghost* is the copy of an entity that neighbours read. The *halo* is other ranks' ghosts.
//! - An entity's *anchor* is where it was when the ghosts were last sorted.
//! - A *recruit* is a rank that the run has started because it ran low on cell workers.

use super::cell_parts::{CellParts, Layout};
use super::check;
use super::claims::Ledger;
use super::context::TickContext;
use super::effects::{History, Mail, MailInTick, Totals};
use super::exchange::AddressBook;
use super::grid::Layers;
use super::model::Definition;
use super::pass::PassRunner;
use super::passes::{PassParts, Passes};
use super::ranks::closing;
use super::ranks::joining::Recruits;
use super::ranks::opening::{self, Opening};
use super::results::{Contents, Recording};
use super::shares::own_shares;
use super::voting::Wait;
use crate::Result;
use crate::output::Emitted;
use crate::random::Branch;
use crate::world::SeedInstance;
use std::time::Instant;

/// The parts of a space, lent for one tick.
pub(super) struct Tick<'a> {
    pub context: TickContext<'a>,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    pub definition: &'a Definition,
    pub cells: CellParts<'a>,
    pub runner: &'a mut PassRunner,
    pub mail: &'a mut Mail,
    pub totals: &'a mut Totals,
    pub address_book: &'a mut AddressBook,
    pub claims: &'a mut Ledger,
    pub layers: Option<&'a mut Layers>,
    pub seed_instance: &'a mut SeedInstance,
    pub recruits: &'a mut Recruits,
    pub history: &'a History,
    pub recording: &'a mut Recording,
    /// It gets what this rank's entities emit.
    pub records: &'a mut Emitted,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TickEnd {
    Ticked,
    /// A stop request came before any cell ran. The same tick can be run later.
    Stopped,
}

/// How the steps before the passes have ended.
enum Start {
    Ready { any_rank_has_mail: bool },
    Stopped,
}

impl Tick<'_> {
    pub fn run(mut self) -> Result<TickEnd> {
        let mut began = Instant::now();
        let is_starting_up = self.context.counters.is_before_first_cell();

        // 1. The ranks agree to tick, the cells are brought up to date, and each entity goes to its
        // cell.
        let Start::Ready { any_rank_has_mail } = self.start()? else { return Ok(TickEnd::Stopped) };
        self.begin_recording()?;
        // 2. Each entity is copied to its ghost, which is what its neighbours read. The links
        // follow their entities.
        self.cells.update_ghosts(&mut self.context)?;
        self.cells.update_links(&mut self.context, self.definition)?;
        // A rank without cells has nothing to hurry for, and so sleeps while it waits for the
        // others.
        self.context.communicator.set_standby(!self.cells.partition.has_own_cells());
        self.recruits.start_if_needed(&mut self.context, self.cells.partition)?;
        if is_starting_up {
            // The wait for the very first cells does not count as a part of the tick's time.
            began = Instant::now();
        }
        // 3. The messages of the last tick go to the ranks of their receivers.
        let mail = if any_rank_has_mail { self.take_mail()? } else { MailInTick::default() };
        // 4. The passes call the user's `cell_tick`, and what that does takes effect.
        self.run_passes(mail)?;
        self.cells.hand_links_to_host(&mut self.context)?;
        self.cells.population.take_unread_fields_out_of_line(self.context.driver)?;

        self.recruits.check(self.context.communicator)?;
        self.context.counters.note_tick_time(began.elapsed());
        Ok(TickEnd::Ticked)
    }

    /// Opens the tick and lays out the cells. If recruits join, it starts again with them.
    fn start(&mut self) -> Result<Start> {
        loop {
            let start = self.open()?;
            if matches!(start, Start::Stopped) {
                return Ok(start);
            }
            // Recruits are admitted only now, when every rank is known to have come to this tick.
            if self.recruits.are_ready() {
                let last_tick = (self.clock().0, &*self.totals, &*self.recording);
                self.recruits.admit(
                    &mut self.context,
                    self.definition,
                    self.cells.partition,
                    last_tick,
                )?;
                continue;
            }
            let wait = match self.cells.lay_out_for_tick(&mut self.context)? {
                Layout::Ready => return Ok(start),
                Layout::Stopped => Wait::Stopped,
                Layout::OutOfWorkers(error) => self.recruits.wait(&mut self.context, error)?,
            };
            if wait == Wait::Stopped {
                return self.postpone();
            }
        }
    }

    /// Each rank learns what the host has done on the others since the last tick.
    fn open(&mut self) -> Result<Start> {
        let own = Opening {
            iterations: self.clock(),
            seed_instance: self.seed_instance.number(),
            population: self.cells.population.status(),
            has_mail: !self.mail.is_empty(),
            has_outcomes: self.claims.may_have_notices(),
        };
        let Some((all, is_stopped)) = opening::open(&mut self.context, own)? else {
            return Ok(Start::Stopped);
        };
        // The random numbers depend on how many spaces with this seed a World has. That can differ
        // between ranks, so all take the number of rank 0.
        if own.seed_instance != all.seed_instance {
            self.seed_instance.resume(self.definition.params().seed, Some(all.seed_instance));
        }
        self.cells.population.agree(all.population, self.context.communicator)?;
        self.claims.agree(all.has_outcomes);
        if is_stopped {
            return self.postpone();
        }
        Ok(Start::Ready { any_rank_has_mail: all.has_mail })
    }

    /// A new recording gets the state before its first tick. All ranks are known to have come here.
    fn begin_recording(&mut self) -> Result {
        if self.recording.schedule().is_none() {
            return Ok(());
        }
        let Self { context, definition, cells, layers, history, .. } = self;
        let parts = (&*cells.population, cells.links.as_deref_mut(), layers.as_deref());
        let contents = &mut Contents::of_live_space(definition, parts, (history, context.tick()));
        self.recording.begin(context.driver.state(), contents, context.communicator)
    }

    /// Forwards the messages.
    fn take_mail(&mut self) -> Result<MailInTick> {
        let receivers =
            (self.cells.partition.octree(), &*self.cells.population, &mut *self.address_book);
        let TickContext { driver, communicator, .. } = &mut self.context;
        let deliveries =
            self.mail.take_deliveries(self.definition, receivers, (driver, communicator))?;
        Ok(MailInTick::new(deliveries, self.definition.kinds_with_passes()))
    }

    fn run_passes(&mut self, incoming_mail: MailInTick) -> Result {
        let Self { context, definition, cells, runner, mail, totals, claims, layers, .. } = self;
        let seed = Branch::Instance.of(definition.params().seed, self.seed_instance.number());
        let entities_before = definition.params().check.then(|| cells.population.count());
        // A tick cannot be left undone once a pass has run.
        context.may_stop = false;
        let mut layers = layers.as_deref_mut();
        if let Some(layers) = &mut layers {
            layers.begin_tick(context.communicator)?;
        }
        let (address_book, records) = (&mut *self.address_book, &mut *self.records);
        let parts = PassParts {
            context,
            definition,
            cells,
            runner,
            mail,
            totals,
            address_book,
            claims,
            layers,
            records,
        };
        let report = Passes::new(parts, self.iterations, seed, incoming_mail).run()?;
        let Some(before) = entities_before else { return Ok(()) };
        check::after_tick(context, cells.population, before, &report)
    }

    /// Leaves the tick undone.
    fn postpone(&mut self) -> Result<Start> {
        self.cells.hand_links_to_host(&mut self.context)?;
        closing::postpone(
            &mut self.context,
            own_shares(self.cells.partition, self.cells.population),
        )?;
        Ok(Start::Stopped)
    }

    /// The World's iteration at the tick before, and at this one.
    fn clock(&self) -> (i64, i64) {
        let now = self.context.driver.state().revision().iteration;
        (now.wrapping_sub_unsigned(self.iterations), now)
    }
}
