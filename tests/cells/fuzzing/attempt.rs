//! Does with some bytes all that a host can do with a checkpoint.

use super::models::{Design, criers};
use super::sealing::write_repaired;
use crate::ranks::{on_fixed_ranks, one_thread};
use std::path::Path;
use worldgate::ErrorKind::{BadCheckpoint, BadPosition, OutOfResources, Panic};
use worldgate::cells::{Checkpoint, Schema, Space, Subject};
use worldgate::{Result, Simulation};

/// Repairs the checksums, opens the file without its model, and restores and runs it. It panics at
/// any fault of the library, and otherwise gives the error that has ended the attempt.
pub fn attempt(bytes: &[u8], ranks: usize, folder: &Path) -> Result {
    let path = write_repaired(bytes, folder);
    let opened = blaming_the_file(Checkpoint::open(&path));
    let stored = opened.as_ref().map_or(&[][..], Checkpoint::spaces);
    for space in stored {
        subjects(space.schema()).for_each(|subject| _ = without_fault(space.table(subject)));
    }
    let has = |word: &[u8]| bytes.windows(word.len()).any(|it| it == word);
    let design = match stored.first() {
        _ if has(b"fish") => Design::pond(),
        _ if has(b"cargo") => Design::shop(),
        Some(space) => Design::of_stored(space),
        None => Design::town(),
    };
    resume(&design, (ranks, has(b"crier")), &path)
}

fn resume(design: &Design, (ranks, has_events): (usize, bool), path: &Path) -> Result {
    let on_rank = |transport| {
        let world = one_thread();
        let space = design.start(&world, transport)?;
        let events = (has_events && space.roster().rank == 0).then(|| criers(&world).unwrap());
        let simulation = Simulation { space: Some(&space), events: events.as_ref() };
        let state = || {
            let agents = events.as_ref().map(|it| it.statistics().unwrap().agents);
            (space.state_hash().unwrap(), space.get_tick(), world.revision(), agents)
        };
        let before = state();
        blaming_the_file(simulation.restore(path)).inspect_err(|_| assert_eq!(state(), before))?;
        check_ids_are_distinct(&space);
        space.state_hash()?;
        match &events {
            Some(events) if ranks == 1 => (0..6).try_for_each(|_| events.step().map(drop))?,
            _ => {}
        }
        space.run(2)?;
        subjects(space.schema()).for_each(|subject| _ = without_fault(space.table(subject)));
        // Whatever has run must be fit to be saved and read again.
        let again = path.with_extension("again");
        simulation.save(&again, &[])?;
        space.shut_down().map(|()| _ = Checkpoint::open(again).unwrap())
    };
    if ranks == 1 {
        return without_fault(on_rank(None));
    }
    let results = on_fixed_ranks(ranks, |transport| on_rank(Some(transport)));
    results.into_iter().map(without_fault).reduce(Result::and).unwrap()
}

fn check_ids_are_distinct(space: &Space) {
    let ids = space.access(|all| Ok(Vec::from_iter(all.ids()?))).unwrap();
    assert!(ids.is_sorted_by(|one, next| one < next), "{ids:?}");
}

fn subjects(schema: &Schema) -> impl Iterator<Item = Subject> {
    let kinds = schema.kinds.iter().map(|it| Subject::Kind(it.name.clone()));
    let links = schema.link_types.iter().map(|it| Subject::Links(it.name.clone()));
    // A grid without layers takes no room in a file, however many rows its table has.
    let sites = schema.grid.as_ref().filter(|it| !it.layers.is_empty()).map(|_| Subject::Sites);
    [Subject::Entities, Subject::Totals].into_iter().chain(sites).chain(kinds).chain(links)
}

/// The range of positions follows from the model, and so has an error of its own.
#[track_caller]
fn blaming_the_file<T>(result: Result<T>) -> Result<T> {
    result.inspect_err(|it| assert!(matches!(it.kind(), BadCheckpoint | BadPosition), "{it:?}"))
}

/// A small file is no reason to run out of memory.
#[track_caller]
fn without_fault<T>(result: Result<T>) -> Result<T> {
    result.inspect_err(|it| assert!(!matches!(it.kind(), Panic | OutOfResources), "{it:?}"))
}
