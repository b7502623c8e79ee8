//! Recordings of a space and of an engine.

use super::farm::{self, alone, populate};
use crate::ranks::{OUT_OF_STEP, on_fixed_ranks, one_thread};
use crate::rig::{Script, assert_fails};
use parquet::file::reader::{FileReader, SerializedFileReader};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use worldgate::ErrorKind::{InvalidArgument, Io, WrongState};
use worldgate::cells::*;
use worldgate::cluster::{Roster, Transport};
use worldgate::events::{self, Agent, Event, Events, Next, Saved};
use worldgate::output::RecordType;
use worldgate::world::{Config, World};
use worldgate::{Error, Result, Simulation};

const SERIES: [&str; 5] = ["", ".links.laid%2Fby", ".grid", ".totals", ".records.laying"];

fn parts(folder: &Path) -> Vec<PathBuf> {
    let mut parts =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    parts.retain(|part| part.extension().is_some_and(|it| it == "parquet"));
    parts.sort();
    parts
}

/// The rows of all parts of a folder, as text.
fn rows(folder: &Path) -> Vec<String> {
    let of_part = |part: PathBuf| {
        let reader = SerializedFileReader::new(fs::File::open(part).unwrap()).unwrap();
        Vec::from_iter(reader.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()))
    };
    parts(folder).into_iter().flat_map(of_part).collect()
}

fn all_rows(folder: &Path) -> [Vec<String>; 5] {
    SERIES.map(|series| rows(&folder.join(format!("run{series}.parquet"))))
}

fn ticks(folder: &Path) -> Vec<u64> {
    let tick = |row: &String| row["{tick: ".len()..row.find(',').unwrap()].parse().unwrap();
    let mut ticks = Vec::from_iter(rows(&folder.join("run.parquet")).iter().map(tick));
    ticks.dedup();
    ticks
}

fn record(space: &Space, folder: &Path) -> Result {
    space.record(folder.join("run.parquet"), RecordOptions { every: 4, fields: None })
}

fn whole_run(machine: (usize, usize), ticks: u64) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    farm::on_ranks(machine, &farm::schema(), |space| {
        record(space, folder.path())?;
        populate(space)?;
        space.run(ticks)
    });
    folder
}

#[test]
fn it_has_the_first_tick_the_last_and_the_multiples_and_is_the_same_on_any_ranks() {
    let folder = whole_run((1, 1), 10);
    assert_eq!(ticks(folder.path()), [0, 4, 8, 10]);
    let [entities, links, grid, totals, records] = all_rows(folder.path());
    let first = r#"{tick: 0, id: 10, x: 2.5, y: 1.0, z: 0E0, kind: "hen", mass: 10.0, diet.grain: [0.5, 10.0], diet.meals: 11}"#;
    assert_eq!(entities[0], first);
    assert!(entities.last().unwrap().ends_with("diet.grain: null, diet.meals: null}"));
    assert_eq!(links[1], "{tick: 4, source: 32, target: 20, field_tick: 1}");
    assert_eq!((grid.len(), totals.len(), records.len()), (4 * 32, 10, 10));
    assert_eq!(
        totals[0],
        r#"{tick: 1, total: "weight", sum: 60.0, min: 10.0, max: 30.0, count: 3}"#
    );
    assert_eq!(records[..2], ["{tick: 1, id: 30, value: 7.5}", "{tick: 2, id: 20, value: 6.5}"]);
    assert_eq!(all_rows(whole_run((3, 2), 10).path()), all_rows(folder.path()));
}

#[test]
fn a_resumed_run_neither_repeats_nor_drops_a_tick() {
    let expected = all_rows(whole_run((1, 1), 14).path());
    for saved_at in [0, 4, 6] {
        let folder = tempfile::tempdir().unwrap();
        let (folder, checkpoint) = (folder.path(), &folder.path().join("checkpoint"));
        alone(|space| {
            populate(space)?;
            record(space, folder)?;
            space.run(saved_at)?;
            Simulation::from(space).save(checkpoint, &[])?;
            // These are on the disk, and so would survive a kill.
            assert_eq!(ticks(folder), [0, 4][..if saved_at > 0 { 2 } else { 0 }]);
            assert_eq!(all_rows(folder)[3].len() as u64, saved_at);
            space.run(5)
        });
        farm::on_ranks((2, 1), &farm::schema(), |space| {
            record(space, folder)?;
            Simulation::from(space).restore(checkpoint)?;
            space.run(14 - saved_at)
        });
        assert_eq!(all_rows(folder), expected, "saved at {saved_at}");
    }
}

