//! The passes of one tick, in order, and what happens between them.
//!
//! A pass's moves, births and removals wait until the entities are *settled*: removed rows go, and
//! the library finds out who has left their cell or their anchor. That is done before a pass with
//! fresh neighbours, and when the tick ends. Until then every entity keeps its row.

use super::callbacks::{PassInputs, Round};
use super::cell_parts::CellParts;
use super::check;
use super::claims::{ClaimCounts, Ledger, PassClaims, residents_of, table_numbers};
use super::context::TickContext;
use super::effects::{BirthsElsewhere, EffectBuffer, Mail, MailInTick, RunningTotals, Totals};
use super::exchange::AddressBook;
use super::grid::{self, GridReader, Layers, TileInputs};
use super::model::{Definition, Group, KindSet, MAX_PASSES, Repeat, Stage};
use super::pass::{PassReport, PassRunner, TotalsSoFar, Visit};
use super::ranks::birth_order;
use super::ranks::closing::{self, Closing};
use super::ranks::parent_sample::ParentSample;
use super::shares::own_shares;
use super::stats::Stats;
use crate::output::Emitted;
use crate::random::{Branch, Streams};
use crate::{Error, Result};

/// The parts of a space that its passes use.
pub(super) struct PassParts<'a, 'b> {
    pub context: &'a mut TickContext<'b>,
    pub definition: &'a Definition,
    pub cells: &'a mut CellParts<'b>,
    pub runner: &'a mut PassRunner,
    /// The messages for the next tick, and the totals of the last.
    pub mail: &'a mut Mail,
    pub totals: &'a mut Totals,
    pub address_book: &'a mut AddressBook,
    pub claims: &'a mut Ledger,
    pub layers: Option<&'a mut Layers>,
    /// What this rank's entities have emitted in this tick.
    pub records: &'a mut Emitted,
}

/// Where in its groups a pass runs.
#[derive(Clone, Copy, Default)]
struct Turn {
    /// The turn of the innermost group.
    number: u64,
    round: Option<Round>,
}

pub(super) struct Passes<'a, 'b> {
    parts: PassParts<'a, 'b>,
    /// How many iterations the World's clock has moved since the tick before.
    iterations: u64,
    /// The random numbers of the tick, and those of its latest pass.
    streams: Streams,
    streams_of_pass: Streams,
    incoming_mail: MailInTick,
    totals_so_far: TotalsSoFar,
    /// How often each pass has run. It is empty until one has.
    runs: Vec<u64>,
    /// How many groups of rounds have begun.
    draws_of_rounds: u64,
    /// The kinds that have had a pass since their ghosts' fields were updated.
    written: KindSet,
    /// The kinds that have had a pass since they were settled.
    unsettled: KindSet,
    /// What this rank's tiles have added in a grid pass that has yet to close.
    totals_of_tiles: RunningTotals,
    /// What this rank has done in this tick so far.
    report: PassReport,
}

impl<'a, 'b> Passes<'a, 'b> {
    pub fn new(parts: PassParts<'a, 'b>, iterations: u64, seed: u64, mail: MailInTick) -> Self {
        let streams = Streams::new(seed, parts.context.tick());
        Self {
            streams,
            streams_of_pass: streams,
            parts,
            iterations,
            incoming_mail: mail,
            totals_so_far: TotalsSoFar::default(),
            runs: Vec::new(),
            draws_of_rounds: 0,
            written: KindSet::default(),
            unsettled: KindSet::default(),
            totals_of_tiles: RunningTotals::default(),
            report: PassReport::default(),
        }
    }

    /// Runs them all, and gives this rank's report. Even if one fails, the removals and the births
    /// that were asked for are kept, so that nobody lives on beside their replacement.
    pub fn run(mut self) -> Result<PassReport> {
        let PassParts { context, definition, cells, runner, .. } = &mut self.parts;
        // Some ticks also watch how entities move, so that areas can be initialised ahead of them.
        runner.begin_forecast(context.tick(), cells.partition);
        let stages = definition.stages();
        let outcome = self
            .forward_outcomes()
            .and_then(|()| self.take_in_neighbours())
            .and_then(|()| self.run_stages(stages, Turn::default(), true));
        let PassParts { context, cells, runner, mail, .. } = self.parts;
        outcome.inspect_err(|_| cells.population.abandon_tick())?;
        let pages = self.incoming_mail.into_deliveries().map(|done| mail.take_back(done));
        runner.reuse_pages(context.driver, pages.unwrap_or_default())?;
        Ok(self.report)
    }

