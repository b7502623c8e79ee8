//! The checking mode's look at the grid. Every rank gathers the whole of it.

use super::layers::Layers;
use super::site_box::Site;
use crate::Result;
use crate::cells::model::{Beyond, Layer};
use crate::cells::population::Population;
use crate::cells::store::{Number, by_scalar};
use crate::cluster::Communicator;
use crate::error::verify;
use crate::fallible::{try_collect, try_filled};

/// Collective. Checks that every site which entities may read has the value of the site that it
/// copies.
pub(crate) fn check_windows(layers: &Layers, communicator: &mut Communicator) -> Result {
    let lattice = layers.lattice();
    for (number, layer) in layers.grid().layers.iter().enumerate() {
        let all = all_values(layers, number, communicator)?;
        let window = layers.reader(communicator.is_alone()).window(number)?;
        for site in window.sites().sites() {
            let source = [0, 1, 2].map(|axis| lattice.source(axis, site[axis], layer.beyond));
            by_scalar!(T = layer.scalar => {
                let expected = match (source, layer.beyond) {
                    ([Some(x), Some(y), Some(z)], _) => all[lattice.sites().index([x, y, z])],
                    (_, Beyond::Value(value)) => T::from_f64(value).unwrap_or_default().to_f64(),
                    (_, Beyond::Nearest) => unreachable!("the nearest site is a source"),
                };
                compare(layer, site, window.values::<T>()[window.index(site)].to_f64(), expected)?;
            });
        }
    }
    Ok(())
}

/// Collective. Checks the counts of entities, which have just been routed.
pub(crate) fn check_counts(
    layers: &Layers,
    population: &Population,
    communicator: &mut Communicator,
) -> Result {
    let (lattice, sites) = (layers.lattice(), layers.lattice().sites());
    for (number, layer) in layers.grid().layers.iter().enumerate().filter(|(_, it)| it.is_count()) {
        let kinds = population.kinds().iter().enumerate();
        let counted = kinds.filter(|(kind, _)| layer.counted_kinds.contains(kind));
        let tables = counted.flat_map(|(_, kind)| kind.tables());
        let points = tables.flat_map(|table| (0..table.len()).map(|row| table.point(row)));
        let mut expected = try_filled(0.0, sites.count())?;
        let points = communicator.concatenate("checking counts", try_collect(points)?)?;
        for site in points.into_iter().filter_map(|point| lattice.site_at(point)) {
            expected[sites.index(site)] += 1.0;
        }
        let found = all_values(layers, number, communicator)?;
        for (site, (found, expected)) in sites.sites().zip(found.into_iter().zip(expected)) {
            compare(layer, site, found, expected)?;
        }
    }
    Ok(())
}

fn all_values(layers: &Layers, layer: usize, communicator: &mut Communicator) -> Result<Vec<f64>> {
    let slab = layers.view(layer)?;
    let own = by_scalar!(T = slab.scalar() => {
        try_collect(slab.sites().sites().map(|site| slab.values::<T>()[slab.index(site)].to_f64()))?
    });
    communicator.concatenate("checking the grid", own)
}

fn compare(layer: &Layer, site: Site, found: f64, expected: f64) -> Result {
    verify!(
        found.to_bits() == expected.to_bits(),
        "layer {:?} has {found} at site {site:?}, and not {expected}",
        layer.name
    );
    Ok(())
}
