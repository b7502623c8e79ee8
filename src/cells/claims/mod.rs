//! Claims: entities compete for other entities and for keys, and learn who has won.
//!
//! The claims of a pass are decided when it ends, with the result of granting them one by one in
//! order of *precedence*: the higher priority first, then the claimants in a random order, and one
//! claimant's claims in the order in which it made them. A claim is granted if all of its *targets*
//! have room for it. An entity is never both a winner and claimed, until it has learnt which it is.
//!
//! A claim has a *request* for each of its targets, which goes to the target as a *bid*. The claims
//! are not really taken one by one. In each *round*, every target objects to the bids that cannot
//! fit, and delays those whose fit depends on earlier claims that are still open. A claim with no
//! objection or delay has won. With random precedence a few rounds decide all claims.
//!
//! | File | Job |
//! |---|---|
//! | `claim`, `outcomes` | what the user's code asks for, and what it learns |
//! | `ledger` | all that a space keeps of claims, and the steps that decide a pass's |
//! | `check` | the checking mode, which does grant them one by one |
//! | `results` | turns the decisions into notices |
//! | `notices`, `sheet` | what waits for an entity's next pass, and follows it from row to row |
//! | `resolver` | turns requests into bids, and runs the rounds |
//! | `judge` | the targets of some shards, in each round |
//! | `remainder` | decides long chains of claims, which would take too many rounds |
//! | `visitors` | the bids whose targets are on other ranks |
//! | `bid`, `ballots` | a bid and the room at its target, and what has been said about each bid |
//! | `requests` | the claims that one worker's cells have made |
//! | `residents`, `shared_fields` | the entities that can be claimed, and what their winners get |
//! | `picking` | a loop over the items that pass an unpredictable test |
//!
//! Another type of target needs a variant of `Target` and of `TargetType`, and a rule for its home
//! in `visitors`.

mod ballots;
mod bid;
mod check;
mod claim;
mod judge;
mod ledger;
mod notices;
mod outcomes;
mod picking;
mod remainder;
mod requests;
mod residents;
mod resolver;
mod results;
mod shared_fields;
mod sheet;
#[cfg(test)]
mod tests;
mod visitors;

pub use claim::{Claim, Target};
pub(super) use ledger::{Ledger, PassClaims};
pub(super) use notices::{NoticeList, Waiting};
pub(super) use outcomes::OutcomeColumns;
pub use outcomes::{ClaimOutcome, Claimant, Outcomes};
pub(super) use requests::{ClaimCounts, Requests};
pub(super) use residents::{residents_of, table_numbers};
