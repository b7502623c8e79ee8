//! The models that damaged checkpoints are restored into. One tick serves any schema, and reads all
//! that a restore has brought.

use crate::rig::{Script, at};
use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;
use worldgate::bytemuck::cast_slice;
use worldgate::cells::*;
use worldgate::cluster::Transport;
use worldgate::events::{self, Agent, Event, Events, Next, Saved};
use worldgate::world::World;
use worldgate::{Result, Simulation};

#[derive(Clone)]
pub struct Design {
    params: OctreeParams,
    schema: Schema,
}

impl Design {
    /// The model that wrote the fixtures of versions 1 and 2.
    pub fn town() -> Self {
        let params = OctreeParams { skin: 1.5, period: [8.0, 0.0, 0.0], ..small_squares() };
        Self { params, schema: vec![Field::shared("mood", Scalar::F64)].into() }
    }

    /// It has some of everything that a checkpoint can hold.
    pub fn pond() -> Self {
        let fields = [Field::shared("size", Scalar::F64), Field::private("age", Scalar::U16)];
        let mut schema = Schema::from(fields.to_vec());
        let save = |name: &Vec<u8>, bytes: &mut Vec<u8>| {
            bytes.extend(name);
            Ok(())
        };
        schema.add_object("name", ObjectType::default().saved_by(save, |bytes| Ok(bytes.to_vec())));
        schema.add_kind(Kind::new("fish", [0, 1, 2]).with_reach(0, 1.0));
        schema.add_kind(Kind::new("weed", [1]));
        let linkings =
            [Linking::OneWay, Linking::TwoWay, Linking::Contact(0, 0), Linking::Contact(0, 1)];
        for (linking, name) in linkings.into_iter().zip(["a", "b", "c", "d"]) {
            schema.add_link_type(LinkType::new(name, linking, [Field::private("n", Scalar::U8)]));
        }
        let layers =
            vec![Layer::new("mud", Scalar::F32), Layer::new("all", Scalar::U32).counting([0])];
        schema.grid = Some(Grid::new([4, 2, 1], 2.0, layers));
        schema.add_total("count");
        let params = OctreeParams { skin: 0.5, period: [8.0, 0.0, 0.0], ..small_squares() };
        Self { params, schema }
    }

    pub fn network() -> Self {
        let mut schema = Schema::from(vec![Field::shared("size", Scalar::F64)]);
        schema.add_link_type(LinkType::new("a", Linking::OneWay, []));
        schema.has_no_positions = true;
        Self { params: OctreeParams::default(), schema }
    }

    /// The model of the fixture whose names end in members.
    pub fn shop() -> Self {
        let cargo = Field { count: 8, ..Field::private("cargo {int items, price;}", Scalar::U8) };
        let params = OctreeParams { cell_size: 16.0, ..OctreeParams::default() };
        Self { params, schema: vec![cargo].into() }
    }

    /// The model that a file describes, whatever that is.
    pub fn of_stored(space: &StoredSpace) -> Self {
        let &OctreeParams { dimensions, radius, skin, period, .. } = space.params();
        let params = OctreeParams { dimensions, radius, skin, period, ..OctreeParams::default() };
        let params = OctreeParams { cell_size: if radius > 0.0 { 0.0 } else { 16.0 }, ..params };
        Self { params, schema: space.schema().clone() }
    }

    pub fn start(
        &self,
        world: &Arc<World>,
        transport: Option<Box<dyn Transport>>,
    ) -> Result<Arc<Space>> {
        let Self { params, schema } = self.clone();
        let params = OctreeParams { flags: Flags::DISABLE_ASYNC_CELLS, ..params };
        let of_tick = schema.clone();
        let model = Script::default().tick(move |cell| tick(&of_tick, cell)).into_model();
        let space = match transport {
            Some(transport) => Space::on_ranks(world, params, schema, model, transport)?,
            None => Space::new(world, params, schema, model)?,
        };
        space.declare_message_as("u8[]").map(|()| space)
    }

    /// Saves a space without entities, so that the file stays whole if a field's size is changed.
    pub fn save_empty(&self, path: &Path) -> Result {
        Simulation::from(&*self.start(&crate::ranks::one_thread(), None)?).save(path, &[])
    }

