//! The order of objects, which depends only on the order of their births and frees.
//!
//! Ordinals are given to a class in blocks. As in POLARIS, the events of one class all come before
//! those of the next, and the classes are in the order of their first objects.
//!
//! A class uses its ordinals as the store uses its places: the longest vacant first, and a chunk's
//! worth of new ones when there are none. So on one thread, events go through memory in order.

use super::class::Class;
use super::object::{NO_ORDINAL, Object, Ordinal};
use crate::advice::prefer_huge_pages;
use crate::fallible::try_push;
use crate::{Error, ErrorKind, Result};
use std::collections::VecDeque;
use std::ops::Range;

/// The ordinals in a block.
pub(super) const BLOCK: usize = 64 * 64;

#[derive(Default)]
struct ClassOrdinals {
    vacant: VecDeque<Ordinal>,
    /// What is left of the class's last block.
    unused: Range<Ordinal>,
    first_block: Option<u32>,
}

#[derive(Default)]
pub(super) struct Order {
    objects: Vec<Option<Object>>,
    classes: Vec<ClassOrdinals>,
    /// For each block, the first block of its class.
    first_blocks: Vec<u32>,
}

impl Order {
    /// The objects, by their ordinals.
    #[inline]
    pub fn objects(&self) -> &[Option<Object>] {
        &self.objects
    }

    /// Sorts blocks into the order in which their events run.
    #[inline]
    pub fn key_of_block(&self, block: usize) -> (u32, usize) {
        (self.first_blocks[block], block)
    }

    #[inline]
    pub fn add(&mut self, class: &Class, object: Object) -> Result<Ordinal> {
        loop {
            let ordinals = self.classes.get_mut(class.number());
            if let Some(ordinal) = ordinals.and_then(|ordinals| ordinals.vacant.pop_front()) {
                self.objects[ordinal as usize] = Some(object);
                object.set_ordinal(Some(ordinal));
                return Ok(ordinal);
            }
            self.add_vacant_ordinals(class)?;
        }
    }

    #[cold]
    fn add_vacant_ordinals(&mut self, class: &Class) -> Result {
        while self.classes.len() <= class.number() {
            try_push(&mut self.classes, ClassOrdinals::default())?;
        }
        let ordinals = &mut self.classes[class.number()];
        ordinals.vacant.try_reserve(class.objects_per_chunk())?;
        while ordinals.vacant.len() < class.objects_per_chunk() {
            if ordinals.unused.is_empty() {
                let start = self.objects.len();
                if start + BLOCK > NO_ORDINAL as usize {
                    return Err(Error::new(ErrorKind::OutOfResources, "there are too many agents"));
                }
                self.first_blocks.try_reserve(1)?;
                add_block(&mut self.objects)?;
                self.first_blocks.push(*ordinals.first_block.get_or_insert((start / BLOCK) as u32));
                ordinals.unused = start as Ordinal..(start + BLOCK) as Ordinal;
            }
            ordinals.vacant.extend(ordinals.unused.next());
        }
        Ok(())
    }

    #[inline]
    pub fn remove(&mut self, class: &Class, object: Object) -> Result {
        // An object has no ordinal if memory ran out for its birth.
        let Some(ordinal) = object.ordinal() else { return Ok(()) };
        object.set_ordinal(None);
        self.objects[ordinal as usize] = None;
        let vacant = &mut self.classes[class.number()].vacant;
        vacant.try_reserve(1)?;
        vacant.push_back(ordinal);
        Ok(())
    }
}

/// Events read the list at scattered places, so it is put on huge pages.
fn add_block(objects: &mut Vec<Option<Object>>) -> Result {
    let len = objects.len() + BLOCK;
    if len > objects.capacity() {
        let mut longer = Vec::new();
        longer.try_reserve_exact(2 * len)?;
        prefer_huge_pages(longer.spare_capacity_mut());
        longer.append(objects);
        *objects = longer;
    }
    objects.resize(len, None);
    Ok(())
}
