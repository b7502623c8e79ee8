//! Hands each entity to the cell that it is in.
//!
//! Everything that can fail comes before anything moves, so a failure loses no entity.

use super::Tree;
use super::tree::Map;
use crate::Result;
use crate::cells::Point;
use crate::cells::geometry::Geometry;
use crate::cells::live_cell::{LiveCell, Survey};
use crate::cells::store::{Schema, Table};
use crate::world::Driver;
use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use std::cell::LazyCell;

/// Rows of one table, grouped by the cell that they go to.
#[derive(Default)]
struct Manifest {
    rows: Vec<u32>,
    /// Each cell, and where its rows end.
    groups: Vec<(u32, usize)>,
}

impl Manifest {
    /// `cells` gives the destination of each row in turn.
    fn new(cells: &[u32]) -> Self {
        let mut rows: Vec<u32> = (0..cells.len() as u32).collect();
        rows.sort_by_key(|&row| cells[row as usize]);
        let mut end = 0;
        let groups = rows.chunk_by(|&a, &b| cells[a as usize] == cells[b as usize]).map(|group| {
            end += group.len();
            (cells[group[0] as usize], end)
        });
        Self { groups: groups.collect(), rows }
    }

    fn parcels(&self) -> impl Iterator<Item = (u32, &[u32])> {
        let mut start = 0;
        let rows = move |end| &self.rows[std::mem::replace(&mut start, end)..end];
        self.groups.iter().map(|group| group.0).zip(self.groups.iter().map(|g| g.1).map(rows))
    }
}

/// Copies of the entities that leave a cell.
struct Departure {
    /// Their ascending rows in the cell.
    rows: Vec<u32>,
    table: Table,
    manifest: Manifest,
}

impl Tree {
    /// Gives an owner to every entity that lacks one, and hands over those that have left their
    /// cell. Unless `everywhere`, it looks only at cells whose entities have changed since their
    /// tick, and leaves positions unwrapped, since the index still rests on them.
    pub fn route(&mut self, driver: &Driver, everywhere: bool) -> Result {
        if self.cells.is_empty() {
            return Ok(());
        }
        if !(self.arrivals.is_empty() && self.orphans.is_empty()) {
            self.adopt(driver)?;
        }
        let Self { cells, map, geometry, schema, simd, .. } = self;
        let due = |cell: &&mut LiveCell| match cell.survey {
            Survey::Unknown => true,
            Survey::Outside(ref rows) => everywhere && (!rows.is_empty() || cell.strays > 0),
            Survey::Routed => false,
        };
        let mut sources: Vec<_> =
            cells.iter_mut().zip(0..).filter(|(cell, _)| due(cell)).map(|c| (c, None)).collect();
        driver.for_each(&mut sources, |_, _, ((cell, index), departure)| {
            let outside = match std::mem::replace(&mut cell.survey, Survey::Routed) {
                Survey::Outside(rows) => rows,
                _ => simd.run(
                    #[inline(always)]
                    || cell.rows_outside(geometry),
                ),
            };
            *departure = depart(cell, *index, outside, everywhere, map, geometry, schema)?;
            Ok(())
        })?;
        let departures: Vec<_> =
            sources.into_iter().filter_map(|((_, index), left)| Some((index, left?))).collect();
        let shipments = departures.iter().map(|(_, left)| (&left.table, &left.manifest));
        let leaving = departures.iter().map(|(index, left)| (*index, &*left.rows));
        self.handovers += deliver(driver, cells, shipments, leaving, |_| {})?;
        Ok(())
    }

    /// Gives each arrival and each orphan to a cell. One that is where no cell is becomes a stray:
    /// an orphan of the nearest successor, and an arrival of the nearest cell.
    fn adopt(&mut self, driver: &Driver) -> Result {
        let Self { cells, map, geometry, arrivals, orphans, .. } = self;
        let mut sources: Vec<_> =
            orphans.iter().map(|(table, heir)| (table, *heir, Manifest::default())).collect();
        driver.for_each(&mut sources, |_, _, (table, heir, manifest)| {
            let bounds = geometry.bounds(*heir);
            *manifest = plan(table, geometry, |point| {
                let successor = || map.descend(geometry, *heir, bounds.clamp(point));
                map.locate(geometry, point)
                    .or_else(|_| successor())
                    .expect("successors cover the area")
            });
            Ok(())
        })?;
        let outlines = LazyCell::new(|| outlines(cells));
        let arriving = plan(arrivals, geometry, |point| {
            let nearest = |_| outlines.nearest_neighbor(point).expect("there is a cell").data;
            map.locate(geometry, point).unwrap_or_else(nearest)
        });
        drop(outlines);
        let shipments = sources.iter().map(|(table, _, manifest)| (*table, manifest));
        let shipments = shipments.chain([(&*arrivals, &arriving)]);
        let strays_unknown = |cell: &mut LiveCell| cell.survey = Survey::Unknown;
        let moved = deliver(driver, cells, shipments, std::iter::empty(), strays_unknown)?;
        self.handovers += moved - self.arrivals.len() as u64;
        self.orphans.clear();
        self.arrivals = Table::new(&self.schema);
        Ok(())
    }
}

