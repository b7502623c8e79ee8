//! The file itself, with a space and an event engine in it: old, damaged, and being replaced.

use crate::common::{self, Build};
use crate::fuzzing::sealing::reseal;
use crate::harness;
use crate::layouts::seeded;
use crate::rig::*;
use proptest::prelude::*;
use proptest::sample::Index;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use tempfile::tempdir;
use worldgate::cells::{Address, Field, OctreeParams, Scalar};
use worldgate::events::{Agent, Event, Events, Model, Next, Saved};
use worldgate::{Error, ErrorKind, Result, Simulation};

/// Each was written by `Town::founded` at iteration 6, and must never be written again.
const VERSION_1: &str = "tests/fixtures/version-1.checkpoint";
const VERSION_2: &str = "tests/fixtures/version-2.checkpoint";

/// Each one lives for three events, and leaves a successor.
pub struct Crier(pub Vec<u8>);

impl Model for Crier {
    type Message = u8;

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        self.0.push(event.random().bits() as u8);
        if self.0.len() > 4 {
            event.allocate(event.after(1), Self(self.0[4..].into()))?;
            return Ok(Next::FREE);
        }
        event.post(event.agent(), self.0[0])?;
        Ok(event.after(2))
    }

    fn receive(&mut self, news: u8, _: Agent, event: &mut Event) -> Result<Next> {
        self.0.push(news);
        Ok(event.pending())
    }
}

impl Saved for Crier {
    fn save(&self, bytes: &mut Vec<u8>) -> Result {
        bytes.extend(&self.0);
        Ok(())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        Ok(Self(bytes.into()))
    }
}

struct Town {
    rig: Rig,
    events: Events,
}

impl Town {
    fn empty(seed: u64) -> Self {
        let script = Script::default().tick(|cell| {
            let (moods, theirs) =
                (cell.fields[0].values_mut::<f64>(), cell.ghosts.fields[0].values::<f64>());
            for message in cell.inbox {
                moods[message.row] = moods[message.row] * 0.5 + message.data.len() as f64;
            }
            for row in 0..cell.ids.len() {
                for &slot in cell.neighbours.of(row)? {
                    moods[row] = moods[row] * 0.7 + theirs[slot as usize] * 0.1;
                }
                moods[row] += cell.actions.last_total(1)?.sum * 1e-3 + cell.iterations as f64;
                cell.position[0][row] -= cell.actions.random(row)?.uniform() * 0.1;
                let (min, max) = ([0.0; 3], [1.0; 3]);
                let all = [
                    Address::Entity(2),
                    Address::Ball { centre: min, radius: 2.0 },
                    Address::Box { min, max },
                ];
                cell.actions.send(row, all[cell.ids[row] as usize % 3], &[7; 3])?;
            }
            cell.actions.add_to_total(1, moods)
        });
        let params =
            OctreeParams { skin: 1.5, period: [8.0, 0.0, 0.0], seed, check: false, ..plane() };
        let rig = script.start_with(1, params, vec![Field::shared("mood", Scalar::F64)]);
        rig.space.declare_message_as("u8[]").unwrap();
        let events = Events::new(Arc::clone(&rig.world), seed);
        events.define_saved::<Crier>("crier").unwrap();
        Self { rig, events }
    }

    fn founded() -> Self {
        let town = Self::empty(5);
        town.rig.add(&[0.1, 0.12, 0.14, 0.16, 0.9, 7.9].map(|x| [x, 0.5]));
        let criers =
            [0, 1, 2].map(|first| town.events.allocate(Next::at(first, 0), Crier(vec![1])));
        town.events.run_until(6).unwrap();
        town.events.post(*criers[2].as_ref().unwrap(), 9u8).unwrap();
        town.rig.with(|all| all.send(Address::Entity(4), b"from the host"));
        town
    }

    fn simulation(&self) -> Simulation<'_> {
        Simulation { space: Some(&self.rig.space), events: Some(&self.events) }
    }

    fn state(&self) -> (u64, u64, i64, Vec<(Agent, Vec<u8>)>) {
        let news = |agent| (agent, self.events.with(agent, |it: &mut Crier| it.0.clone()).unwrap());
        let criers = self.events.list::<Crier>().unwrap().into_iter().map(news).collect();
        let Rig { space, world, .. } = &self.rig;
        (space.state_hash().unwrap(), space.get_tick(), world.revision().iteration, criers)
    }
}