#[test]
fn a_new_run_replaces_an_old_one_and_a_paused_recording_goes_on() {
    let folder = whole_run((1, 1), 20);
    alone(|space| {
        populate(space)?;
        space.run(3)?;
        record(space, folder.path())?;
        space.run(2)?;
        assert_fails(record(space, folder.path()), WrongState, "is being recorded");
        space.end_recording()?;
        assert_eq!(ticks(folder.path()), [3, 4, 5]);
        space.run(4)?;
        record(space, folder.path())?;
        space.run(4)
    });
    assert_eq!(ticks(folder.path()), [3, 4, 5, 12, 13]);
}

#[test]
fn a_total_that_is_first_added_to_after_some_frames_is_recorded() -> Result {
    let folder = tempfile::tempdir().unwrap();
    let script = Script::default().tick(|cell| match cell.tick {
        6 => cell.actions.add_to_total(3, &vec![1.0; cell.ids.len()]),
        _ => Ok(()),
    });
    let space = Space::new(&one_thread(), farm::params(), farm::schema(), script.into_model())?;
    populate(&space)?;
    record(&space, folder.path())?;
    space.run(12)?;
    space.end_recording()?;
    let mut totals = rows(&folder.path().join("run.totals.parquet"));
    totals.retain(|row| !row.contains("weight"));
    assert_eq!(totals, [r#"{tick: 7, total: "3", sum: 3.0, min: 1.0, max: 1.0, count: 3}"#]);
    Ok(())
}

#[test]
fn recordings_of_one_frame_each_add_up() {
    let folder = tempfile::tempdir().unwrap();
    alone(|space| {
        populate(space)?;
        (0..3).try_for_each(|_| {
            space.run(3)?;
            record(space, folder.path())?;
            space.end_recording()
        })
    });
    assert_eq!(ticks(folder.path()), [3, 6, 9]);
}

#[test]
fn a_run_with_other_multiples_can_be_resumed_from_one_checkpoint_twice() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, checkpoint) = (folder.path(), &folder.path().join("checkpoint"));
    alone(|space| {
        populate(space)?;
        record(space, folder)?;
        space.run(6)?;
        Simulation::from(space).save(checkpoint, &[])?;
        space.run(1)
    });
    for _ in 0..2 {
        alone(|space| {
            Simulation::from(space).restore(checkpoint)?;
            space.record(folder.join("run.parquet"), RecordOptions { every: 3, fields: None })?;
            space.run(3)
        });
        assert_eq!(ticks(folder), [0, 4, 6, 9]);
    }
}

