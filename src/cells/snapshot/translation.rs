//! Turns stored entities into those of a model whose fields differ.
//!
//! Fields are matched by name, within each kind. A stored batch is rewritten as the model would have
//! written it, so nothing else that reads a checkpoint knows of the difference.

use super::field_changes::FieldChanges;
use super::stored_model::{StoredField, StoredModel};
use crate::Result;
use crate::cells::model::Definition;
use crate::cells::store::Scalar;
use crate::checkpoint::{Sink, Source, expect, refusal};
use crate::fallible::{refill, try_extend_from_slice};
use std::ops::Range;

/// Where the values of one of the model's fields come from.
#[derive(Clone, PartialEq)]
enum Origin {
    /// These bytes of the stored values, laid end to end.
    Bytes(Range<usize>),
    /// The stored object with this number among an entity's objects.
    Object(usize),
    Default(Vec<u8>),
    NoObject,
}

/// Relates a list of stored fields to a list of the model's.
struct FieldMap {
    stored_bytes: usize,
    stored_objects: usize,
    origins: Vec<Origin>,
    is_identity: bool,
}

impl FieldMap {
    /// `found` has, for each of the model's fields, its place among the `stored` or else its default.
    fn new(stored: &[&StoredField], found: Vec<std::result::Result<usize, Origin>>) -> Self {
        let (mut stored_bytes, mut stored_objects, mut of_stored) = (0, 0, Vec::new());
        for field in stored {
            of_stored.push(match field.bytes {
                0 => Origin::Object(stored_objects),
                bytes => Origin::Bytes(stored_bytes..stored_bytes + bytes),
            });
            stored_bytes += field.bytes;
            stored_objects += usize::from(field.bytes == 0);
        }
        let origin = |found: std::result::Result<usize, _>| {
            found.map_or_else(|it| it, |it| of_stored[it].clone())
        };
        let origins = Vec::from_iter(found.into_iter().map(origin));
        Self { stored_bytes, stored_objects, is_identity: origins == of_stored, origins }
    }

    /// Reads the columns of the plain fields of some rows, and adds the model's to `bytes`.
    fn translate_columns(
        &self,
        source: &mut impl Source,
        rows: usize,
        bytes: &mut Vec<u8>,
    ) -> Result {
        let mut stored = Vec::new();
        refill(&mut stored, rows * self.stored_bytes)?;
        source.fill(&mut stored)?;
        self.origins.iter().try_for_each(|origin| match origin {
            Origin::Bytes(range) => {
                try_extend_from_slice(bytes, &stored[rows * range.start..rows * range.end])
            }
            Origin::Default(value) => {
                (0..rows).try_for_each(|_| try_extend_from_slice(bytes, value))
            }
            Origin::Object(_) | Origin::NoObject => Ok(()),
        })
    }

    /// The same for the string of their objects.
    fn translate_objects(
        &self,
        source: &mut impl Source,
        rows: usize,
        bytes: &mut Vec<u8>,
    ) -> Result {
        let (mut stored, mut translated) = (Vec::new(), Vec::new());
        if self.stored_objects > 0 {
            source.string_into(&mut stored)?;
        }
        let mut rest = &stored[..];
        for _ in 0..rows {
            let objects = (0..self.stored_objects).map(|_| take_object(&mut rest));
            let objects = objects.collect::<Result<Vec<_>>>()?;
            self.origins.iter().try_for_each(|origin| match origin {
                Origin::Object(number) => try_extend_from_slice(&mut translated, objects[*number]),
                Origin::NoObject => try_extend_from_slice(&mut translated, &0u32.to_le_bytes()),
                _ => Ok(()),
            })?;
        }
        expect(rest.is_empty(), "the length of a batch's objects")?;
        if !translated.is_empty() {
            bytes.try_reserve(size_of::<u64>() + translated.len())?;
            bytes.put_string(&translated);
        }
        Ok(())
    }
}

/// Takes the flag of one object, and its string if it has one.
fn take_object<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let start = *rest;
    if rest.u32()? != 0 {
        let length = rest.count(1)?;
        *rest = &rest[length..];
    }
    Ok(&start[..start.len() - rest.len()])
}

/// In one kind, a stored field becomes one of the model's. Each is known by its number.
struct Pair {
    kind: usize,
    saved: usize,
    own: usize,
}

pub(crate) struct Translation {
    kinds: Vec<FieldMap>,
    /// The shared fields of all kinds, as the winner of an entity gets them.
    shared: FieldMap,
    /// The name of a shared field whose values come from one place in some kinds, and from another
    /// in others. A winner's value of it is unknown, since the kind of what it won is not stored.
    unclear_field: Option<String>,
}

