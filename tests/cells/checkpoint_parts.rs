//! What a checkpoint must agree with: the types, the moment, the seed and the other ranks.

use crate::checkpoint_files::Crier;
use crate::ranks::{on_fixed_ranks, small_cells, start};
use crate::rig::*;
use std::path::Path;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use tempfile::tempdir;
use worldgate::cells::*;
use worldgate::events::{Event, Events, Next, Saved};
use worldgate::world::{Config, Revision, Turn, World};
use worldgate::{Described, ErrorKind, Parts, Result, Simulation, bytemuck, describe};

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Health {
    dose: f32,
    days: i32,
}
describe!(Health { dose, days });

#[repr(C)]
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
struct Reordered {
    days: i32,
    dose: f32,
}
describe!(Reordered { days, dose });

fn new_world() -> Arc<World> {
    Arc::new(World::new(Config::with_threads(1)).unwrap())
}

/// A space whose entities take random steps.
fn walkers(world: &Arc<World>, seed: u64) -> Arc<Space> {
    let script = Script::default().tick(|cell| {
        for row in 0..cell.ids.len() {
            cell.position[0][row] += cell.actions.random(row)?.uniform();
        }
        Ok(())
    });
    Space::new(world, OctreeParams { seed, ..plane() }, Vec::new(), script.into_model()).unwrap()
}

fn criers(world: &Arc<World>, seed: u64) -> Events {
    let events = Events::new(Arc::clone(world), seed);
    events.define_saved::<Crier>("crier").unwrap();
    events
}

fn populate(spaces: &[&Space], engines: &[&Events]) {
    for space in spaces {
        space.access(|all| all.spawn(&[1], Values::default())).unwrap();
    }
    for events in engines {
        events.allocate(Next::at(0, 0), Crier(vec![1])).unwrap();
    }
}

fn news(events: &Events) -> Vec<u8> {
    events.with(events.list::<Crier>().unwrap()[0], |it: &mut Crier| it.0.clone()).unwrap()
}

#[test]
fn a_field_of_another_type_is_refused_and_one_of_no_type_is_not_saved() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run");
    let with = |field| Script::default().start_with(1, plane(), vec![field]);
    for (saved, own, cause) in [
        (Field::of::<Health>("a"), Field::of::<Reordered>("a"), "{f32 dose @0; i32 days @4;}(8)"),
        (Field::of::<[i32; 2]>("a"), Field::of::<[f32; 2]>("a"), "i32[2] there, and f32[2] here"),
        (Field::of::<[[u8; 3]; 2]>("a"), Field::of::<[[u8; 2]; 3]>("a"), "u8[2][3] there"),
    ] {
        Simulation::from(&*with(saved.clone()).space).save(&path, &[]).unwrap();
        let restore = |field| Simulation::from(&*with(field).space).restore(&path);
        assert_fails(restore(own), ErrorKind::BadCheckpoint, cause);
        let bytes = Field { name: "a".into(), ..saved.clone() };
        assert_fails(restore(bytes.clone()), ErrorKind::BadCheckpoint, "not declared");
        restore(saved).unwrap();

        let undeclared = with(bytes);
        let parts = Parts::default().with_space(&undeclared.space);
        assert_fails(parts.check_types(), ErrorKind::InvalidArgument, "field \"a\": its members");
        assert_fails(parts.save(&path, &[]), ErrorKind::InvalidArgument, "not declared");
    }
}

struct Clinic<Message>(std::marker::PhantomData<Message>);

impl<Message: bytemuck::Pod + Send + Sync> worldgate::events::Model for Clinic<Message> {
    type Message = Message;

    fn event(&mut self, _: &mut Event) -> Result<Next> {
        Ok(Next::SLEEP)
    }
}

impl<Message: bytemuck::Pod + Described + Send + Sync> Saved for Clinic<Message> {
    fn save(&self, _: &mut Vec<u8>) -> Result {
        Ok(())
    }

    fn load(_: &[u8]) -> Result<Self> {
        Ok(Self(std::marker::PhantomData))
    }
}

