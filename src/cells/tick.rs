//! One tick, from start to end.
//!
//! All ranks take these steps in this order, and that order is the protocol between them. Every
//! step exchanges something with the other ranks, so whether it is taken may depend only on what
//! all of them know.
//!
//! - An *arrival* is an entity that no cell owns yet. A *new area* is a cell where none was before.
//! - A *change* is a split, merge, new area or move. It ends in a *handover* to the new cells.
//! - The *census* tells every rank what each cell holds.
//! - A *ghost* is the copy of an entity that neighbours read. The *halo* is other ranks' ghosts.
//! - An entity's *anchor* is where it was when the ghosts were last sorted.
//! - A *recruit* is a rank that the run has started because it ran low on cell workers.

use super::callbacks::TickInputs;
use super::cell_parts::CellParts;
use super::check;
use super::context::TickContext;
use super::effects::{Deliveries, EffectBuffer, Mail, Totals};
use super::model::Definition;
use super::partition::{Due, Handover, Next, Partition};
use super::pass::{Pass, PassReport, PassRunner, Selection};
use super::population::{Population, Staleness};
use super::ranks::closing::{self, Closing};
use super::ranks::joining::Recruits;
use super::ranks::opening::{self, Opening};
use super::search::Search;
use super::shares::own_shares;
use super::stats::Stats;
use super::voting::Wait;
use crate::random::{Branch, Streams};
use crate::world::SeedInstance;
use crate::{Error, Result};
use std::time::Instant;

/// The parts of a space, lent for one tick.
pub(super) struct Tick<'a> {
    pub context: TickContext<'a>,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    pub definition: &'a Definition,
    pub partition: &'a mut Partition,
    pub population: &'a mut Population,
    pub search: Option<&'a mut Search>,
    pub runner: &'a mut PassRunner,
    pub mail: &'a mut Mail,
    pub totals: &'a mut Totals,
    pub seed_instance: &'a mut SeedInstance,
    pub recruits: &'a mut Recruits,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Ticked,
    /// A stop request came before any cell ran. The same tick can be run later.
    Stopped,
}

/// How the steps before the pass have ended.
enum Start {
    Ready { any_rank_has_mail: bool },
    Stopped,
}

/// How bringing the cells up to date has ended.
enum Layout {
    Ready,
    Stopped,
    OutOfWorkers(Error),
}