fn outlines(cells: &[LiveCell]) -> RTree<GeomWithData<Rectangle<Point>, u32>> {
    let outline = |cell: &LiveCell| Rectangle::from_corners(cell.info.min, cell.info.max);
    RTree::bulk_load(cells.iter().zip(0..).map(|(c, i)| GeomWithData::new(outline(c), i)).collect())
}

/// Sends every row of a table to the cell that `owner` names for its position.
fn plan(table: &Table, geometry: &Geometry, owner: impl Fn(Point) -> u32) -> Manifest {
    let owners = (0..table.len()).map(|row| owner(geometry.wrap(table.point(row))));
    Manifest::new(&owners.collect::<Vec<_>>())
}

/// Sorts the rows `outside` a cell into strays, which stay, and leavers, which it copies.
fn depart(
    cell: &mut LiveCell,
    index: u32,
    mut outside: Vec<u32>,
    wrap: bool,
    map: &Map,
    geometry: &Geometry,
    schema: &Schema,
) -> Result<Option<Departure>> {
    let mut owners = Vec::with_capacity(outside.len());
    cell.wanted.clear();
    outside.retain(|&row| {
        let point = geometry.wrap(cell.table.point(row as usize));
        if wrap {
            cell.table.set_point(row as usize, point);
        }
        let before = owners.len();
        match map.locate(geometry, point) {
            Ok(owner) => owners.extend((owner != index).then_some(owner)),
            Err(area) => cell.wanted.push(area),
        }
        owners.len() > before
    });
    cell.strays = cell.wanted.len();
    cell.wanted.sort_unstable();
    cell.wanted.dedup();
    cell.wanted.shrink_to_fit();
    if outside.is_empty() {
        return Ok(None);
    }
    let mut table = Table::new(schema);
    table.reserve(outside.len())?;
    table.append(&cell.table, &outside);
    Ok(Some(Departure { rows: outside, table, manifest: Manifest::new(&owners) }))
}

/// Removes the `leaving` rows from their cells, adds the `shipments`, and counts the rows added.
fn deliver<'a>(
    driver: &Driver,
    cells: &mut [LiveCell],
    shipments: impl Iterator<Item = (&'a Table, &'a Manifest)>,
    leaving: impl Iterator<Item = (u32, &'a [u32])>,
    after: impl Fn(&mut LiveCell) + Sync,
) -> Result<u64> {
    // For each cell, the rows to remove come first, and then the rows to add.
    let mut moves: Vec<(u32, Option<&Table>, &[u32])> =
        leaving.map(|(cell, rows)| (cell, None, rows)).collect();
    for (table, manifest) in shipments {
        moves.extend(manifest.parcels().map(|(cell, rows)| (cell, Some(table), rows)));
    }
    moves.sort_by_key(|step| step.0);
    let (mut touched, mut added) = (Vec::new(), 0);
    let mut cells = cells.iter_mut().zip(0..);
    for steps in moves.chunk_by(|a, b| a.0 == b.0) {
        let (cell, _) = cells.find(|&(_, index)| index == steps[0].0).expect("moves are in order");
        let coming = steps.iter().filter(|step| step.1.is_some()).map(|step| step.2.len()).sum();
        cell.table.reserve(coming)?;
        added += coming as u64;
        touched.push((cell, steps));
    }
    driver.for_each(&mut touched, |_, _, (cell, steps)| {
        for &(_, source, rows) in *steps {
            match source {
                None => cell.table.swap_remove(rows),
                Some(source) => cell.table.append(source, rows),
            }
        }
        cell.table.trim();
        cell.lists.forget();
        if matches!(cell.survey, Survey::Outside(_)) {
            cell.survey = Survey::Routed;
        }
        after(cell);
        Ok(())
    })?;
    Ok(added)
}