#[test]
fn a_message_of_another_type_is_refused_and_one_of_no_type_is_not_saved() {
    let folder = tempdir().unwrap();
    let (path, cause) = (folder.path().join("run"), "{f32 dose @0; i32 days @4;}(8) there");
    let [before, after] = [0, 1].map(|_| Events::new(new_world(), 0));
    before.define_saved::<Clinic<Health>>("clinic").unwrap();
    after.define_saved::<Clinic<Reordered>>("clinic").unwrap();
    Simulation::from(&before).save(&path, &[]).unwrap();
    assert_fails(Simulation::from(&after).restore(&path), ErrorKind::BadCheckpoint, cause);

    let [before, after] = [0, 1].map(|_| walkers(&new_world(), 0));
    let [saving, restoring] = [&before, &after].map(|space| Simulation::from(&**space));
    before.access(|all| all.send(Address::Entity(1), &[0; 8])).unwrap();
    // A type that no saved message can have is not compared.
    before.declare_message::<u16>().unwrap();
    assert_fails(saving.save(&path, &[]), ErrorKind::InvalidArgument, "a message of 8 bytes");
    before.declare_message::<Health>().unwrap();
    saving.save(&path, &[]).unwrap();
    assert_fails(restoring.restore(&path), ErrorKind::BadCheckpoint, "none that is declared");
    after.declare_message::<Reordered>().unwrap();
    assert_fails(restoring.restore(&path), ErrorKind::BadCheckpoint, cause);
    after.declare_message::<Health>().unwrap();
    restoring.restore(&path).unwrap();
}

#[test]
fn the_type_of_a_message_need_be_known_on_only_one_rank() {
    let folder = tempdir().unwrap();
    on_fixed_ranks(2, |transport| {
        let (world, model) = (new_world(), Script::default().into_model());
        let space = Space::on_ranks(&world, small_cells(), Vec::new(), model, transport).unwrap();
        if space.roster().rank == 1 {
            space.declare_message::<u16>().unwrap();
        }
        space.once(|all| all.send(Address::Entity(1), &[0; 2])).unwrap();
        Simulation::from(&*space).save(folder.path().join("run"), &[]).unwrap();
    });
    let alone = Script::default().start_with(1, small_cells(), Vec::new());
    let restored = Simulation::from(&*alone.space).restore(folder.path().join("run"));
    assert_fails(restored, ErrorKind::BadCheckpoint, "u16 there");
}

#[test]
fn no_seed_or_the_files_own_resumes_exactly_and_any_other_starts_a_branch() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("warm");
    let run = |seed, resumes| {
        let world = new_world();
        let (space, events) = (walkers(&world, seed), criers(&world, seed));
        let simulation = Simulation { space: Some(&space), events: Some(&events) };
        if resumes {
            simulation.restore(&path).unwrap();
        } else {
            populate(&[&space], &[&events]);
            events.run_until(5).and_then(|_| simulation.save(&path, &[])).unwrap();
        }
        events.run_until(30).unwrap();
        (space.params().seed, space.state_hash().unwrap(), news(&events))
    };
    let whole = run(7, false);
    assert_eq!([run(0, true), run(7, true)], [whole.clone(), whole.clone()]);
    let [one, other] = [101, 102].map(|seed| run(seed, true));
    assert_eq!((one.0, other.0, &run(101, true)), (101, 102, &one));
    for (a, b) in [(&one, &other), (&one, &whole)] {
        assert!(a.1 != b.1 && a.2 != b.2, "{a:?} and {b:?}");
    }
}

#[test]
fn several_spaces_and_engines_share_a_file_and_keep_their_own_random_numbers() {
    let folder = tempdir().unwrap();
    let [all, second] = ["all", "second"].map(|name| folder.path().join(name));
    let run = |resumes| {
        let world = new_world();
        let [prey, hunters] = [0, 1].map(|_| walkers(&world, 0));
        let [north, south] = [0, 1].map(|_| criers(&world, 0));
        let parts = Parts::default().with_space(&prey).with_events(&north);
        if resumes {
            let too_few = parts.restore(&all);
            assert_fails(too_few, ErrorKind::BadCheckpoint, "more event engines than were given");
        }
        let parts = parts.with_space(&hunters).with_events(&south);
        if resumes {
            let twice = parts.clone().with_space(&prey).restore(&all);
            assert_fails(twice, ErrorKind::InvalidArgument, "given twice");
            let third = walkers(&world, 0);
            let too_many = parts.clone().with_space(&third).restore(&all);
            assert_fails(too_many, ErrorKind::BadCheckpoint, "no further cell space");
            parts.restore(&all).unwrap();
        } else {
            populate(&[&prey, &hunters], &[]);
            north.allocate(Next::at(30, 0), Crier(vec![1])).unwrap();
            south.allocate(Next::at(50, 0), Crier(vec![2])).unwrap();
            prey.run(10).and_then(|_| parts.save(&all, &[])).unwrap();
            Simulation::from(&*hunters).save(&second, &[]).unwrap();
        }
        prey.run(10).unwrap();
        let hashes = [&prey, &hunters].map(|space| space.state_hash().unwrap());
        north.run_until(50).and_then(|_| south.run_until(70)).unwrap();
        (hashes, news(&north), news(&south))
    };
    let whole = run(false);
    assert_eq!(run(true), whole);
    assert_ne!(whole.0[0], whole.0[1]);

    let alone = walkers(&new_world(), 0);
    assert_fails(Simulation::from(&*alone).restore(&all), ErrorKind::BadCheckpoint, "more cell");
    Simulation::from(&*alone).restore(&second).unwrap();
    assert_eq!(alone.run(10).and_then(|_| alone.state_hash()).unwrap(), whole.0[1]);
}

