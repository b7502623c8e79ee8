//! All that a space holds on one rank. Each part keeps its own state, and this file lends each job
//! the parts that it needs.

use super::callbacks::SpawnWorker;
use super::cell_parts::CellParts;
use super::claims::Ledger;
use super::context::TickContext;
use super::effects::{History, Mail, Totals};
use super::entities::{Entities, EntityParts};
use super::exchange::AddressBook;
use super::grid::{Layers, UpdateTile};
use super::links::Links;
use super::locator::Locator;
use super::model::{Definition, no_grid};
use super::partition::Partition;
use super::pass::{PassRunner, TickingCells};
use super::population::Population;
use super::ranks::joining::{self, Briefing, Recruits};
use super::ranks::opening;
use super::results::{CheckedSpace, Contents, RecordOptions, Recording, Selection, Spread};
use super::search::Search;
use super::shares::own_shares;
use super::snapshot::{
    self, FieldChanges, FrameSource, LoadedSpace, MessageTypes, Replay, SavedSpace, StoredModel,
    Translation,
};
use super::stats::{Counters, Stats};
use super::tick::{Tick, TickEnd};
use crate::checkpoint::{Reader, Resume, Section, Writer};
use crate::cluster::Communicator;
use crate::output::{Emitted, Table};
use crate::sync::Monitor;
use crate::world::{Caller, Clock, Driver, Revision, SeedInstance, SeedUser, State, World};
use crate::{Error, Result};
use std::path::Path;
use std::sync::Arc;

pub(super) struct Engine {
    definition: Definition,
    partition: Partition,
    population: Population,
    /// A space without a radius has none.
    search: Option<Search>,
    /// A space without types of link has none.
    links: Option<Box<Links>>,
    /// One for each kind, once the host has searched since the last tick.
    locators: Vec<Locator>,
    runner: PassRunner,
    /// The messages for the next tick, and the totals of the last.
    mail: Mail,
    totals: Totals,
    /// It finds the ranks of the receivers of messages.
    address_book: AddressBook,
    history: History,
    claims: Box<Ledger>,
    /// A space without a grid has none.
    layers: Option<Box<Layers>>,
    /// Tells this space from others on its World that have the same seed.
    seed_instance: SeedInstance,
    counters: Counters,
    communicator: Communicator,
    recruits: Recruits,
    replay: Replay,
    recording: Recording,
    /// What the entities emit in a tick. It is empty between ticks.
    records: Emitted,
    /// There is none unless the space was made in a check of layouts.
    layout_check: Option<CheckedSpace>,
}

struct ResultParts<'a> {
    recording: &'a mut Recording,
    totals: &'a Totals,
    records: &'a mut Emitted,
    communicator: &'a mut Communicator,
    layout_check: Option<&'a CheckedSpace>,
}

impl Engine {
    /// It takes the communicator only if it succeeds.
    pub fn new(
        world: &World,
        definition: Definition,
        (spawn_worker, update_tile): (SpawnWorker, UpdateTile),
        (communicator, layout_check): (&mut Communicator, Option<CheckedSpace>),
    ) -> Result<Self> {
        if communicator.roster().max_ranks > 1 {
            definition.schema().require_saving("a space on ranks")?;
        }
        let workers = world.threads();
        let grid = definition.schema().grid.as_ref();
        let settings = (*definition.geometry(), definition.params().simd);
        let layers = grid.map(|it| Layers::new(it, settings, update_tile, communicator.roster()));
        let mut layers = layers.transpose()?.map(Box::new);
        let recording = match &layout_check {
            Some(check) => {
                layers.iter_mut().for_each(|layers| layers.set_least_tiles(check.pieces()));
                Recording::default()
            }
            None => Recording::from_environment(&definition, communicator.rank())?,
        };
        Ok(Self {
            layers,
            partition: Partition::new(
                world.state(),
                &definition,
                spawn_worker,
                communicator.roster(),
            )?,
            population: Population::new(&definition),
            search: definition.has_neighbours().then(|| Search::new(&definition, workers)),
            links: Links::new(&definition, workers).map(Box::new),
            locators: Vec::new(),
            runner: PassRunner::new(&definition, workers),
            mail: Mail::default(),
            totals: Totals::default(),
            address_book: AddressBook::default(),
            history: History::of_names(&definition.schema().total_names),
            recording,
            records: Emitted::default(),
            layout_check,
            claims: Box::new(Ledger::new(definition.fields())),
            seed_instance: SeedInstance::new(world, SeedUser::Space, definition.params().seed),
            counters: Counters::default(),
            communicator: std::mem::take(communicator),
            recruits: Recruits::default(),
            replay: Replay::default(),
            definition,
        })
    }