#[test]
fn a_file_of_each_version_resumes_as_the_run_that_wrote_it() {
    for file in [VERSION_1, VERSION_2] {
        let (whole, resumed) = (Town::founded(), Town::empty(0));
        assert_eq!(resumed.simulation().restore(file).unwrap(), b"the town's own");
        for end in [6, 7, 30] {
            [&whole, &resumed].iter().for_each(|town| _ = town.events.run_until(end).unwrap());
            assert_eq!(resumed.state(), whole.state());
        }
        assert_eq!((resumed.rig.ids().len(), resumed.state().3.len()), (6, 3));
    }
}

#[test]
fn a_part_of_a_file_can_be_read_alone_and_a_missing_one_is_named() {
    let (folder, whole, town) = (tempdir().unwrap(), Town::founded(), Town::empty(0));
    let [cells, agents] = ["cells", "agents"].map(|name| folder.path().join(name));
    Simulation::from(&*whole.rig.space).save(&cells, &[]).unwrap();
    Simulation::from(&whole.events).save(&agents, &[]).unwrap();
    assert_fails(town.simulation().restore(cells), ErrorKind::BadCheckpoint, "no event engine");
    assert_fails(town.simulation().restore(agents), ErrorKind::BadCheckpoint, "no cell space");
    assert_eq!(Simulation::default().restore(VERSION_1).unwrap(), b"the town's own");
    Simulation::from(&*town.rig.space).restore(VERSION_1).unwrap();
    Simulation::from(&town.events).restore(VERSION_1).unwrap();
    assert_eq!(town.state(), whole.state());

    let astride = Simulation { events: Some(&whole.events), ..town.simulation() };
    assert_fails(astride.restore(VERSION_1), ErrorKind::InvalidArgument, "different worlds");
}

/// After an error, checks that nothing has changed and that a whole file can still be restored.
fn restore(bytes: &[u8]) -> std::result::Result<Town, Error> {
    let (file, town) = (tempfile::NamedTempFile::new().unwrap(), Town::empty(0));
    fs::write(&file, bytes).unwrap();
    let Err(error) = town.simulation().restore(&file) else { return Ok(town) };
    assert_eq!(town.state(), (0, 0, 0, Vec::new()));
    town.simulation().restore(VERSION_1).unwrap();
    assert_eq!(town.state(), Town::founded().state());
    Err(error)
}

#[test]
fn each_sort_of_bad_file_is_named() {
    let whole = fs::read(VERSION_2).unwrap();
    let mut later = whole.clone();
    later[8] = 4;
    reseal(&mut later);
    for (bytes, cause) in [
        (&b""[..], "cut short, at 0 bytes"),
        (b"1 0 0 0 0 0 0\n", "not a checkpoint"),
        (&whole[..whole.len() - 12], "cut short"),
        (&[&whole[..], b"\n"].concat(), "1 bytes follow its end"),
        (&[&whole[..500], &[!whole[500]], &whole[501..]].concat(), "fail their checksum"),
        (&[&whole[..20], &[1], &whole[21..]].concat(), "its clock fails its checksum"),
        (&later, "format version 4"),
    ] {
        assert_fails(restore(bytes), ErrorKind::BadCheckpoint, cause);
    }
    assert_fails(Simulation::default().restore("tests"), ErrorKind::BadCheckpoint, "regular file");
}

#[test]
fn an_unknown_section_is_skipped_only_if_its_name_allows_that() {
    let with_section = |tag: &[u8; 4]| {
        let mut bytes = fs::read(VERSION_2).unwrap();
        let end = bytes.len() - 12;
        bytes.splice(end..end, [&tag[..], &3u32.to_le_bytes(), b"new", &[0; 4]].concat());
        reseal(&mut bytes);
        bytes
    };
    assert_eq!(restore(&with_section(b"note")).unwrap().state(), Town::founded().state());
    assert_fails(restore(&with_section(b"GRID")), ErrorKind::BadCheckpoint, "a section GRID");

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, with_section(b"GRID")).unwrap();
    assert_eq!(Simulation::default().restore(&file).unwrap(), b"the town's own");
}