#[test]
fn files_of_different_ticks_are_refused_while_the_first_part_lives() {
    let folder = tempdir().unwrap();
    let [early, late] = ["early", "late"].map(|name| folder.path().join(name));
    let world = new_world();
    let (space, events) = (walkers(&world, 0), criers(&world, 0));
    for path in [&early, &late] {
        space.run(10).unwrap();
        Simulation { space: Some(&space), events: Some(&events) }.save(path, &[]).unwrap();
    }
    let world = new_world();
    let refused = |restored| assert_fails(restored, ErrorKind::BadCheckpoint, "another moment");
    let (prey, hunters, events) = (walkers(&world, 0), walkers(&world, 0), criers(&world, 0));
    Simulation::from(&*prey).restore(&late).unwrap();
    refused(Simulation::from(&*hunters).restore(&early));
    refused(Simulation::from(&events).restore(&early));
    Simulation::from(&events).restore(&late).unwrap();
    drop(prey);
    refused(Simulation::from(&*hunters).restore(&early));
    assert_eq!((world.revision().iteration, hunters.get_tick()), (20, 0));
    drop(events);
    Simulation::from(&*hunters).restore(&early).unwrap();
    assert_eq!(world.revision().iteration, 10);
}

/// The revisions of the steps after the serial phase of iteration 10, which saves unless it resumes.
fn steps_after_saving(
    path: &Path,
    resumes: bool,
    choose: fn(Revision) -> Revision,
) -> Vec<Revision> {
    let (world, steps) = (new_world(), Mutex::new(Vec::new()));
    let space = walkers(&world, 0);
    let (parts, copy) = (Parts::default().with_space(&space), path.with_extension("at once"));
    if resumes {
        parts.restore(path).unwrap();
    }
    let step = |_| {
        steps.lock().unwrap().push(world.revision());
        Ok(())
    };
    let serial = |turn: &mut Turn| {
        let saves = !resumes && world.revision() == Revision::new(10, 0);
        if saves {
            parts.save(path, &[])?;
            steps.lock().unwrap().clear();
        }
        turn.next = choose(world.revision());
        if saves {
            parts.save_in_turn(turn, &copy, &[])?;
            let other = new_world();
            Simulation::from(&*walkers(&other, 0)).restore(&copy)?;
            assert_eq!(other.revision(), turn.next);
        }
        turn.finished = turn.next.iteration >= 30;
        Ok(())
    };
    world.run(step, serial).unwrap();
    steps.into_inner().unwrap()
}

#[test]
fn a_save_in_the_serial_phase_resumes_at_the_revision_that_the_phase_chose() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run");
    let jumps = |now: Revision| Revision::new(now.iteration + 10, 0);
    let halves = |now: Revision| match now.sub_iteration {
        0 => Revision::new(now.iteration, 1),
        _ => now.next_iteration(),
    };
    for choose in [jumps, halves] {
        let whole = steps_after_saving(&path, false, choose);
        assert_eq!(whole[0], choose(Revision::new(10, 0)));
        assert_eq!(steps_after_saving(&path, true, choose), whole);
    }
}

#[test]
fn a_save_at_the_beginning_of_a_run_resumes_at_its_first_step() {
    let folder = tempdir().unwrap();
    let (path, first) = (folder.path().join("run"), Revision::new(100, 2));
    let [whole, resumed] = [0, 1].map(|_| new_world());
    let space = walkers(&whole, 0);
    let begin = |turn: &mut Turn| {
        *turn = Turn { next: first, finished: true };
        Simulation::from(&*space).save(&path, &[])
    };
    whole.run_from(begin, |_| Ok(()), |_| Ok(())).unwrap();
    Simulation::from(&*walkers(&resumed, 0)).restore(&path).unwrap();
    assert_eq!(resumed.revision(), first);
}