    /// Meets the other ranks. A recruit gets the clock that it must go on from.
    pub fn meet(&mut self) -> Result<Option<Clock>> {
        let Some(briefing) =
            joining::meet(&self.definition, &mut self.recording, &mut self.communicator)?
        else {
            return Ok(None);
        };
        let Briefing { seed, iteration, stats, totals, cells, .. } = briefing;
        self.definition = self.definition.with_seed(seed);
        *self.counters.common_mut() = stats;
        self.totals = totals;
        let handover = self.partition.plan_joining(cells)?;
        let Self { partition, population, search, .. } = self;
        CellParts { partition, population, search: search.as_mut(), links: None }
            .replace_cells(&handover)?;
        Ok(Some(Clock { revision: Revision::new(iteration, 0), ticked: iteration }))
    }

    pub fn definition(&self) -> &Definition {
        &self.definition
    }

    pub fn communicator(&mut self) -> &mut Communicator {
        &mut self.communicator
    }

    pub fn ticking_cells(&self) -> Arc<TickingCells> {
        self.runner.ticking_cells()
    }

    pub fn ticks(&self) -> u64 {
        self.counters.common().ticks
    }

    pub fn tick(&mut self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<TickEnd> {
        if self.layout_check.as_ref().is_some_and(|check| !check.has_frames()) {
            self.check_layout()?;
        }
        let ticks_before = self.ticks();
        let outcome = self.run_tick(driver, iterations, may_stop);
        if self.ticks() > ticks_before {
            self.history.add_tick(&self.totals)?;
        }
        if outcome? == TickEnd::Stopped {
            return Ok(TickEnd::Stopped);
        }
        if self.layout_check.is_some() {
            self.check_layout()?;
        }
        if self.recording.has_begun() {
            let (mut contents, rest) = self.contents();
            rest.recording.add_tick(
                &mut contents,
                (rest.totals, rest.records),
                rest.communicator,
            )?;
        }
        self.records.clear();
        Ok(TickEnd::Ticked)
    }

    fn run_tick(&mut self, driver: &Driver, iterations: u64, may_stop: bool) -> Result<TickEnd> {
        self.locators.clear();
        let Self { communicator, counters, .. } = self;
        let tick = Tick {
            context: TickContext { driver, communicator, counters, may_stop },
            iterations,
            definition: &self.definition,
            cells: CellParts {
                partition: &mut self.partition,
                population: &mut self.population,
                search: self.search.as_mut(),
                links: self.links.as_deref_mut(),
            },
            runner: &mut self.runner,
            mail: &mut self.mail,
            totals: &mut self.totals,
            address_book: &mut self.address_book,
            claims: &mut self.claims,
            layers: self.layers.as_deref_mut(),
            seed_instance: &mut self.seed_instance,
            recruits: &mut self.recruits,
            history: &self.history,
            recording: &mut self.recording,
            records: &mut self.records,
        };
        tick.run()
    }

    /// Votes on a stop between ticks. It says whether some other rank has come to open a tick.
    pub fn vote_on_stop(&mut self, driver: &Driver) -> Result<bool> {
        let Self { communicator, counters, .. } = self;
        opening::vote(&mut TickContext { driver, communicator, counters, may_stop: true })
    }

    #[inline]
    pub fn entities(&mut self, caller: Caller) -> Entities<'_> {
        let Self {
            definition,
            partition,
            population,
            locators,
            mail,
            totals,
            counters,
            communicator,
            links,
            ..
        } = self;
        let parts = EntityParts {
            links: links.as_deref_mut().map(Monitor::new),
            definition,
            partition,
            population,
            locators,
            mail,
            totals,
            claims: self.claims.waiting(),
            layers: self.layers.as_deref_mut(),
            counters,
            communicator,
        };
        Entities::new(parts, caller)
    }

    /// Moves every entity to rank 0, where it stays until the next tick.
    pub fn gather(&mut self) -> Result {
        if self.communicator.is_alone() {
            return Ok(());
        }
        self.locators.clear();
        self.population.gather(&mut self.communicator)?;
        self.update_links()?;
        let own = self.population.count() as u64;
        let on_rank_0 = self.communicator.of_rank_0("having gathered", own)?;
        self.counters.set_entities_on_other_ranks(on_rank_0 - own);
        Ok(())
    }