#[test]
fn a_section_may_end_exactly_where_a_chunk_does() {
    let folder = tempdir().unwrap();
    let (path, whole) = (folder.path().join("run"), Town::founded());
    for length in [-9, -8, -7].map(|less| (1 << 18) + less) {
        let (user, resumed) = (vec![3; length as usize], Town::empty(0));
        whole.simulation().save(&path, &user).unwrap();
        assert!(resumed.simulation().restore(&path).unwrap() == user);
        assert_eq!(resumed.state(), whole.state());
    }
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_damage_is_refused(
        file in prop_oneof![Just(VERSION_1), Just(VERSION_2)],
        place: Index,
        removed in prop_oneof![0..9usize, 0..2000usize],
        added in prop::collection::vec(any::<u8>(), 0..9),
    ) {
        let whole = fs::read(file).unwrap();
        let (mut bytes, start) = (whole.clone(), place.index(whole.len() + 1));
        bytes.splice(start..whole.len().min(start + removed), added);
        prop_assume!(bytes != whole);
        assert_fails(restore(&bytes), ErrorKind::BadCheckpoint, "it is");
    }
}

#[test]
fn a_link_and_permissions_stay_and_only_a_file_is_replaced() {
    let (folder, town) = (tempdir().unwrap(), Town::founded());
    let [real, link, kept] =
        ["real", "link", "real.my.partial"].map(|name| folder.path().join(name));
    [&real, &kept].iter().for_each(|path| fs::write(path, "").unwrap());
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    std::os::unix::fs::symlink(&real, &link).unwrap();
    let user = vec![3; 700_000];
    town.simulation().save(&link, &user).unwrap();
    assert!(link.is_symlink() && kept.exists());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(Simulation::default().restore(&real).unwrap(), user);
    assert_fails(town.simulation().save(&folder, &[]), ErrorKind::Io, "not a regular file");
}

#[test]
fn a_link_that_is_made_before_the_first_save_leads_to_the_file() {
    let (folder, town) = (tempdir().unwrap(), Town::founded());
    let [scratch, link] = ["scratch", "link"].map(|name| folder.path().join(name));
    fs::create_dir(&scratch).unwrap();
    std::os::unix::fs::symlink("scratch/real", &link).unwrap();
    town.simulation().save(&link, b"mine").unwrap();
    assert!(link.is_symlink());
    assert_eq!(Simulation::default().restore(scratch.join("real")).unwrap(), b"mine");
}

harness!(
    from_c,
    Build::new("checkpoint-storage", &["c_examples/tests/checkpoint/storage.c"]),
    [
        a_file_with_any_letters_in_its_name_is_saved_and_replaced,
        a_killed_writer_leaves_the_last_checkpoint_whole,
        a_full_disk_leaves_the_last_checkpoint_whole,
        a_folder_that_cannot_be_flushed_fails_no_save,
        only_a_checkpoint_that_may_be_written_is_replaced,
        the_longest_name_works_in_the_deepest_folder,
        what_goes_to_a_closed_descriptor_stays_out_of_the_file,
        agents_are_saved_as_bytes_or_through_callbacks,
        structs_are_declared_and_compared,
        bad_arguments_are_refused
    ]
);

harness!(
    from_cpp,
    Build::new("checkpoint-objects", &["c_examples/tests/checkpoint/objects.cpp"])
        .flags(&["-std=c++11", "-O0"]),
    [
        kinds_and_passes_resume_in_other_cells,
        objects_and_entities_resume_from_after_tick,
        an_exception_comes_back_and_nothing_is_lost,
        an_object_that_is_more_than_its_bytes_is_refused,
        another_type_is_refused_wherever_it_is_stored,
        a_message_of_another_type_is_not_read,
        a_struct_that_is_not_described_is_refused_at_once,
        padding_does_not_reach_the_hash,
        version_1_names_with_members_are_matched,
        several_spaces_resume_from_the_turn_of_a_serial_phase,
    ]
);