    /// Saves a short run, in which messages and the outcomes of claims are under way.
    pub fn save_a_run(&self, path: &Path) -> Result {
        let world = crate::ranks::one_thread();
        let (space, events) = (self.start(&world, None)?, criers(&world)?);
        let points = [0.1, 0.7, 3.0, 7.8, 1.2, 3.5].map(|x| [x, 1.5]);
        space.access(|all| {
            if self.schema.has_no_positions {
                return all.spawn(&[0, 1, 2], Values::default());
            }
            let fish = Values { fields: &[Some(cast_slice(&[0.6; 4]))], ..at(&points[..4]) };
            all.spawn_kind(0, &[0, 1, 2, 3], fish.with_objects(2, vec![vec![7u8]; 4]))?;
            all.spawn_kind(1, &[4, 5], at(&points[4..]))
        })?;
        (0..3)
            .try_for_each(|first| events.allocate(Next::at(first, 0), Crier(vec![1])).map(drop))?;
        events.run_until(3)?;
        Simulation { space: Some(&space), events: Some(&events) }.save(path, b"own")
    }
}

fn small_squares() -> OctreeParams {
    let sizes = OctreeParams { dimensions: 2, radius: 1.0, cell_size: 16.0, ..Default::default() };
    OctreeParams { split_at: 3.0, merge_at: 1.0, ..sizes }
}

fn tick(schema: &Schema, cell: &mut Cell) -> Result {
    read_everything(schema, cell)?;
    for row in 0..cell.ids.len() {
        let id = cell.ids[row];
        let here = [0, 1, 2].map(|axis| cell.position[axis].get(row).copied().unwrap_or(0.0));
        cell.actions.claim(row, if id % 3 == 2 { Claim::key(1) } else { Claim::entity(id ^ 1) })?;
        let around =
            [Address::Ball { centre: here, radius: 0.5 }, Address::Box { min: here, max: here }];
        let to = around.get(id as usize % 3).filter(|_| !schema.has_no_positions);
        cell.actions.send(row, to.copied().unwrap_or(Address::Entity(id / 2)), &[3])?;
        if schema.grid.is_some() && cell.grid.site_at(here).is_ok() {
            cell.actions.deposit(row, 0, Deposit::Add, here, 1.0)?;
        }
        if id == cell.tick % 4 {
            let place = (!schema.has_no_positions).then_some(&here[..cell.params.dimensions]);
            cell.actions.spawn(&[row as u32], Values { positions: place, fields: &[] })?;
            for (number, link_type) in schema.link_types.iter().enumerate() {
                if !matches!(link_type.linking, Linking::Contact(..)) {
                    cell.actions.link(number, [(row, Link::ToDaughter(0))], &[])?;
                }
            }
        }
        if id == 2 && cell.tick == 4 {
            cell.actions.remove(row)?;
        }
        if !schema.has_no_positions {
            cell.position[0][row] += 0.07;
        }
    }
    cell.actions.add_to_total(0, &[cell.ids.len() as f64])
}

/// Each index that the library gives must lead somewhere, since C would not check it.
fn read_everything(schema: &Schema, cell: &mut Cell) -> Result {
    let ids = cell.ids;
    let outcomes = cell.outcomes.all().iter().map(ClaimOutcome::row);
    let claimants = cell.outcomes.claimants().iter().map(|it| it.row as usize);
    let mut rows = cell.inbox.iter().map(|it| it.row).chain(outcomes).chain(claimants);
    assert!(rows.all(|row| row < ids.len()));
    black_box(cell.outcomes.won()?);
    black_box(cell.outcomes.claimed()?);
    if schema.fields.first().is_some_and(|it| *it == Field::shared("size", Scalar::F64)) {
        (0..cell.outcomes.all().len())
            .try_for_each(|it| cell.outcomes.taken::<f64>(it, 0).map(drop))?;
    }
    for link_type in 0..schema.link_types.len() {
        let (links, partners) = (cell.links.of(link_type)?, cell.links.partners().ids.len());
        assert!(links.starts.len() == ids.len() + 1 && links.starts.is_sorted());
        assert!(links.slots.iter().all(|&slot| (slot as usize) < partners));
    }
    for row in 0..if cell.params.radius > 0.0 { ids.len() } else { 0 } {
        let ghosts = cell.ghosts.ids.len();
        assert!(cell.neighbours.of(row)?.iter().all(|&slot| (slot as usize) < ghosts));
    }
    cell.actions.last_total(0).map(drop)
}

/// An engine for the agents of the fixtures.
pub fn criers(world: &Arc<World>) -> Result<Events> {
    let events = Events::new(Arc::clone(world), 0);
    events.define_saved::<Crier>("crier").map(|_| events)
}

/// It posts at once and with a delay, and soon leaves a successor.
struct Crier(Vec<u8>);

impl events::Model for Crier {
    type Message = u8;

    fn event(&mut self, event: &mut Event) -> Result<Next> {
        if self.0.len() > 3 {
            event.allocate(event.after(1), Self(Vec::new()))?;
            return Ok(Next::FREE);
        }
        event.post(event.agent(), 1u8)?;
        event.post_at(event.agent(), event.after(3), 2u8)?;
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