    /// As [`Layers::gather_whole`].
    pub fn gather_layer(&mut self, layer: usize, values: Result<&mut [u8]>) -> Result<Result> {
        let Some(layers) = self.layers.as_deref() else { return Ok(Err(no_grid())) };
        layers.gather_whole(layer, values, &mut self.communicator)
    }

    /// Collective. Applies what the host has done to links and their entities.
    fn update_links(&mut self) -> Result {
        let Some(links) = &mut self.links else { return Ok(()) };
        links.update(None, &self.population, &mut self.communicator)
    }

    /// A hash of what all ranks hold.
    pub fn state_hash(&mut self) -> Result<u64> {
        self.update_links()?;
        let own = self.entities(Caller::Alone).try_state_hash()?;
        self.communicator.sum("hashing", own)
    }

    /// What tables are made from, and the parts that are needed beside it.
    fn contents(&mut self) -> (Contents<'_>, ResultParts<'_>) {
        let ticks = self.ticks();
        let Self { definition, population, links, layers, history, .. } = self;
        let parts = (&*population, links.as_deref_mut(), layers.as_deref());
        let Self { recording, totals, records, communicator, layout_check, .. } = self;
        let layout_check = layout_check.as_ref();
        let rest = ResultParts { recording, totals, records, communicator, layout_check };
        (Contents::of_live_space(definition, parts, (history, ticks)), rest)
    }

    /// Collective. The inner error is a refusal, which all ranks get.
    pub fn table(&mut self, selection: Result<Selection>) -> Result<Result<Table>> {
        let checked =
            selection.and_then(|it| Contents::empty_table(&self.definition, &it).map(|_| it));
        let selection = match self.communicator.agree("choosing a table", checked)? {
            Ok(mut all) => all.swap_remove(0),
            Err(refusal) => return Ok(Err(refusal)),
        };
        let (mut contents, rest) = self.contents();
        contents.table(&selection, rest.communicator).map(Ok)
    }

    /// As [`Recording::start`].
    pub fn start_recording(&mut self, arguments: Result<(&Path, RecordOptions)>) -> Result<Result> {
        self.recording.start(&self.definition, arguments, &mut self.communicator)
    }

    pub fn is_recorded(&self) -> bool {
        self.recording.schedule().is_some()
    }

    /// Collective. A World that has failed may have left a tick unfinished, so it gets no last frame.
    pub fn end_recording(&mut self, world: &State) -> Result {
        if world.has_failed() {
            return self.break_off_recording();
        }
        let (mut contents, rest) = self.contents();
        rest.recording.end(world, &mut contents, rest.communicator)
    }

    /// Collective. Ends the recording of a space that goes away. If it has not ticked, its set-up or
    /// its restore may have failed, so the files of the earlier run stay as they are.
    pub fn close_recording(&mut self, world: &State) -> Result {
        if self.recording.has_begun() {
            self.end_recording(world)
        } else {
            self.break_off_recording()
        }
    }

    /// As [`Recording::break_off`].
    pub fn break_off_recording(&mut self) -> Result {
        self.recording.break_off(&self.definition)
    }

    fn check_layout(&mut self) -> Result {
        let can_be_hashed = self.definition.schema().require_saving("a hash").is_ok();
        let hash = can_be_hashed.then(|| self.state_hash()).transpose()?;
        let max_depth = self.definition.params().max_depth;
        let spread = Spread::of(self.entities(Caller::Alone).cells(), max_depth);
        let (mut contents, rest) = self.contents();
        rest.layout_check.map_or(Ok(()), |it| {
            it.add_frame(&mut contents, (rest.totals, rest.records), hash, spread)
        })
    }

    /// Adds the tick that has just ended to the World's recording, if there is one.
    pub fn record_tick(&mut self, world: &State) {
        if let Some(recorder) = world.recorder() {
            let (replay, source) = self.replay_and_source();
            replay.add_tick(recorder, &source);
        }
    }

    /// Makes the replay end with the space as it is now.
    pub fn record_closing_frame(&mut self, world: &State) {
        if let Some(recorder) = world.recorder() {
            let (replay, source) = self.replay_and_source();
            replay.add_closing_frame(recorder, &source);
        }
    }

