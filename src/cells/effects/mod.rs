//! What entities do to others in a tick: messages, births, changes to links, and totals.
//!
//! Each worker gathers the effects of the cells that it ticks in an `EffectBuffer`. They apply only
//! when a pass ends, in an order that does not depend on workers, cells or ranks. Messages and
//! births are ordered by the id of their source, and then as that source made them. Totals are
//! exact, so they need no order.
//!
//! | File | Job |
//! |---|---|
//! | `buffer` | one worker's effects |
//! | `mail`, `mail_in_tick` | the messages that wait for the next tick, and those that are due |
//! | `message` | a message, and its address |
//! | `outbox`, `page` | a list of messages, and the pages that it is made of |
//! | `host_order` | the order of the host's messages |
//! | `forwarding` | sends messages to the ranks of their receivers |
//! | `delivery`, `hash_chains`, `regions` | find each entity's messages |
//! | `births` | gives new entities their ids |
//! | `link_changes` | the links that are to be made or broken |
//! | `discarded` | destroys the objects that a pass has removed or replaced |
//! | `totals`, `exact_sum` | sums and extremes over all entities |
//! | `history` | what each named total has been in every tick |

mod births;
mod buffer;
mod delivery;
mod discarded;
mod exact_sum;
mod forwarding;
mod hash_chains;
mod history;
mod host_order;
mod link_changes;
mod mail;
mod mail_in_tick;
mod message;
mod outbox;
mod page;
mod regions;
mod totals;

pub(super) use births::BirthsElsewhere;
pub(super) use buffer::EffectBuffer;
pub(super) use delivery::{Deliveries, Inbox};
pub(super) use forwarding::home_rank;
pub(super) use history::History;
pub use link_changes::Link;
pub(super) use link_changes::{Author, Change, Changes, LinkChanges};
pub(super) use mail::Mail;
pub(super) use mail_in_tick::MailInTick;
pub use message::{Address, Message};
pub(super) use outbox::Outbox;
pub(super) use page::Page;
pub(super) use regions::Regions;
pub use totals::Total;
pub(super) use totals::{RunningTotals, Totals};
