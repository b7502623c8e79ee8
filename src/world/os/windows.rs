//! Cores, stacks and the life of the DLL on Windows, which has no `fork` and no signal masks.
//!
//! A core's number is its place in the process's processor group, which has at most 64.

use crate::{Error, ErrorKind, Result};
use std::{io, ptr};
use windows_sys::Win32::System::Diagnostics::Debug::IMAGE_NT_HEADERS64;
use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
    GetModuleHandleW,
};
use windows_sys::Win32::System::SystemServices::IMAGE_DOS_HEADER;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThread, GetProcessAffinityMask, SetThreadAffinityMask,
};

/// Why a World is refused once its threads are gone.
pub const THREADS_GONE: &str = "the process is exiting, and Windows has ended the world's threads";

/// The cores that a new thread may run on. It inherits them from the process, not its creator.
pub fn allowed_cores() -> Result<Vec<usize>> {
    let refuse = |cause: &dyn std::fmt::Display| {
        Error::new(ErrorKind::OutOfResources, format!("cannot read the affinity mask: {cause}"))
    };
    let (mut mask, mut systems_mask) = (0, 0);
    // SAFETY: the handle is always valid, and both masks are valid to write.
    if unsafe { GetProcessAffinityMask(GetCurrentProcess(), &mut mask, &mut systems_mask) } == 0 {
        return Err(refuse(&io::Error::last_os_error()));
    }
    if mask == 0 {
        return Err(refuse(&"the process has threads in several processor groups"));
    }
    Ok((0..usize::BITS as usize).filter(|core| mask >> core & 1 == 1).collect())
}

/// Does nothing for an empty list.
pub fn restrict_to(cores: &[usize]) {
    if !cores.is_empty() {
        let mask = cores.iter().fold(0, |mask, core| mask | 1 << core);
        // SAFETY: the handle is always valid. The call fails only if the cores have since been
        // taken away, and then any core will do.
        unsafe { SetThreadAffinityMask(GetCurrentThread(), mask) };
    }
}

/// The host's own threads get the stack that the program was linked with, by `/STACK` or `--stack`.
pub fn host_stack_bytes() -> usize {
    // SAFETY: a module's handle is the address of its headers, and those of the program stay
    // mapped. The first one says where the second is, which has this form in a 64-bit process.
    let headers = unsafe {
        let first = GetModuleHandleW(ptr::null()).cast::<IMAGE_DOS_HEADER>();
        first.byte_add((*first).e_lfanew as usize).cast::<IMAGE_NT_HEADERS64>().read_unaligned()
    };
    headers.OptionalHeader.SizeOfStackReserve as usize
}

/// Makes `FreeLibrary` leave this code in place, since workers may still be asleep in it.
pub fn stay_loaded() {
    let flags = GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS;
    // SAFETY: with these flags the second argument is any address in the module, and is not read.
    unsafe { GetModuleHandleExW(flags, stay_loaded as *const u16, &mut ptr::null_mut()) };
}

/// At exit, Windows first ends all other threads, and then destroys the static objects of each
/// DLL. A World among those would wait for its workers for ever.
#[inline]
pub fn exit_has_ended_threads() -> bool {
    #[link(name = "ntdll", kind = "raw-dylib")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }
    RtlDllShutdownInProgress() != 0
}

pub fn on_fork(_in_child: extern "C" fn()) {}

/// Windows calls a handler of Ctrl-C on a thread of its own, so there is nothing to block.
#[derive(Clone, Copy)]
pub struct SignalMask;

impl SignalMask {
    pub fn current() -> Self {
        Self
    }

    pub fn block_process_signals() -> Self {
        Self
    }

    pub fn apply(&self) -> Self {
        Self
    }
}