    fn replay_and_source(&mut self) -> (&mut Replay, FrameSource<'_>) {
        let stats = self.counters.of_run(self.own_shares(), self.communicator.traffic());
        let Self { definition, partition, population, layers, totals, replay, .. } = self;
        let (layers, roster) = (layers.as_deref(), self.communicator.roster());
        (replay, FrameSource { definition, partition, population, layers, totals, stats, roster })
    }

    fn own_shares(&self) -> Stats {
        own_shares(&self.partition, &self.population)
    }

    /// As [`snapshot::write`].
    pub fn write(&mut self, writer: Option<&mut Writer>, types: &MessageTypes) -> Result<Result> {
        // A run that is resumed from this checkpoint must find all that has been recorded so far.
        if let Err(error) = self.recording.flush(&self.definition, &mut self.communicator)? {
            return Ok(Err(error));
        }
        self.update_links()?;
        let space = SavedSpace {
            links: self.links.as_deref(),
            definition: &self.definition,
            population: &self.population,
            outbox: self.mail.in_order()?,
            message_types: types,
            notices: self.claims.waiting(),
            layers: self.layers.as_deref(),
            totals: &self.totals,
            history: &self.history,
            stats: self.counters.common(),
            seed_instance: self.seed_instance.number(),
        };
        snapshot::write(&space, &mut self.communicator, writer)
    }

    /// As [`snapshot::read`].
    pub fn read(
        &mut self,
        reader: Option<&mut Reader>,
        (types, changes): (&MessageTypes, &FieldChanges),
        resume: Resume,
    ) -> Result<Result<LoadedSpace>> {
        let file = reader.map(|reader| {
            reader.section(Section::Space)?;
            let translation =
                Translation::new(&StoredModel::get(reader)?, &self.definition, changes)?;
            Ok((reader, translation))
        });
        snapshot::read(
            (&self.definition, self.layers.as_deref_mut()),
            (types, resume),
            &mut self.communicator,
            file,
        )
    }

    /// Whether it has had no tick, and has no entity or message.
    pub fn is_new(&self) -> bool {
        self.ticks() == 0 && self.population.count() == 0 && self.mail.is_empty()
    }

    /// Goes on from what has been read.
    pub fn restore(&mut self, loaded: LoadedSpace, types: &MessageTypes, resume: Resume) {
        let LoadedSpace { link_ends, head, entities, outbox, notices, sites } = loaded;
        if let Some(layers) = &mut self.layers {
            layers.restore(sites);
        }
        let has_anchors = head.kinds.iter().map(|kind| kind.has_anchors);
        self.locators.clear();
        self.population.restore(entities.into_iter().zip(has_anchors), head.first_fresh_id);
        let all: usize = head.kinds.iter().map(|kind| kind.entities).sum();
        self.counters.set_entities_on_other_ranks((all - self.population.count()) as u64);
        self.mail = Mail::new(outbox);
        if let Some(links) = &mut self.links {
            links.restore(link_ends);
        }
        self.claims.restore(notices);
        types.restore(head.message_types, head.ticks);
        self.totals = self.history.renumbered(&head.totals, &head.history);
        self.history.restore(head.history);
        self.recording.note_restore(head.ticks);
        let (seed, instance) = head.streams.resumed(self.definition.params().seed, resume);
        self.definition = self.definition.with_seed(seed);
        self.seed_instance.resume(seed, instance);
        let stats = self.counters.common_mut();
        stats.ticks = head.ticks;
        stats.messages_delivered = head.messages_delivered;
        stats.messages_undelivered = head.messages_undelivered;
    }

    /// Forgets every entity of a space that has been shut down, if they have objects.
    pub fn destroy_objects(&mut self, workers: usize) {
        if self.definition.schema().has_objects() {
            self.locators.clear();
            self.population = Population::new(&self.definition);
            self.links = Links::new(&self.definition, workers).map(Box::new);
            // A pass that has failed may have left births there.
            self.runner = PassRunner::new(&self.definition, workers);
        }
    }

    /// Ends this rank's workers, and waits for the other ranks to do the same. If `failure` then
    /// gives an error, they are told of it.
    pub fn shut_down(&mut self, failure: impl Fn() -> Option<Error>) -> Result {
        self.seed_instance.retire();
        self.partition.shut_down();
        if let Some(failure) = failure() {
            self.communicator.abandon(&failure);
        }
        let other_ranks = self.communicator.close(&self.own_shares())?;
        self.counters.set_other_ranks(&other_ranks);
        Ok(())
    }
}
