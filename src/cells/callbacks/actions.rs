//! What a cell's entities can do to others. None of it takes effect during the pass.

use super::round::Round;
use crate::cells::claims::{Claim, Requests, Target};
use crate::cells::effects::{Address, Author, Change, EffectBuffer, Link, Total, Totals};
use crate::cells::geometry::Point;
use crate::cells::grid::{Deposit, GridReader, PendingDeposits};
use crate::cells::model::{Definition, Field, Schema, Values, ValuesWithObjects};
use crate::cells::store::{Column, ColumnLease, Fields, LeaseRequest, NewObjects, point_at};
use crate::distributions::ColumnSamplers;
use crate::error::require;
use crate::fallible::{try_collect, try_filled, try_push};
use crate::output::Stamp;
use crate::random::{Asks, Branch, Streams};
use crate::{Distribution, Error, Random, Result, float_mode};

/// What all cells read in one pass, beside the entities.
pub(crate) struct PassInputs<'a> {
    pub tick: u64,
    /// How many iterations the World's clock has moved since the tick before.
    pub iterations: u64,
    pub pass: usize,
    /// How many runs of passes this tick has had before this one.
    pub earlier_runs: u64,
    pub turn: u64,
    pub round: Option<Round>,
    pub definition: &'a Definition,
    pub streams: Streams,
    /// What the passes of this tick have added, each in its latest run.
    pub totals: &'a Totals,
    pub last_totals: &'a Totals,
    pub grid: GridReader<'a>,
}

/// What a cell's tick has asked for, beside its effects on other entities. A worker uses one for
/// cell after cell.
#[derive(Default)]
pub(crate) struct CellRequests {
    /// How often each row has asked for random numbers.
    random_asks: Asks,
    /// The random streams that have been drawn as columns.
    column_streams: Vec<u64>,
    leases: Vec<LeaseRequest>,
    /// These add up over all cells of a pass.
    deposits: PendingDeposits,
}

impl CellRequests {
    pub fn deposits(&mut self) -> &mut PendingDeposits {
        &mut self.deposits
    }

    /// The leases that have yet to be granted. Whoever grants one takes it out.
    pub fn leases(&mut self) -> &mut Vec<LeaseRequest> {
        &mut self.leases
    }

    fn begin_cell(&mut self) {
        self.random_asks.clear();
        self.column_streams.clear();
    }
}

/// Acts in the name of a cell's entities, which it knows by their rows.
pub struct Actions<'a> {
    kind: usize,
    ids: &'a [u64],
    /// The rows to remove. The first `removed_before` are those of earlier passes, and ascend.
    removed_rows: &'a mut Vec<u32>,
    removed_before: usize,
    pass: &'a PassInputs<'a>,
    requests: &'a mut CellRequests,
    effects: &'a mut EffectBuffer,
    claims: &'a mut Requests,
}

impl<'a> Actions<'a> {
    pub(crate) fn new(
        (kind, ids, removed_rows): (usize, &'a [u64], &'a mut Vec<u32>),
        pass: &'a PassInputs<'a>,
        requests: &'a mut CellRequests,
        (effects, claims): (&'a mut EffectBuffer, &'a mut Requests),
    ) -> Self {
        requests.begin_cell();
        Self {
            kind,
            ids,
            removed_before: removed_rows.len(),
            removed_rows,
            pass,
            requests,
            effects,
            claims,
        }
    }