#[test]
fn a_path_that_cannot_be_used_is_refused_and_nothing_in_it_is_lost() {
    let folder = tempfile::tempdir().unwrap();
    let thesis = folder.path().join("run.parquet/thesis.tex");
    fs::create_dir(thesis.parent().unwrap()).and_then(|()| fs::write(&thesis, "")).unwrap();
    farm::on_ranks((2, 1), &farm::schema(), |space| {
        assert_fails(record(space, folder.path()), Io, r#"holds "thesis.tex""#);
        assert_fails(record(space, &thesis), Io, "thesis.tex/run.parquet");
        assert_fails(
            space.record("run.csv", RecordOptions::default()),
            InvalidArgument,
            ".parquet",
        );
        space.run(1)
    });
    assert!(thesis.exists());
}

#[test]
fn a_resumed_run_does_not_join_a_recording_that_is_not_its_own() {
    let resume = |folder: &Path, fields: Option<Vec<String>>| {
        let space =
            Space::new(&one_thread(), farm::params(), farm::schema(), farm::script().into_model())?;
        Simulation::from(&*space).restore(folder.join("checkpoint"))?;
        space.record(folder.join("run.parquet"), RecordOptions { every: 4, fields })?;
        space.run(4).and_then(|_| space.end_recording())
    };
    let save = |space: &Space, folder: &Path| {
        populate(space)?;
        space.run(6)?;
        Simulation::from(space).save(folder.join("checkpoint"), &[])
    };
    let folder = whole_run((1, 1), 12);
    alone(|space| save(space, folder.path()));
    assert_fails(resume(folder.path(), None), Io, "goes on past the checkpoint");
    assert_eq!(ticks(folder.path()), [0, 4, 8, 12]);

    alone(|space| {
        record(space, folder.path()).and_then(|()| save(space, folder.path()))?;
        space.run(3)
    });
    assert_fails(resume(folder.path(), Some(Vec::new())), Io, "other columns");
    assert_eq!(ticks(folder.path()), [0, 4, 8, 9]);

    alone(|space| record(space, folder.path()).and_then(|()| populate(space)).and(space.run(2)));
    assert_fails(resume(folder.path(), None), Io, "would leave a gap");
    assert_eq!(ticks(folder.path()), [0, 2]);
}

#[test]
fn a_space_that_never_ticks_leaves_an_earlier_recording_alone() {
    let folder = whole_run((1, 1), 10);
    let before = all_rows(folder.path());
    alone(|space| {
        record(space, folder.path())?;
        assert!(Simulation::from(space).restore(folder.path().join("typo")).is_err());
        Ok(())
    });
    assert_eq!(all_rows(folder.path()), before);
}

#[test]
fn a_folder_has_one_recording_at_a_time_and_so_has_a_space() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let model = farm::script().into_model();
        let space = Space::new(&one_thread(), farm::params(), farm::schema(), model).unwrap();
        populate(&space).and_then(|()| record(&space, folder.path())).unwrap();
        space
    };
    let (first, second) = (start(), start());
    assert_fails(record(&first, folder.path()), WrongState, "is being recorded");
    first.run(2).unwrap();
    assert_fails(second.run(1), Io, "another recording");
    first.run(3).and_then(|_| first.end_recording()).unwrap();
    assert_eq!(ticks(folder.path()), [0, 4, 5]);
}

#[test]
fn a_full_disk_fails_the_save_and_then_the_run() {
    let folder = tempfile::tempdir().unwrap();
    let space =
        Space::new(&one_thread(), farm::params(), farm::schema(), farm::script().into_model())
            .unwrap();
    record(&space, folder.path()).unwrap();
    std::os::unix::fs::symlink("/dev/full", folder.path().join("run.parquet/.unfinished")).unwrap();
    space.run(1).unwrap();
    let checkpoint = folder.path().join("checkpoint");
    assert_fails(Simulation::from(&*space).save(&checkpoint, &[]), Io, "No space left");
    assert!(!checkpoint.exists());
    assert_fails(space.run(4), Io, "No space left");
}

/// It emits its number when it is due, and whatever it is sent.
struct Bell(u32, Agent);

impl events::Model for Bell {
    type Message = u32;

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        event.emit(0, self.0)?;
        if self.1 != Agent::NULL {
            event.post_at(self.1, event.after(1), 1000 + self.0)?;
        }
        Ok(event.after(1))
    }

    fn receive(&mut self, heard: u32, _: Agent, event: &mut Event) -> Result<Next> {
        event.emit(0, heard).map(|()| event.pending())
    }
}

impl Saved for Bell {
    fn save(&self, bytes: &mut Vec<u8>) -> Result {
        bytes.extend([u64::from(self.0), self.1.0].map(u64::to_le_bytes).concat());
        Ok(())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        let [number, other]: [u64; 2] = worldgate::bytemuck::pod_read_unaligned(bytes);
        Ok(Self(number as u32, Agent(other)))
    }
}

#[test]
fn a_paused_recording_of_events_goes_on() -> Result {
    let folder = tempfile::tempdir().unwrap();
    let events = Events::new(one_thread(), 0);
    events.define_saved::<Bell>("bell")?;
    events.define_record(RecordType::of::<u32>("ring"))?;
    events.allocate(Next::at(0, 0), Bell(7, Agent::NULL))?;
    for end in [2, 5] {
        events.record(folder.path().join("run.parquet"))?;
        events.run_until(end)?;
        events.end_recording()?;
    }
    assert_eq!(rows(&folder.path().join("run.events.ring.parquet")).len(), 5);
    Ok(())
}