#[test]
fn the_hosts_messages_keep_their_order_by_rank_across_a_restore() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run");
    for (ranks, resumes) in [(3, false), (3, true), (2, true), (4, true)] {
        let heard = Arc::new(Mutex::new(Vec::new()));
        on_fixed_ranks(ranks, |transport| {
            let heard = Arc::clone(&heard);
            let script = Script::default().tick(move |cell| {
                heard.lock().unwrap().extend(cell.inbox.iter().map(|message| message.data[0]));
                Ok(())
            });
            let space = start(script, &small_cells(), transport).unwrap();
            let rank = space.roster().rank as u8;
            let send = |value| space.access(|all| all.send(Address::Entity(1), &[value])).unwrap();
            space.declare_message::<u8>().unwrap();
            if resumes {
                Simulation::from(&*space).restore(&path).unwrap();
            } else {
                space.once(|all| all.spawn(&[1], Values::default())).unwrap();
                send(10 * rank);
                Simulation::from(&*space).save(&path, &[]).unwrap();
            }
            if rank == 0 {
                send(1);
            }
            space.run(1).unwrap();
        });
        assert_eq!(*heard.lock().unwrap(), [0, 1, 10, 20], "{ranks} ranks");
    }
}

#[test]
fn what_one_rank_alone_refuses_all_refuse_and_the_run_goes_on() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("run");
    on_fixed_ranks(3, |transport| {
        let (world, model) = (new_world(), Script::default().into_model());
        let space = Space::on_ranks(&world, small_cells(), Vec::new(), model, transport).unwrap();
        let (is_odd_one, parts) = (space.roster().rank == 1, Parts::default().with_space(&space));
        parts.save(&path, &[]).unwrap();
        let (stranger, local) = (criers(&new_world(), 0), walkers(&world, 0));
        for (odd, cause) in [
            (parts.clone().with_events(&stranger), "different worlds"),
            (parts.clone().with_space(&space), "given twice"),
            (parts.clone().with_space(&local), "the same ranks"),
        ] {
            let own = if is_odd_one { &odd } else { &parts };
            assert_fails(own.save(&path, &[]), ErrorKind::InvalidArgument, cause);
            assert_fails(own.restore(&path), ErrorKind::InvalidArgument, cause);
        }
        let save = |is_its_time: bool| {
            if is_its_time {
                assert_fails(parts.save(&path, &[]), ErrorKind::WrongState, "worker 0 cannot");
            }
            Ok(())
        };
        world.step(|_| save(is_odd_one), |_| save(!is_odd_one)).unwrap();
        let restore = |is_its_time: bool| {
            if is_its_time {
                assert_fails(parts.restore(&path), ErrorKind::WrongState, "between runs");
            }
            Ok(())
        };
        let begin = |turn: &mut Turn| {
            turn.finished = true;
            restore(is_odd_one)
        };
        restore(!is_odd_one).and_then(|()| world.run_from(begin, |_| Ok(()), |_| Ok(()))).unwrap();
        if is_odd_one {
            space.access(|all| all.send(Address::Entity(1), &[0; 3])).unwrap();
        }
        assert_fails(parts.save(&path, &[]), ErrorKind::InvalidArgument, "a message of 3 bytes");
        space.run(2).and_then(|_| parts.save(&path, &[])).unwrap();
        space.shut_down().unwrap();
    });
}

#[test]
fn a_revision_that_after_tick_cancels_is_passed_over_as_it_would_be_after_a_restore() -> Result {
    let engine = Arc::new(OnceLock::<Weak<Events>>::new());
    let known = Arc::clone(&engine);
    let script = Script::default().after(move |space| {
        let events = known.get().and_then(Weak::upgrade).unwrap();
        match space.get_tick() {
            1 => {
                let agent = events.list::<Crier>()?[0];
                events.reschedule(agent, Next::SLEEP)?;
                events.post_at(agent, Next::at(7, 0), 1u8)
            }
            _ => Ok(()),
        }
    });
    let rig = script.start(plane());
    let events = Arc::new(Events::new(Arc::clone(&rig.world), 0));
    engine.get_or_init(|| Arc::downgrade(&events));
    events.define::<Crier>("crier")?;
    for iteration in [5, 9] {
        events.allocate(Next::at(iteration, 0), Crier(Vec::new()))?;
    }
    events.before_revision(|_, now| {
        assert_eq!(now.iteration, 7);
        Ok(())
    })?;
    events.step()?;
    let counts = events.statistics()?;
    assert_eq!((rig.world.revision().iteration, counts.revisions, counts.messages), (7, 1, 1));
    Ok(())
}
