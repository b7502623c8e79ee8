//! The table of functions through which the library reaches other ranks.

use super::pointer::{Growable, User, text};
use crate::cluster::{Roster, Transport};
use crate::error::require;
use crate::{Error, ErrorKind, Result};
use std::collections::VecDeque;
use std::ffi::{c_char, c_void};

/// Null for success, or else a message that stays valid until this thread's next call.
pub type wg_transport_error = *const c_char;

/// A way to reach the other processes of a run, as `worldgate_mpi.h` fills it in. Only `recruit`
/// may block. The rest are called by one thread at a time: the one that drives the World, or the
/// one that calls a function of the space. Messages from one rank must keep their order.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct wg_transport {
    /// The size of this struct.
    pub size: usize,
    /// Passed to every function.
    pub user: *mut c_void,
    /// This process's number, from 0.
    pub rank: u32,
    /// How many processes there are.
    pub ranks: u32,
    /// How many there may come to be. It is `ranks` for a run that does not grow.
    pub max_ranks: u32,
    /// Not 0 in a process that `recruit` started.
    pub is_recruit: u32,
    /// A longer message is sent in pieces.
    pub piece_bytes: usize,
    /// Begins to send, and sets `*request`. The data stays until `test` says that it is done.
    pub send: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            to: u32,
            tag: u32,
            data: *const c_void,
            size: usize,
            request: *mut u64,
        ) -> wg_transport_error,
    >,
    /// Sets `*found`, and if a message from any rank is waiting, also the rest.
    pub probe: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            found: *mut u32,
            from: *mut u32,
            tag: *mut u32,
            size: *mut usize,
        ) -> wg_transport_error,
    >,
    /// Begins to receive the message that `probe` has just found, and sets `*request`.
    pub receive: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            from: u32,
            tag: u32,
            data: *mut c_void,
            size: usize,
            request: *mut u64,
        ) -> wg_transport_error,
    >,
    /// Sets `*done`. A request that is done is not used again.
    pub test: Option<
        unsafe extern "C" fn(
            user: *mut c_void,
            request: *mut u64,
            done: *mut u32,
        ) -> wg_transport_error,
    >,
    /// Starts `count` more processes. Every rank calls it at once, on a background thread.
    pub recruit: Option<unsafe extern "C" fn(user: *mut c_void, count: u32) -> wg_transport_error>,
    /// After `recruit` has succeeded, makes the new processes the highest ranks.
    pub admit: Option<unsafe extern "C" fn(user: *mut c_void) -> wg_transport_error>,
    /// If not null, it is called once when the library is done with the transport.
    pub release: Option<unsafe extern "C" fn(user: *mut c_void)>,
}

// SAFETY: it is `repr(C)`, begins with its size, ends without padding and holds only plain values.
unsafe impl Growable for wg_transport {
    const NAME: &str = "wg_transport";
}

/// A piece on its way, which the transport may be reading or writing.
struct Transfer {
    request: u64,
    piece: Vec<u8>,
    done: bool,
}

/// A piece from another rank.
struct Incoming {
    from: usize,
    tag: u8,
    transfer: Transfer,
}

/// A [`Transport`] that calls the host's table.
pub(super) struct ForeignTransport {
    table: wg_transport,
    sending: Vec<Transfer>,
    /// They are in the order of arrival.
    receiving: VecDeque<Incoming>,
}

// SAFETY: the header says on which threads the functions are called with the user's pointer.
unsafe impl Send for ForeignTransport {}

unsafe fn outcome(error: wg_transport_error) -> Result {
    if error.is_null() {
        return Ok(());
    }
    // SAFETY: promised by the transport.
    let message = unsafe { text(error, "the transport's error") }?;
    Err(Error::new(ErrorKind::OutOfResources, format!("the transport failed: {message}")))
}

/// Calls one of the table's functions.
macro_rules! call {
    ($table:expr, $function:ident($($argument:expr),*)) => {
        match $table.$function {
            // SAFETY: the transport's function, with the arguments that the header describes.
            Some(function) => unsafe { outcome(function($table.user, $($argument),*)) },
            None => Err(Error::invalid(concat!("wg_transport.", stringify!($function), " is null"))),
        }
    };
}

impl Transfer {
    fn test(&mut self, table: &wg_transport) -> Result {
        let mut done = 0;
        if !self.done {
            call!(table, test(&mut self.request, &mut done))?;
            self.done = done != 0;
        }
        Ok(())
    }
}