    /// The fields of all kinds.
    pub fn fields(&self) -> &'a [Field] {
        self.pass.definition.fields()
    }

    pub(crate) fn schema(&self) -> &'a Schema {
        self.pass.definition.schema()
    }

    #[inline]
    fn id(&self, row: usize) -> Result<u64> {
        let rows = self.ids.len();
        require!(row < rows, "there is no row {row}: the cell has {rows}");
        Ok(self.ids[row])
    }

    /// The ascending rows that act in this pass. Those are the ones whose round it is, if the pass
    /// has rounds, and that no earlier pass has removed.
    pub fn acting(&self) -> Result<Vec<u32>> {
        let mut rows = match self.pass.round {
            Some(round) => round.rows_among(self.ids, self.pass.definition.params().simd)?,
            None => try_collect(0..self.ids.len() as u32)?,
        };
        let removed = &self.removed_rows[..self.removed_before];
        if !removed.is_empty() {
            rows.retain(|row| removed.binary_search(row).is_err());
        }
        Ok(rows)
    }

    /// A random stream of the entity's. Each call in a tick gives new numbers.
    #[inline]
    pub fn random(&mut self, row: usize) -> Result<Random> {
        let id = self.id(row)?;
        let drawn = &self.requests.column_streams;
        if !drawn.is_empty() && drawn.contains(&0) {
            return Err(drawn_twice(0));
        }
        self.requests.random_asks.next(&self.pass.streams, row, id)
    }

    /// Fills whole columns: the first with each entity's first [`Random::uniform`], and so on.
    /// These are the numbers of [`random`](Self::random), so a pass can use only one of the two,
    /// and this one only once.
    pub fn random_columns(&mut self, columns: &mut [f64]) -> Result {
        self.random_columns_of(0, columns)
    }

    /// As [`random_columns`](Self::random_columns), which is stream 0. Each stream has numbers of
    /// its own, and can be drawn once in a pass.
    pub fn random_columns_of(&mut self, stream: u64, columns: &mut [f64]) -> Result {
        const BATCH: usize = 64;
        let rows = self.ids.len();
        let streams = self.take_stream(stream, columns)?;
        self.pass.definition.params().simd.run(
            #[inline(always)]
            || {
                // The two halves of the generators' states lie apart, so that the loops use
                // vectors.
                let (mut left, mut right) = ([0; BATCH], [0; BATCH]);
                for (ids, first) in self.ids.chunks(BATCH).zip((0..).step_by(BATCH)) {
                    for ((left, right), &id) in left.iter_mut().zip(&mut right).zip(ids) {
                        [*left, *right] = streams.of(id).state;
                    }
                    for column in columns.chunks_exact_mut(rows) {
                        let streams = left.iter_mut().zip(&mut right);
                        for ((left, right), value) in streams.zip(&mut column[first..]) {
                            let mut random = Random { state: [*left, *right] };
                            *value = random.uniform();
                            [*left, *right] = random.state;
                        }
                    }
                }
            },
        );
        Ok(())
    }

    /// As [`random_columns_of`](Self::random_columns_of), with the numbers of [`Random::draw`].
    /// `distributions` has one for all entities, or one for each.
    pub fn random_columns_from(
        &mut self,
        stream: u64,
        distributions: &[Distribution],
        columns: &mut [f64],
    ) -> Result {
        let _mode = float_mode::plain();
        let samplers = ColumnSamplers::new(distributions, self.ids.len())?;
        let streams = self.take_stream(stream, columns)?;
        for (row, &id) in self.ids.iter().enumerate() {
            samplers.fill_row(row, streams.of(id), columns);
        }
        Ok(())
    }

    /// Uses up a named stream for this pass, if it is unused and `columns` are whole.
    fn take_stream(&mut self, stream: u64, columns: &[f64]) -> Result<Streams> {
        let (len, rows) = (columns.len(), self.ids.len());
        require!(len.is_multiple_of(rows), "{len} numbers are not whole columns of {rows} rows");
        if self.requests.column_streams.contains(&stream)
            || stream == 0 && self.requests.random_asks.end() > 0
        {
            return Err(drawn_twice(stream));
        }
        try_push(&mut self.requests.column_streams, stream)?;
        Ok(self.pass.streams.branch(Branch::Named, stream))
    }

    /// Removes an entity when the tick ends, or before the next pass that has fresh neighbours.
    pub fn remove(&mut self, row: usize) -> Result {
        self.id(row)?;
        try_push(self.removed_rows, row as u32)
    }

    /// Adds one entity of the same kind for each of `parents`. They come when removed ones go. They
    /// get the ids above all that were ever used, in order of their parents' ids, then of their
    /// kinds, and then of these calls.
    pub fn spawn<'v>(
        &mut self,
        parents: &[u32],
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result {
        self.spawn_kind(self.kind, parents, values)
    }

    /// As [`spawn`](Self::spawn), for entities of any kind.
    pub fn spawn_kind<'v>(
        &mut self,
        kind: usize,
        parents: &[u32],
        values: impl Into<ValuesWithObjects<'v>>,
    ) -> Result {
        self.add_births(kind, parents, values.into(), None)
    }

    /// What `values` leaves out is taken from the cell's own columns if those are given, and is
    /// otherwise 0.
    pub(super) fn add_births(
        &mut self,
        kind: usize,
        parents: &[u32],
        values: ValuesWithObjects,
        own_columns: Option<([&[f64]; 3], &Fields)>,
    ) -> Result {
        let PassInputs { definition, tick, .. } = self.pass;
        definition.check_kind(kind)?;
        let (values, mut objects) = values.checked(definition.schema(), parents.len())?;
        definition.check_has_fields(kind, values.fields)?;
        definition.check_has_objects(kind, &objects)?;
        for &row in parents {
            self.id(row as usize)?;
        }
        let mut copied = Vec::new();
        if let Some((position, _)) = own_columns.filter(|_| values.positions.is_none()) {
            let dimensions = definition.params().dimensions;
            copied = try_filled(0.0, parents.len() * dimensions)?;
            for (copy, &row) in copied.chunks_exact_mut(dimensions).zip(parents) {
                copy.copy_from_slice(&point_at(position, row as usize)[..dimensions]);
            }
        }
        let positions = values.positions.or(own_columns.map(|_| &copied[..]));
        let parent = |child: usize| self.ids[parents[child] as usize];
        let name = |child| format!("the entity that {} spawns in tick {tick}", parent(child));
        let points =
            definition.read_positions(parents.len(), Values { positions, ..values }, &name)?;
        let own_fields = own_columns.map_or(&[][..], |(_, fields)| fields.columns());
        let format = definition.row_format(kind);
        let inherited = own_fields.iter().enumerate().filter(|&(field, own)| {
            let is_given = values.fields.get(field).is_some_and(Option::is_some);
            !is_given && own.width() > 0 && format.fields[field].width > 0
        });
        // Copying an object can fail, so it comes before any entity is added.
        for (field, own) in inherited.clone().filter(|(_, own)| own.object_field().is_some()) {
            if objects.iter().all(|given| given.field() != field) {
                try_push(&mut objects, own.copy_objects(field, parents)?)?;
            }
        }
        let table = self.effects.births.table_of(kind, format)?;
        let first = table.len();
        table.push((0..parents.len()).map(parent), points, values.fields)?;
        table.give_objects_to_last(objects);
        for (field, own) in inherited.filter(|(_, own)| own.object_field().is_none()) {
            table.fields_mut()[field].gather(first, own, parents);
        }
        Ok(())
    }

    /// Stores one new object in a row of the cell's own columns.
    pub(super) fn replace_object(
        &mut self,
        columns: &mut [Column],
        row: usize,
        object: NewObjects,
    ) -> Result {
        let (id, field) = (self.id(row)?, object.field());
        self.schema().require_objects(field)?.check_type(&object)?;
        self.pass.definition.check_has_field(self.kind, field)?;
        self.effects.discarded.add(id, columns[field].object(row))?;
        columns[field].replace_object(row, object.into_objects().next().flatten());
        Ok(())
    }

    /// Sends a message, which arrives in the next tick.
    #[inline]
    pub fn send(&mut self, row: usize, to: Address, data: &[u8]) -> Result {
        let source = self.id(row)?;
        self.effects.outbox.send(Some(source), to, data)
    }

    /// Claims a key or another entity. The claims of a pass are granted as if one by one, and the
    /// claimant learns the outcome in its next pass. Until that pass an entity that has been
    /// claimed wins nothing, and one that has won cannot be claimed.
    #[inline]
    pub fn claim(&mut self, row: usize, claim: Claim) -> Result {
        self.claims.push((row, self.id(row)?), claim)
    }

    /// Makes one claim that wins all of several targets or none. Each comes with its capacity, and
    /// they must differ.
    pub fn claim_together(
        &mut self,
        row: usize,
        priority: f64,
        targets: impl IntoIterator<Item = (Target, u32), IntoIter: ExactSizeIterator + Clone>,
    ) -> Result {
        self.claims.push_together((row, self.id(row)?), priority, targets.into_iter())
    }

    /// Changes a layer at the site that holds a point, when the pass ends.
    #[inline]
    pub fn deposit(
        &mut self,
        row: usize,
        layer: usize,
        way: Deposit,
        point: Point,
        value: f64,
    ) -> Result {
        let (id, grid) = (self.id(row)?, self.pass.grid.declared()?);
        self.requests.deposits.push(grid, id, (layer, way), (point, value))
    }

    /// Makes some links, each for the entity in a row. They show from the next pass on. `values` has
    /// an array for each of the type's fields, and what it leaves out is 0. A link that exists gets
    /// the new values. The run fails if a partner was not alive when the pass began.
    pub fn link(
        &mut self,
        link_type: usize,
        links: impl IntoIterator<Item = (usize, Link), IntoIter: ExactSizeIterator + Clone>,
        values: &[Option<&[u8]>],
    ) -> Result {
        self.change_links(link_type, links.into_iter(), |change| change, values)
    }

    /// Breaks the links that [`link`](Self::link) would make. One that does not exist is left so.
    pub fn unlink(
        &mut self,
        link_type: usize,
        links: impl IntoIterator<Item = (usize, Link), IntoIter: ExactSizeIterator + Clone>,
    ) -> Result {
        self.change_links(link_type, links.into_iter(), Change::breaking, &[])
    }

    fn change_links(
        &mut self,
        number: usize,
        links: impl ExactSizeIterator<Item = (usize, Link)> + Clone,
        make_or_break: impl Fn(Change) -> Change,
        values: &[Option<&[u8]>],
    ) -> Result {
        let (link_type, ids) = (self.schema().link_type(number)?, self.ids);
        links.clone().try_for_each(|(row, _)| self.id(row).map(drop))?;
        let change = |(row, link)| Change::new(Author::Entity, link_type, ids[row], link);
        let changes = self.effects.link_changes.of_type(number, link_type)?;
        changes.extend(link_type, links.map(change).map(make_or_break), values)
    }

    /// Emits a record of one type for each of some rows. `contents` has them end to end. They go to
    /// the space's recording, if it has one.
    pub fn emit(&mut self, record_type: usize, rows: &[u32], contents: &[u8]) -> Result {
        rows.iter().try_for_each(|&row| self.id(row as usize).map(drop))?;
        // A recording knows each tick by the number of ticks that are complete after it.
        let (time, phase, ids) = (self.pass.tick + 1, self.pass.earlier_runs, self.ids);
        let stamps = rows.iter().map(|&row| Stamp { time, phase, emitter: ids[row as usize] });
        self.effects.records.push(
            (&self.pass.definition.schema().record_types, record_type),
            stamps,
            contents,
        )
    }

    /// Runs `body`, and takes back its removals, messages, claims and deposits if it fails.
    pub(crate) fn all_or_none(&mut self, body: impl FnOnce(&mut Self) -> Result) -> Result {
        let removals = self.removed_rows.len();
        let messages = self.effects.outbox.next_number();
        let claims = self.claims.len();
        let deposits = self.requests.deposits.count();
        body(self).inspect_err(|_| {
            self.claims.truncate(claims);
            self.requests.deposits.truncate(deposits);
            self.removed_rows.truncate(removals);
            self.effects.outbox.truncate(messages);
        })
    }

    /// Adds values to one of this tick's totals.
    #[inline]
    pub fn add_to_total(&mut self, number: usize, values: &[f64]) -> Result {
        self.effects.totals.add(self.pass.definition.params().simd, number, values)
    }

    /// Leases the cell's column, or the ghosts' column, that begins at `address`.
    pub(crate) fn lease(&mut self, address: usize) -> ColumnLease {
        let lease = ColumnLease::default();
        self.requests.leases.push(LeaseRequest { address, lease: lease.clone() });
        lease
    }

    /// What the passes of this tick have added to a total so far, each in its latest run.
    pub fn total(&self, number: usize) -> Result<Total> {
        self.pass.totals.get(number)
    }

    /// All that the tick before has added to a total.
    pub fn last_total(&self, number: usize) -> Result<Total> {
        self.pass.last_totals.get(number)
    }
}

/// A second draw cannot simply go on with new numbers. Whether a cell has drawn before can depend
/// on the other entities that it holds, so an entity's numbers would follow the layout.
#[cold]
fn drawn_twice(stream: u64) -> Error {
    Error::wrong_state(format!(
        "random stream {stream} has been drawn in this tick, and would give the same numbers \
         again: give each random_columns a stream of its own, and leave 0 to random(row)"
    ))
}
