//! The model as a user would write it for a cell space.

use super::rules::{Entity, Perception, Rules, ground};
use crate::rig::{neighbours_from_blocks, neighbours_from_lists};
use std::array::from_fn;
use std::sync::Arc;
use worldgate::Result;
use worldgate::bytemuck::{cast_slice, cast_slice_mut, pod_read_unaligned};
use worldgate::cells::*;

pub type Hook<T> = Arc<dyn Fn(&T) + Send + Sync>;

#[derive(Clone)]
pub struct InCells {
    pub rules: Rules,
    /// Whether neighbours are read in blocks, or else in lists.
    pub uses_blocks: bool,
    pub on_initialise: Hook<CellInfo>,
    pub on_after_tick: Hook<Space>,
}

struct Plot {
    model: InCells,
    /// It is known only between `initialise_cell` and `deinitialise_cell`.
    ground: Option<u64>,
}

pub fn fields() -> Vec<Field> {
    vec![Field::shared("mood", Scalar::U64)]
}

impl Model for InCells {
    fn create_state(&self) -> Result<Box<dyn UserState>> {
        Ok(Box::new(Plot { model: self.clone(), ground: None }))
    }

    fn after_tick(&self, space: &Space) -> Result {
        (self.on_after_tick)(space);
        Ok(())
    }
}

impl UserState for Plot {
    fn initialise_cell(&mut self, info: &CellInfo) -> Result {
        (self.model.on_initialise)(info);
        let centre = |axis: usize| info.min[axis].midpoint(info.max[axis]);
        self.ground = Some(ground(from_fn(|a| (centre(a) / self.model.rules.plot).floor() as i64)));
        Ok(())
    }

    fn deinitialise_cell(&mut self, _: &CellInfo) -> Result {
        self.ground = None;
        Ok(())
    }

    fn cell_tick(&mut self, cell: &mut Cell) -> Result {
        let (dimensions, ghosts) = (cell.params.dimensions, cell.ghosts);
        let lists = if self.model.uses_blocks {
            neighbours_from_blocks(cell)
        } else {
            neighbours_from_lists(cell)
        }?;
        let ghost = |slot: usize| (ghosts.ids[slot], ghosts.fields[0].values::<u64>()[slot]);
        for (row, slots) in lists.into_iter().enumerate() {
            let mail = cell.inbox.iter().filter(|message| message.row == row);
            let perceived = Perception {
                tick: cell.tick,
                ground: self.ground.unwrap(),
                neighbours: slots.into_iter().map(|slot| ghost(slot as usize)).collect(),
                mail: mail.map(|message| pod_read_unaligned(message.data)).collect(),
                last_total: cell.actions.last_total(0)?.sum,
            };
            let mut entity = Entity {
                id: cell.ids[row],
                position: from_fn(|axis| cell.position[axis].get(row).copied().unwrap_or(0.0)),
                mood: cell.fields[0].values()[row],
            };
            let deeds = self.model.rules.tick(&mut entity, &perceived, cell.actions.random(row)?);

            (0..dimensions).for_each(|axis| cell.position[axis][row] = entity.position[axis]);
            cell.fields[0].values_mut()[row] = entity.mood;
            cell.actions.add_to_total(0, &[entity.weight()])?;
            for (to, content) in deeds.mail {
                cell.actions.send(row, to, &content.to_ne_bytes())?;
            }
            for place in deeds.births {
                let values = Values { positions: Some(&place[..dimensions]), fields: &[] };
                cell.actions.spawn(&[row as u32], values)?;
            }
            if deeds.dies {
                cell.actions.remove(row)?;
            }
        }
        Ok(())
    }
}

pub fn spawn(space: &Space, entities: impl Iterator<Item = Entity>) -> Result {
    let (mut ids, mut positions, mut moods) = (Vec::new(), Vec::new(), Vec::new());
    for Entity { id, position, mood } in entities {
        ids.push(id);
        positions.extend_from_slice(&position[..space.params().dimensions]);
        moods.push(mood);
    }
    let values = Values { positions: Some(&positions), fields: &[Some(cast_slice(&moods))] };
    space.access(|all| all.spawn(&ids, values))
}

/// The entities that this rank holds, and total 0.
pub fn state(space: &Space) -> Result<(Vec<Entity>, f64)> {
    let dimensions = space.params().dimensions;
    space.access(|all| {
        let mut entities = Vec::new();
        let ids = Vec::from_iter(all.ids()?);
        for id in ids {
            let (mut position, mut mood) = ([0.0; 3], [0]);
            let fields = &mut [Some(cast_slice_mut(&mut mood))];
            all.get(&[id], ValuesMut { positions: Some(&mut position[..dimensions]), fields })?;
            entities.push(Entity { id, position, mood: mood[0] });
        }
        Ok((entities, all.total(0)?.sum))
    })
}