#[test]
fn a_type_of_record_that_is_defined_late_keeps_no_part_of_an_earlier_run() -> Result {
    let folder = tempfile::tempdir().unwrap();
    for warm_up in [2, 3, 9] {
        let events = Events::new(one_thread(), 0);
        events.define_saved::<Bell>("bell")?;
        events.define_record(RecordType::of::<u32>("ring"))?;
        events.allocate(Next::at(0, 0), Bell(7, Agent::NULL))?;
        events.record(folder.path().join("run.parquet"))?;
        events.run_until(warm_up)?;
        events.define_record(RecordType::of::<u32>("late"))?;
        events.run_until(warm_up + 2)?;
        events.end_recording()?;
        let [part] = &parts(&folder.path().join("run.events.late.parquet"))[..] else { panic!() };
        assert!(part.ends_with(format!("{:012}-{:012}.parquet", warm_up + 1, warm_up + 2)));
    }
    Ok(())
}

#[test]
fn events_emit_in_one_order_on_any_threads_and_across_a_restore() {
    let run = |threads, resumes: bool| -> Result<_> {
        let folder = tempfile::tempdir().unwrap();
        let start = || {
            let events = Events::new(Arc::new(World::new(Config::with_threads(threads))?), 0);
            events.define_saved::<Bell>("bell")?;
            events.define_record(RecordType::of::<u32>("ring"))?;
            events.record(folder.path().join("run.parquet")).map(|()| events)
        };
        let mut events = start()?;
        (0..5000).try_fold(Agent::NULL, |last, number| {
            events.allocate(Next::at(0, 0), Bell(number, last))
        })?;
        events.run_until(2)?;
        if resumes {
            Simulation::from(&events).save(folder.path().join("checkpoint"), &[])?;
            events.run_until(3)?;
            drop(events);
            events = start()?;
            Simulation::from(&events).restore(folder.path().join("checkpoint"))?;
        }
        events.run_until(4)?;
        events.end_recording()?;
        Ok(rows(&folder.path().join("run.events.ring.parquet")))
    };
    let rows = run(1, false).unwrap();
    assert_eq!(rows.len(), 4 * 5000 + 3 * 4999);
    assert!(
        rows[5000].starts_with("{iteration: 1, sub_iteration: 0,")
            && rows[5000].ends_with("value: 1001}")
    );
    assert!(run(3, true).unwrap() == rows);
}

/// A transport that fails once, when it has sent this many pieces.
struct Faulty(Box<dyn Transport>, Arc<AtomicI64>);

impl Transport for Faulty {
    fn roster(&self) -> Roster {
        self.0.roster()
    }

    fn send(&mut self, to: usize, tag: u8, piece: Vec<u8>) -> Result {
        match self.1.fetch_sub(1, Ordering::Relaxed) {
            0 => Err(Error::callback("planted")),
            _ => self.0.send(to, tag, piece),
        }
    }

    fn receive(&mut self) -> Result<Option<(usize, u8, Vec<u8>)>> {
        self.0.receive()
    }

    fn is_sending(&self) -> bool {
        false
    }

    fn recruiter(&self, count: usize) -> Box<dyn FnOnce() -> Result + Send> {
        self.0.recruiter(count)
    }

    fn admit(&mut self) -> Result {
        self.0.admit()
    }
}

#[test]
fn a_run_that_fails_at_any_point_leaves_only_whole_frames() {
    OUT_OF_STEP.set(true);
    let frames_of = |folder: &Path| Vec::from(&all_rows(folder)[..3]);
    let whole = frames_of(whole_run((1, 1), 4).path());
    let is_first = |row: &&String| row.starts_with("{tick: 0,");
    let first = Vec::from_iter(
        whole.iter().map(|rows| Vec::from_iter(rows.iter().filter(is_first).cloned())),
    );
    for pieces in 0.. {
        let folder = tempfile::tempdir().unwrap();
        let outcomes = on_fixed_ranks(2, |transport| {
            let (world, left) = (one_thread(), Arc::new(AtomicI64::new(-1)));
            let transport = Box::new(Faulty(transport, Arc::clone(&left)));
            let model = farm::script().into_model();
            let space = Space::on_ranks(&world, farm::params(), farm::schema(), model, transport)?;
            record(&space, folder.path())?;
            populate(&space)?;
            space.run(3)?;
            if space.roster().rank == 0 {
                left.store(pieces, Ordering::Relaxed);
            }
            let outcome = space.run(1);
            left.store(-1, Ordering::Relaxed);
            outcome
        });
        let found = frames_of(folder.path());
        if outcomes[0].is_ok() {
            assert!(pieces > 3 && found == whole);
            break;
        }
        assert!(found == first || found == whole, "after {pieces} pieces: {found:?}");
    }
}
