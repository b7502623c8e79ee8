//! All that a space keeps of claims on one rank.

use super::bid::Lottery;
use super::check::Expected;
use super::notices::Waiting;
use super::requests::{ClaimCounts, Requests, batches_of};
use super::residents::Residents;
use super::resolver::{Case, Resolver};
use super::results::{self, Grant};
use super::visitors::Visitors;
use crate::Result;
use crate::cells::exchange::{AddressBook, Bins, KeyMap};
use crate::cells::model::Field;
use crate::cluster::Communicator;
use crate::random::{Branch, Streams};
use crate::world::Driver;
use std::ops::Range;

/// What the claims of one pass are decided from.
pub(crate) struct PassClaims<'a> {
    /// Those of each worker, and how many they are on all ranks.
    pub requests: &'a [Requests],
    pub counts: ClaimCounts,
    /// The entities as the pass has left them.
    pub tables: &'a [Residents<'a>],
    /// The random numbers of the pass.
    pub streams: Streams,
    /// The space is in the checking mode.
    pub check: bool,
}

pub(crate) struct Ledger {
    waiting: Waiting,
    /// Some rank may have notices. All ranks agree on it during a tick.
    may_have_notices: bool,
    address_book: AddressBook,
    // The rest only keeps its memory from pass to pass.
    resolver: Resolver,
    grants: Bins<Grant>,
    map: KeyMap,
}

impl Ledger {
    pub fn new(fields: &[Field]) -> Self {
        Self {
            waiting: Waiting::new(fields),
            may_have_notices: false,
            address_book: AddressBook::default(),
            resolver: Resolver::default(),
            grants: Bins::default(),
            map: KeyMap::default(),
        }
    }

    #[inline]
    pub fn waiting(&self) -> &Waiting {
        &self.waiting
    }

    /// Drops the notices of tables that have had their pass.
    #[inline]
    pub fn forget(&mut self, tables: Range<usize>) {
        self.waiting.forget(tables);
    }

    #[inline]
    pub fn may_have_notices(&self) -> bool {
        self.may_have_notices
    }

    /// Takes in what the ranks have said of [`Self::may_have_notices`].
    pub fn agree(&mut self, any_rank_may_have_notices: bool) {
        self.may_have_notices = any_rank_may_have_notices;
    }

    /// Goes on with the notices of a checkpoint.
    pub fn restore(&mut self, waiting: Waiting) {
        self.may_have_notices = !waiting.is_empty();
        self.waiting = waiting;
    }

    /// Collective. Brings the notices to their entities, which may have changed rows, cells or ranks.
    pub fn follow_entities(
        &mut self,
        (driver, communicator): (&Driver, &mut Communicator),
        tables: &[Residents],
    ) -> Result {
        self.may_have_notices = !self.waiting.is_empty();
        if !communicator.is_alone() {
            let own = (self.may_have_notices, self.waiting.are_in_place(driver, tables)?);
            let both = |a: (bool, bool), b: (bool, bool)| Ok((a.0 || b.0, a.1 && b.1));
            let (any_has_notices, all_are_in_place) =
                communicator.all_reduce("finding the owners of outcomes", own, both)?;
            self.may_have_notices = any_has_notices;
            if all_are_in_place {
                return Ok(());
            }
            self.waiting.forward(communicator, tables, &mut self.address_book)?;
        }
        self.waiting.follow(driver, tables, &mut self.map)
    }

    /// Collective. Decides the claims of a pass, and leaves their outcomes waiting as notices.
    pub fn decide(
        &mut self,
        (driver, communicator): (&Driver, &mut Communicator),
        PassClaims { requests, counts, tables, streams, check }: PassClaims,
    ) -> Result {
        let Self { waiting, address_book, resolver, grants, map, .. } = self;
        self.may_have_notices = true;
        // Removals may have been taken out of the tables, which moves other rows.
        waiting.follow(driver, tables, map)?;

        let batches = &batches_of(requests)?;
        let mut random = streams.branch(Branch::Claims, 1).of(0);
        let lottery = Lottery::new([random.bits(), random.bits()]);
        let claims_entities = counts.for_entities > 0;
        let expected = check
            .then(|| Expected::work_out(communicator, (batches, lottery), tables, waiting))
            .transpose()?;

        let entities = claims_entities.then_some((tables, address_book));
        let visitors = &Visitors::exchange((driver, communicator), (batches, lottery), entities)?;
        let case = Case { batches, visitors, tables, lottery, claims_entities };
        let ballots = resolver.resolve((driver, communicator), case, waiting)?;
        let sheets = waiting.sheets_for(tables.len())?;
        results::publish((driver, communicator), (case, ballots), sheets, grants)?;
        expected.map_or(Ok(()), |expected| expected.compare(waiting))
    }
}