impl Translation {
    /// Refuses a model that differs from the stored one in any way that the changes do not name.
    pub fn new(
        stored: &StoredModel,
        definition: &Definition,
        changes: &FieldChanges,
    ) -> Result<Self> {
        stored.compare(definition)?;
        let is_same = |saved: usize, own: usize| {
            stored.compare_field(&stored.fields()[saved], &definition.fields()[own], "a field")
        };
        let mut pairs = Vec::new();
        for (number, kind) in definition.kinds().iter().enumerate() {
            let several = definition.kinds().len() > 1;
            let of_kind = if several { format!(" of kind {:?}", kind.name) } else { String::new() };
            let mut lacking = kind.fields.clone();
            for &saved in stored.fields_of_kind(number) {
                let field = &stored.fields()[saved];
                let has_its_name =
                    |&own: &usize| stored.have_one_name(field, &definition.fields()[own]);
                let place = lacking.iter().position(has_its_name);
                match place.map(|place| is_same(saved, lacking[place]).map(|()| place)) {
                    Some(Ok(place)) => {
                        pairs.push(Pair { kind: number, saved, own: lacking.remove(place) })
                    }
                    _ if changes.is_dropped(field.name()) => {}
                    Some(Err(difference)) => return Err(difference),
                    None => {
                        return Err(refusal(format!(
                            "it is of another model: field {:?}{of_kind} is there and not here. To \
                             restore without it, name it as dropped",
                            field.name()
                        )));
                    }
                }
            }
            if let Some(&own) = lacking.iter().find(|&&own| changes.default_of(own).is_none()) {
                return Err(refusal(format!(
                    "it is of another model: field {:?}{of_kind} is here and not there. To restore \
                     all the same, give it a default",
                    definition.fields()[own].declaration().name()
                )));
            }
        }
        Ok(Self::of_pairs((stored, definition), changes, &pairs))
    }

    /// A model that can hold all that is stored but the objects, and the translation into that.
    pub fn without_objects(stored: &StoredModel) -> Result<(Definition, Self)> {
        let (definition, numbers) = stored.to_definition()?;
        let kinds = definition.kinds().iter().enumerate();
        let fields = kinds.flat_map(|(kind, it)| it.fields.iter().map(move |&own| (kind, own)));
        let pairs =
            Vec::from_iter(fields.map(|(kind, own)| Pair { kind, saved: numbers[own], own }));
        let translation = Self::of_pairs((stored, &definition), &FieldChanges::default(), &pairs);
        Ok((definition, translation))
    }

    fn of_pairs(
        (stored, definition): (&StoredModel, &Definition),
        changes: &FieldChanges,
        pairs: &[Pair],
    ) -> Self {
        let map = |kind: Option<usize>, saved: &[usize], own: &mut dyn Iterator<Item = usize>| {
            let find = |own: usize| {
                let pair = pairs
                    .iter()
                    .find(|it| it.own == own && kind.is_none_or(|kind| it.kind == kind));
                pair.and_then(|pair| saved.binary_search(&pair.saved).ok()).ok_or_else(|| {
                    match definition.fields()[own].scalar {
                        Scalar::Object => Origin::NoObject,
                        _ => Origin::Default(changes.default_of(own).unwrap_or_default().to_vec()),
                    }
                })
            };
            let fields = Vec::from_iter(saved.iter().map(|&number| &stored.fields()[number]));
            FieldMap::new(&fields, own.map(find).collect())
        };
        let own_fields = || 0..definition.fields().len();
        let of_kind = |kind: usize| {
            let mut own = own_fields().filter(|it| definition.kinds()[kind].fields.contains(it));
            map(Some(kind), stored.fields_of_kind(kind), &mut own)
        };
        let saved =
            Vec::from_iter((0..stored.fields().len()).filter(|&it| stored.fields()[it].shared));
        let is_unclear = |&own: &usize| {
            let kinds = definition.kinds().iter().enumerate();
            let saved_in = |kind| pairs.iter().find(|it| (it.kind, it.own) == (kind, own));
            let mut sources = kinds
                .filter(|(_, kind)| kind.fields.contains(&own))
                .map(|(kind, _)| saved_in(kind).map(|pair| pair.saved));
            sources.next().is_some_and(|first| sources.any(|source| source != first))
        };
        let own_shared = || own_fields().filter(|&it| definition.fields()[it].shared);
        Self {
            unclear_field: own_shared()
                .find(is_unclear)
                .map(|own| definition.fields()[own].declaration().name().into()),
            kinds: (0..definition.kinds().len()).map(of_kind).collect(),
            shared: map(None, &saved, &mut own_shared()),
        }
    }

    /// The size of the plain fields of one stored entity.
    pub(super) fn stored_bytes(&self, kind: usize) -> usize {
        self.kinds[kind].stored_bytes
    }

    pub(super) fn changes_nothing(&self, kind: usize) -> bool {
        self.kinds[kind].is_identity
    }

    /// Reads the fields of a stored batch, and adds those of the model to `bytes`.
    pub(super) fn translate_fields(
        &self,
        source: &mut impl Source,
        (kind, rows): (usize, usize),
        bytes: &mut Vec<u8>,
    ) -> Result {
        self.kinds[kind].translate_columns(source, rows, bytes)?;
        self.kinds[kind].translate_objects(source, rows, bytes)
    }

    /// The same for the shared fields that the winner of an entity has got.
    pub(super) fn translate_shared(&self, source: &mut impl Source, bytes: &mut Vec<u8>) -> Result {
        if let Some(name) = &self.unclear_field {
            return Err(refusal(format!(
                "an entity in it has yet to learn field {name:?} of one that it has won, and the \
                 model has changed that field for only some kinds. Give the new use another name"
            )));
        }
        self.shared.translate_columns(source, 1, bytes)
    }
}