impl Tick<'_> {
    pub fn run(mut self) -> Result<Outcome> {
        let mut began = Instant::now();
        let is_starting_up = self.context.counters.is_before_first_cell();

        // 1. The ranks agree to tick, the cells are brought up to date, and each entity goes to its
        // cell.
        let Start::Ready { any_rank_has_mail } = self.start()? else { return Ok(Outcome::Stopped) };
        // 2. Each entity is copied to its ghost, which is what its neighbours read.
        self.update_ghosts()?;
        if is_starting_up {
            // The wait for the very first cells does not count as a part of the tick's time.
            began = Instant::now();
        }
        // 3. The messages of the last tick go to the ranks of their receivers.
        let deliveries = if any_rank_has_mail { Some(self.take_deliveries()?) } else { None };
        let sent_to_ids = deliveries.as_ref().map_or(0, Deliveries::sent_to_ids);
        // 4. The user's `cell_tick` runs on every cell.
        let entities_before = self.definition.params().check.then(|| self.population.count());
        let passed = self.run_pass(deliveries);
        // 5. What the cells did takes effect: births, messages and totals.
        let (report, born) = self.close(passed, sent_to_ids)?;

        self.context.counters.note_tick_time(began.elapsed());
        if let Some(before) = entities_before {
            check::after_tick(self.context.tick() - 1, self.population, (before, born), &report)?;
        }
        Ok(Outcome::Ticked)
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
                let last_tick = (self.clock().0, &*self.totals);
                self.recruits.admit(
                    &mut self.context,
                    self.definition,
                    self.partition,
                    last_tick,
                )?;
                continue;
            }
            let wait = match self.lay_out_cells()? {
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
            population: self.population.status(),
            has_mail: !self.mail.is_empty(),
        };
        let openings = opening::open(&mut self.context, own)?;
        let Some(on_rank_0) = openings.by_rank.first() else { return Ok(Start::Stopped) };
        // The random numbers depend on how many spaces with this seed a World has. That can differ
        // between ranks, so all take the number of rank 0.
        if own.seed_instance != on_rank_0.seed_instance {
            self.seed_instance.resume(self.definition.params().seed, Some(on_rank_0.seed_instance));
        }
        let populations = openings.by_rank.iter().map(|rank| rank.population);
        self.population.agree(populations, self.context.communicator)?;
        if openings.is_stopped {
            return self.postpone();
        }
        Ok(Start::Ready { any_rank_has_mail: openings.by_rank.iter().any(|rank| rank.has_mail) })
    }

    /// Completes the changes that are due, and begins others. A change that this tick cannot do
    /// without is due at once, so the loop goes round until none such has begun.
    fn lay_out_cells(&mut self) -> Result<Layout> {
        self.partition.begin_tick(self.population.has_unowned(), self.context.communicator);
        self.route_entities()?;
        self.partition.mark_due_changes(&mut self.context)?;
        loop {
            match self.partition.wait_for_due_changes(&mut self.context)? {
                Due::Stop => return Ok(Layout::Stopped),
                Due::Nothing => {}
                Due::Handover(handover) => {
                    self.replace_cells(&handover)?;
                    self.route_entities()?;
                    self.partition.finish_handover(&mut self.context, handover)?;
                }
            }
            // The policy may also release cells that are empty.
            let (plan, release) = self.partition.plan(self.context.tick())?;
            if let Some(release) = release {
                self.replace_cells(&release)?;
                self.partition.finish_release(&mut self.context);
            }
            match self.partition.begin_changes(&mut self.context, plan)? {
                Next::LookAgain => {}
                Next::RouteArrivals => self.route_entities()?,
                Next::Tick => return Ok(Layout::Ready),
                Next::OutOfWorkers(error) => return Ok(Layout::OutOfWorkers(error)),
            }
        }
    }

    /// Each entity goes to the cell that it is in, and every rank learns what each cell holds.
    fn route_entities(&mut self) -> Result {
        let TickContext { driver, communicator, .. } = &mut self.context;
        if !self.partition.holds_arrivals() {
            self.population.route(driver, self.partition.octree(), communicator)?;
        }
        let arrivals = self.population.count_arrivals(self.partition.octree())?;
        let cells = self.population.cells();
        self.partition.take_census(
            communicator,
            |cell, held| cells[cell].count_into(held),
            arrivals,
        )
    }

    fn replace_cells(&mut self, handover: &Handover) -> Result {
        let Self { partition, population, search, .. } = self;
        CellParts { partition, population, search: search.as_deref_mut() }.replace_cells(handover)
    }

    /// Sorts the ghosts again if they need it, and begins to send other ranks their halo.
    fn update_ghosts(&mut self) -> Result {
        if let Some(search) = &mut self.search {
            let TickContext { driver, communicator, .. } = &mut self.context;
            search.update(driver, self.partition.octree(), self.population, communicator)?;
            if self.population.staleness() == Staleness::NewAnchors {
                self.context.stats().rebuilds += 1;
            }
        }
        self.population.mark_fresh();
        // A rank without cells has nothing to hurry for, and so sleeps while it waits for the
        // others.
        self.context.communicator.set_standby(!self.partition.has_own_cells());
        self.recruits.start_if_needed(&mut self.context, self.partition)
    }

    /// Forwards the messages.
    fn take_deliveries(&mut self) -> Result<Deliveries> {
        let receivers = (self.partition.octree(), &*self.population);
        self.mail.take_deliveries(self.definition, receivers, self.context.communicator)
    }

    /// Ticks this rank's cells. Those that need nothing from other ranks do not wait for the halo.
    fn run_pass(&mut self, deliveries: Option<Deliveries>) -> Result {
        let Self { context, definition, partition, population, search, runner, .. } = self;
        let number = context.tick();
        let seed = Branch::Instance.of(definition.params().seed, self.seed_instance.number());
        let inputs = TickInputs {
            number,
            iterations: self.iterations,
            definition,
            streams: Streams::new(seed, number),
            last_totals: self.totals,
        };
        let pass = Pass { inputs, deliveries: deliveries.as_ref() };
        let mut cells = CellParts { partition, population, search: search.as_deref_mut() };

        // Some passes also watch how entities move, so that areas can be initialised ahead of them.
        runner.begin_forecast(number, cells.partition);
        if definition.params().check {
            cells.receive_halo(context)?;
            check::before_tick(context, definition, &mut cells)?;
            runner.run(context, &pass, &mut cells, Selection::All)?;
        } else if context.communicator.is_alone() {
            runner.run(context, &pass, &mut cells, Selection::All)?;
        } else {
            runner.run(context, &pass, &mut cells, Selection::Interior)?;
            cells.receive_halo(context)?;
            runner.run(context, &pass, &mut cells, Selection::Border)?;
        }
        runner.end_forecast(cells.partition)
    }

    /// Applies the effects of all ranks' cells. It gives this rank's report, and its number
    /// of births. Even if the pass has failed, it keeps what the cells that did tick have spawned.
    fn close(&mut self, passed: Result, sent_to_ids: usize) -> Result<(PassReport, usize)> {
        let (report, effects) = self.runner.collect(self.context.driver)?;
        let EffectBuffer { outbox, totals, births } = effects;
        if report.anchors_have_expired || passed.is_err() {
            self.population.expire_anchors();
        }
        *self.mail = Mail::new(outbox);
        let births = births.into_order()?;
        let born = births.count();

        // The ids of births follow their parents' ids, so each rank must hear of the others'
        // parents.
        let all_ranks = passed.and_then(|()| {
            let is_alone = self.context.communicator.is_alone();
            let parents = if is_alone { Vec::new() } else { births.parents()? };
            closing::close(
                &mut self.context,
                Closing { report, totals, parents, sent_to_ids },
                || {
                    let shares = own_shares(self.partition, self.population);
                    Stats { entities: shares.entities + born as u64, ..shares }
                },
            )
        });
        let other_parents = all_ranks.as_ref().map_or(&[][..], |all| &all.parents);
        let births_added = births.add_to(self.population, other_parents);
        self.count_tick(all_ranks?)?;
        self.recruits.check(self.context.communicator)?;
        births_added.map(|()| (report, born))
    }

    /// Keeps the totals and the counts of all ranks. It refuses a position that is out of range.
    fn count_tick(&mut self, Closing { report, totals, sent_to_ids, .. }: Closing) -> Result {
        *self.totals = totals.finish()?;
        let tick = self.context.tick();
        let stats = self.context.stats();
        stats.ticks += 1;
        stats.messages_delivered += report.delivered as u64;
        stats.messages_undelivered += (sent_to_ids - report.delivered_to_ids) as u64;
        let Some((id, point)) = report.out_of_range else { return Ok(()) };
        let entity = format!("after tick {tick}, entity {id}");
        Err(self.definition.geometry().bad_position(&entity, point))
    }

    /// Leaves the tick undone.
    fn postpone(&mut self) -> Result<Start> {
        closing::postpone(&mut self.context, own_shares(self.partition, self.population))?;
        Ok(Start::Stopped)
    }

    /// The World's iteration at the tick before, and at this one.
    fn clock(&self) -> (i64, i64) {
        let now = self.context.driver.state().revision().iteration;
        (now.wrapping_sub_unsigned(self.iterations), now)
    }
}