impl ForeignTransport {
    /// A table that lacks a function which the run may need is refused, and is released.
    pub fn new(table: wg_transport) -> Result<Self> {
        let transport = Self { table, sending: Vec::new(), receiving: VecDeque::new() };
        let talks = table.max_ranks > 1;
        let grows = table.max_ranks > table.ranks;
        for (name, is_missing) in [
            ("send", talks && table.send.is_none()),
            ("probe", talks && table.probe.is_none()),
            ("receive", talks && table.receive.is_none()),
            ("test", talks && table.test.is_none()),
            ("recruit", grows && table.recruit.is_none()),
            ("admit", grows && table.admit.is_none()),
        ] {
            require!(!is_missing, "wg_transport.{name} is null");
        }
        Ok(transport)
    }

    /// Begins to receive a message, if one is waiting.
    fn accept(&mut self) -> Result {
        let (mut found, mut from, mut tag, mut size, mut request) = (0, 0, 0, 0, 0);
        call!(self.table, probe(&mut found, &mut from, &mut tag, &mut size))?;
        if found != 0 {
            let mut piece = Vec::new();
            self.receiving.try_reserve(1)?;
            piece.try_reserve_exact(size)?;
            piece.resize(size, 0u8);
            call!(self.table, receive(from, tag, piece.as_mut_ptr().cast(), size, &mut request))?;
            let transfer = Transfer { request, piece, done: false };
            self.receiving.push_back(Incoming { from: from as usize, tag: tag as u8, transfer });
        }
        Ok(())
    }
}

impl Transport for ForeignTransport {
    fn roster(&self) -> Roster {
        let wg_transport { rank, ranks, max_ranks, piece_bytes, is_recruit, .. } = self.table;
        let [rank, ranks, max_ranks] = [rank, ranks, max_ranks].map(|count| count as usize);
        Roster { rank, ranks, max_ranks, piece_bytes, is_recruit: is_recruit != 0 }
    }

    fn send(&mut self, to: usize, tag: u8, piece: Vec<u8>) -> Result {
        let mut request = 0;
        self.sending.try_reserve(1)?;
        call!(
            self.table,
            send(to as u32, tag.into(), piece.as_ptr().cast(), piece.len(), &mut request)
        )?;
        self.sending.push(Transfer { request, piece, done: false });
        Ok(())
    }

    fn receive(&mut self) -> Result<Option<(usize, u8, Vec<u8>)>> {
        self.sending.iter_mut().try_for_each(|transfer| transfer.test(&self.table))?;
        self.sending.retain(|transfer| !transfer.done);
        self.accept()?;
        for index in 0..self.receiving.len() {
            let incoming = &mut self.receiving[index];
            incoming.transfer.test(&self.table)?;
            let from = incoming.from;
            // A piece must not overtake an earlier one from the same rank.
            if incoming.transfer.done && self.receiving.range(..index).all(|it| it.from != from) {
                let arrived = self.receiving.remove(index);
                return Ok(arrived.map(|it| (it.from, it.tag, it.transfer.piece)));
            }
        }
        Ok(None)
    }

    fn is_sending(&self) -> bool {
        !self.sending.is_empty()
    }

    fn recruiter(&self, count: usize) -> Box<dyn FnOnce() -> Result + Send> {
        let (recruit, user) = (self.table.recruit, User(self.table.user));
        Box::new(move || {
            #[cfg(target_os = "linux")]
            let _if_this_rank_dies = crate::cluster::SignalAtExit::to_launcher();
            let table = wg_transport { recruit, user: user.get(), ..wg_transport::default() };
            call!(table, recruit(count as u32))
        })
    }

    fn admit(&mut self) -> Result {
        call!(self.table, admit())
    }
}

impl Drop for ForeignTransport {
    fn drop(&mut self) {
        // After a failure of the transport, it may yet touch the pieces that are on their way.
        let receiving = self.receiving.drain(..).map(|incoming| incoming.transfer);
        for transfer in self.sending.drain(..).chain(receiving) {
            if !transfer.done {
                std::mem::forget(transfer);
            }
        }
        if let Some(release) = self.table.release {
            // SAFETY: the transport's function, with the argument that the header describes.
            unsafe { release(self.table.user) }
        }
    }
}