    /// Runs some stages, after which the tick may be over.
    fn run_stages(&mut self, stages: &[Stage], turn: Turn, ends_tick: bool) -> Result {
        for (number, stage) in stages.iter().enumerate() {
            let ends_tick = ends_tick && number + 1 == stages.len();
            match stage {
                Stage::Pass(pass) => self.run_pass(*pass, turn, ends_tick)?,
                Stage::Group(group, inner) => {
                    self.run_group(group, inner, turn.round)?;
                    if ends_tick {
                        self.keep_a_kind_for_loads();
                        let settled = self.settle(true);
                        self.end_tick(settled)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn run_group(&mut self, group: &Group, stages: &[Stage], outer: Option<Round>) -> Result {
        let first_round = match group.repeat {
            Repeat::Rounds(count) => Some(self.draw_rounds(count)),
            _ => None,
        };
        let run_turn = |passes: &mut Self, number| {
            let round = first_round.map(|first| Round { number, ..first }).or(outer);
            passes.run_stages(stages, Turn { number, round }, false)
        };
        let Repeat::UntilZero { total, most } = group.repeat else {
            return (0..group.repeat.most_turns()).try_for_each(|number| run_turn(self, number));
        };
        let mut sum = 0.0;
        for number in 0..most {
            self.totals_so_far.begin_turn()?;
            run_turn(self, number)?;
            sum = self.totals_so_far.end_turn()?.get(total)?.sum;
            if sum == 0.0 {
                return Ok(());
            }
        }
        Err(Error::callback(format!(
            "the repeat that begins with pass {:?} does not end in tick {}: after its limit of \
             {most} turns, total {total} is {sum} and not 0",
            self.parts.definition.passes()[group.passes.start].name,
            self.parts.context.tick(),
        )))
    }

    /// The first of some new rounds.
    fn draw_rounds(&mut self, count: u64) -> Round {
        self.draws_of_rounds += 1;
        let key = self.streams.branch(Branch::Rounds, self.draws_of_rounds).of(0).bits();
        let first_newborn = self.parts.cells.population.first_fresh_id();
        Round { number: 0, count, key, first_newborn }
    }

    fn run_pass(&mut self, pass: usize, turn: Turn, ends_tick: bool) -> Result {
        let definition = self.parts.definition;
        // The first pass has the neighbours with which the tick began.
        if definition.passes()[pass].fresh_neighbours && !self.unsettled.is_empty() {
            self.refresh_neighbours()?;
        }
        if !self.written.is_empty() {
            self.parts.cells.update_ghost_fields(self.parts.context, self.written)?;
            self.parts.cells.update_links_after(self.parts.context, definition, self.written)?;
        }
        let kinds = definition.kinds_of_pass(pass);
        self.written = kinds;
        self.unsettled = self.unsettled.union(kinds);

        let earlier_runs = self.runs.get(pass).copied().unwrap_or(0);
        let stream = pass as u64 + earlier_runs * MAX_PASSES as u64;
        self.streams_of_pass = self.streams.branch(Branch::Pass, stream);
        let visited = match &definition.passes()[pass].layers {
            Some(written) => self.update_grid(pass, turn, written),
            None => self.step_entities(pass, turn, ends_tick),
        };
        if ends_tick {
            self.unsettled = self.unsettled.without(kinds);
            if kinds.is_empty() {
                self.keep_a_kind_for_loads();
            }
            let settled = visited.and_then(|()| self.settle(true));
            return self.end_tick(settled);
        }
        self.runs.resize(definition.passes().len(), 0);
        self.runs[pass] += 1;
        let all_ranks = self.close(visited, false)?;
        self.totals_so_far.add_pass(pass, all_ranks.totals)
    }

    /// Loads are measured while a kind is settled, so the end of a tick must settle at least one.
    fn keep_a_kind_for_loads(&mut self) {
        if self.unsettled.is_empty() {
            self.unsettled.insert(0);
        }
    }

    /// Calls the user's `tile_tick` for every tile of this rank.
    fn update_grid(&mut self, pass: usize, turn: Turn, written: &[usize]) -> Result {
        let PassParts { context, definition, cells, totals, layers, .. } = &mut self.parts;
        cells.receive_halo(context)?;
        let inputs = TileInputs {
            tick: context.tick(),
            pass,
            turn: turn.number,
            simd: definition.params().simd,
            streams: self.streams_of_pass,
            totals: self.totals_so_far.latest(),
            last_totals: totals,
        };
        let layers = layers.as_mut().expect("only a space with a grid has grid passes");
        self.totals_of_tiles =
            layers.run_pass(context.driver, (&inputs, written), context.communicator)?;
        Ok(())
    }

    /// Calls the user's `cell_tick` for every cell of this rank, and applies the deposits.
    fn step_entities(&mut self, pass: usize, turn: Turn, ends_tick: bool) -> Result {
        let PassParts { context, definition, cells, runner, totals, claims, layers, .. } =
            &mut self.parts;
        let kinds = self.written;
        let mut reader = GridReader::default();
        if let Some(layers) = layers {
            layers.prepare_reading((cells.population, kinds), context.communicator)?;
            if definition.params().check {
                grid::check_windows(layers, context.communicator)?;
            }
            reader = layers.reader(context.communicator.is_alone());
        }
        let inputs = PassInputs {
            tick: context.tick(),
            iterations: self.iterations,
            pass,
            earlier_runs: self.runs.iter().sum(),
            turn: turn.number,
            round: turn.round,
            definition,
            streams: self.streams_of_pass,
            totals: self.totals_so_far.latest(),
            last_totals: totals,
            grid: reader,
        };
        for kind in kinds.iter() {
            let visit = Visit {
                kind,
                pass: Some(&inputs),
                deliveries: self.incoming_mail.take_for(kind),
                outcomes: claims.waiting(),
                // A tick's last pass settles each cell while that is still in the cache.
                settles: ends_tick,
                measures_load: ends_tick && self.unsettled == kinds && kinds.last() == Some(kind),
            };
            runner.run(context, definition, &visit, cells)?;
            claims.forget(table_numbers(cells.population, kind));
        }
        let Some(layers) = layers else { return Ok(()) };
        layers.apply(context.driver, runner.collect_deposits(context.driver)?, context.communicator)
    }

    /// Applies the moves, births and removals so far, and updates the ghosts.
    fn refresh_neighbours(&mut self) -> Result {
        let settled = self.settle(false);
        let all_ranks = self.close(settled, false)?;
        self.refuse_bad_position(&all_ranks.report, "in")?;
        let PassParts { context, definition, cells, address_book, .. } = &mut self.parts;
        let waiting_mail = self.incoming_mail.readdress(cells.population)?;
        let status = cells.population.status();
        let status = context.communicator.all_reduce("a pass", status, |a, b| Ok(a.with(b)))?;
        cells.population.agree(status, context.communicator)?;
        cells.lay_out_for_pass(context)?;
        cells.update_ghosts(context)?;
        cells.update_links(context, definition)?;
        self.written = KindSet::default();
        if let Some(mut mail) = waiting_mail {
            let receivers = (cells.partition.octree(), &*cells.population, &mut **address_book);
            self.incoming_mail.go_on_with(mail.take_deliveries(
                definition,
                receivers,
                (context.driver, context.communicator),
            )?);
        }
        self.forward_outcomes()?;
        self.take_in_neighbours()
    }

    /// Brings the outcomes of claims to where their entities are after a routing.
    fn forward_outcomes(&mut self) -> Result {
        let PassParts { context, cells, claims, .. } = &mut self.parts;
        if !claims.may_have_notices() {
            return Ok(());
        }
        claims.follow_entities(
            (context.driver, context.communicator),
            &residents_of(cells.population)?,
        )
    }

    /// Decides the claims of the pass that has just ended, of which all ranks have made `counts`.
    fn decide_claims(&mut self, counts: ClaimCounts) -> Result {
        let PassParts { context, definition, cells, runner, claims, .. } = &mut self.parts;
        let (tables, check) = (&residents_of(cells.population)?, definition.params().check);
        runner.take_claims(context.driver, |requests| {
            let of_pass =
                PassClaims { requests, counts, tables, streams: self.streams_of_pass, check };
            claims.decide((context.driver, context.communicator), of_pass)
        })
    }

    /// Settles every kind that has had a pass since it was last settled.
    fn settle(&mut self, ends_tick: bool) -> Result {
        let PassParts { context, definition, cells, runner, claims, .. } = &mut self.parts;
        let kinds = std::mem::take(&mut self.unsettled);
        for kind in kinds.iter() {
            let measures_load = ends_tick && kinds.last() == Some(kind);
            let visit = Visit {
                kind,
                pass: None,
                deliveries: None,
                outcomes: claims.waiting(),
                settles: true,
                measures_load,
            };
            runner.run(context, definition, &visit, cells)?;
        }
        Ok(())
    }

    /// Applies the effects that the cells of all ranks have just made, and gives the sum of the
    /// ranks' closings. If this rank's cells have failed, it still keeps their births.
    fn close(&mut self, mut visited: Result, ends_tick: bool) -> Result<Closing> {
        let PassParts { context, definition, cells, runner, mail, records, .. } = &mut self.parts;
        let CellParts { partition, population, links, .. } = cells;
        let (report, effects) = runner.collect(context.driver)?;
        let EffectBuffer {
            outbox,
            mut totals,
            births,
            discarded,
            link_changes,
            records: mut emitted,
        } = effects;
        records.absorb(&mut emitted)?;
        totals.absorb(&mut self.totals_of_tiles)?;
        discarded.destroy();
        if definition.params().check && report.stepped > 0 {
            let stepped = (&**population, self.written);
            visited = visited.and_then(|()| check::after_pass(context.tick(), stepped, &report));
        }
        population.expire_anchors(report.expired_anchors);
        let births = births.into_order(context.driver)?;
        let born = births.count();
        self.report.absorb(PassReport { born, ..report });
        self.report.claims = report.claims;
        self.report.due_to_ids = self.incoming_mail.due_to_ids();

        // The ids of births follow their parents' ids, over all ranks.
        let mut elsewhere = BirthsElsewhere::default();
        let all_ranks = visited.and_then(|()| {
            let is_alone = context.communicator.is_alone();
            let parents = if is_alone { Vec::new() } else { births.parents()? };
            let has_sent_mail = !outbox.is_empty();
            let sample = ParentSample::of(&parents)?;
            let own = Closing { report: self.report, totals, parents: sample, has_sent_mail };
            let shares = || {
                let shares = own_shares(partition, population);
                Stats { entities: shares.entities + born as u64, ..shares }
            };
            let all = closing::close(context, own, ends_tick.then_some(shares))?;
            elsewhere = birth_order::count_elsewhere(context.communicator, &parents, &all.parents)?;
            Ok(all)
        });
        let births_added = births.add_to((context.driver, population), &elsewhere, links.is_some());
        let all_ranks = all_ranks?;
        if all_ranks.has_sent_mail {
            mail.add_from_pass(outbox, definition, context.communicator)?;
        }
        let births = births_added?;
        if let Some(links) = links {
            links.add_from_pass(context, link_changes, &births)?;
        }
        if all_ranks.report.claims.requests > 0 {
            self.decide_claims(all_ranks.report.claims)?;
        }
        Ok(all_ranks)
    }

    /// Closes the tick's last step, and keeps the totals and the counts of all ranks.
    fn end_tick(&mut self, visited: Result) -> Result {
        let PassParts { cells, runner, .. } = &mut self.parts;
        let visited = visited.and_then(|()| runner.end_forecast(cells.partition));
        let Closing { report, totals, .. } = self.close(visited, true)?;
        *self.parts.totals = self.totals_so_far.finish(totals)?;
        let positions = self.refuse_bad_position(&report, "after");
        let stats = self.parts.context.stats();
        stats.ticks += 1;
        stats.messages_delivered += report.delivered as u64;
        stats.messages_undelivered += (report.due_to_ids - report.delivered_to_ids) as u64;
        positions
    }

    fn refuse_bad_position(&self, report: &PassReport, when: &str) -> Result {
        let Some((id, point)) = report.out_of_range else { return Ok(()) };
        let entity = format!("{when} tick {}, entity {id}", self.parts.context.tick());
        Err(self.parts.definition.geometry().bad_position(&entity, point))
    }

    /// Ends the making of fresh neighbours. It counts the entities at each site of the grid, and
    /// runs the checks.
    fn take_in_neighbours(&mut self) -> Result {
        let PassParts { context, definition, cells, layers, .. } = &mut self.parts;
        if let Some(layers) = layers {
            layers.count_entities(cells.population, context.communicator)?;
            if definition.params().check {
                grid::check_counts(layers, cells.population, context.communicator)?;
            }
        }
        if !definition.params().check {
            return Ok(());
        }
        cells.receive_halo(context)?;
        check::before_pass(context, definition, cells)
    }
}
