//! The tables of links, of sites and of records.

use super::entity_table::AXES;
use super::selection::Selection;
use crate::Result;
use crate::cells::grid::Layers;
use crate::cells::model::{Grid, LinkType, Schema};
use crate::cells::snapshot::end_bytes;
use crate::cluster::Communicator;
use crate::fallible::{try_collect, try_extend_from_slice};
use crate::output::{Emitted, Input, PIECE_BYTES, Shape, Table, TableBuilder};
use bytemuck::{cast_slice, pod_read_unaligned};

const WORD: usize = size_of::<u64>();

/// `ends` has them as a checkpoint does, and those of one owner are in order.
pub(super) fn links(
    link_type: &LinkType,
    ends: &[u8],
    selection: &Selection,
    reserved: &[&str],
) -> Result<Table> {
    let mut end = 2 * WORD;
    let fields = link_type.fields.iter().map(|field| {
        end += field.bytes();
        (Input::declared(&field.declaration(), field.bytes()), end - field.bytes())
    });
    let (fields, offsets) = selection.choose("field", fields.collect())?;
    let own = ["source", "target"].map(|name| Input::scalar(name, "u64"));
    let (shape, stride) = (Shape::new(own.into(), fields, reserved), end_bytes(link_type));
    let owners =
        try_collect(ends.chunks_exact(stride).map(|end| pod_read_unaligned(&end[..WORD])))?;
    let mut builder = TableBuilder::new(&shape, &owners)?;
    for (input, offset) in [0, WORD].into_iter().chain(offsets).enumerate() {
        builder.put(input, 0..owners.len(), ends.get(offset..).unwrap_or_default(), stride);
    }
    Ok(builder.finish())
}

/// A site's number and its coordinates come before the layers.
const FIRST_LAYER: usize = 1 + AXES.len();

/// It also gives the numbers of the chosen layers. One that counts entities is left out, since
/// between ticks it lacks the last moves.
pub(super) fn shape_of_sites(
    grid: &Grid,
    selection: &Selection,
    reserved: &[&str],
) -> Result<(Shape, Vec<usize>)> {
    let stored = grid.layers.iter().zip(0..).filter(|(layer, _)| !layer.is_count());
    let inputs =
        stored.map(|(layer, number)| (Input::scalar(&layer.name, layer.scalar.name()), number));
    let (inputs, chosen) = selection.choose("layer", inputs.collect())?;
    let mut own = vec![Input::scalar("site", "u64")];
    own.extend(AXES.map(|axis| Input::scalar(axis, "f64")));
    Ok((Shape::new(own, inputs, reserved), chosen))
}

/// Collective. Gives `take` one piece of whole planes after another. Only on rank 0 do they have rows.
pub(super) fn stream_sites(
    layers: &Layers,
    (selection, reserved): (&Selection, &[&str]),
    communicator: &mut Communicator,
    take: &mut dyn FnMut(Table) -> Result,
) -> Result {
    let (lattice, declared) = (layers.lattice(), &layers.grid().layers);
    let (shape, chosen) = shape_of_sites(layers.grid(), selection, reserved)?;
    let plane = lattice.slab(0..1).count();
    let step = (PIECE_BYTES / (WORD * (FIRST_LAYER + chosen.len())) / plane).max(1);
    for first in lattice.planes().step_by(step) {
        let planes = first..lattice.planes().end.min(first + step as i64);
        let sites = lattice.slab(if communicator.rank() == 0 { planes.clone() } else { 0..0 });
        let rows = 0..sites.count();
        let numbers = try_collect(rows.clone().map(|row| (first as usize * plane + row) as u64))?;
        let centres = try_collect(sites.sites().map(|site| lattice.centre_of(site)))?;
        let mut builder = TableBuilder::new(&shape, &numbers)?;
        builder.put(0, rows.clone(), cast_slice(&numbers), WORD);
        for axis in 0..lattice.dimensions() {
            let along = centres.as_flattened().get(axis..).unwrap_or_default();
            builder.put(1 + axis, rows.clone(), cast_slice(along), 3 * WORD);
        }
        for (&layer, input) in chosen.iter().zip(FIRST_LAYER..) {
            let (mut pieces, mut values) =
                (layers.gather(layer, planes.clone(), communicator)?, Vec::new());
            pieces.try_for_each(|piece| try_extend_from_slice(&mut values, &piece))?;
            builder.put(input, rows.clone(), &values, declared[layer].scalar.bytes());
        }
        take(builder.finish())?;
    }
    Ok(())
}

/// Takes out the records of one type.
pub(super) fn take_records(records: &mut Emitted, schema: &Schema, number: usize) -> Result<Table> {
    let own = [Input::scalar("tick", "i64"), Input::scalar("id", "u64")];
    records.take_table((&schema.record_types, number), own, |it| [it.time, it.emitter])
}
