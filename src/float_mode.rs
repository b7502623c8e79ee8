//! The floating-point mode (rounding, flush-to-zero and traps), which each thread has for itself.
//!
//! The host's code runs in the host's mode. The library's arithmetic runs in the *plain* mode, which
//! rounds to nearest and traps nothing, so that it neither kills the host nor gives other results.
//!
//! | Guard | Stands around |
//! |---|---|
//! | [`library`] | The library's work that may call the host back, or share out a loop |
//! | [`host`] | Such a callback |
//! | [`plain`] | Arithmetic that does neither. It is cheaper |
//!
//! Steps, loops and events do no floating-point arithmetic, and so need none of them.
//!
//! `fegetenv` takes about 100 ns, which is several empty steps, so this uses the registers. In a
//! host that keeps the plain mode, a guard only reads one.

use std::cell::Cell;

thread_local! {
    /// Inside [`library`] and outside [`host`]: the host's control register and exception flags.
    static HOSTS_CONTROL: Cell<Option<u32>> = const { Cell::new(None) };
}

/// Switches to the plain mode until the result is dropped. The host must not be called meanwhile.
#[inline(always)]
pub(crate) fn plain() -> impl Drop {
    scopeguard::guard(switch_to_plain(), |hosts| {
        if !is_plain(hosts) {
            registers::set_control(hosts);
            registers::set_separate_flags(hosts);
        }
    })
}

/// As [`plain`], but it keeps the host's mode for callbacks. The host is also spared the exception
/// flags that the library raises, which gfortran would report when the program stops.
#[inline]
pub(crate) fn library() -> impl Drop {
    let is_outermost = HOSTS_CONTROL.get().is_none();
    if is_outermost {
        enter_library();
    }
    scopeguard::guard(is_outermost, |is_outermost| {
        if is_outermost {
            leave_library();
        }
    })
}

/// Gives the host its mode until the result is dropped, and then keeps any change that it has made.
#[inline]
pub(crate) fn host() -> impl Drop {
    scopeguard::guard(leave_library(), |was_in_library| {
        if was_in_library {
            enter_library();
        }
    })
}

#[inline]
fn enter_library() {
    HOSTS_CONTROL.set(Some(switch_to_plain() | registers::separate_flags()));
}

/// Puts the host's mode back. It gives false if the thread was not in the library.
#[inline]
fn leave_library() -> bool {
    let Some(hosts) = HOSTS_CONTROL.take() else { return false };
    // Nearly all arithmetic is inexact, and clearing that flag each time would be slow.
    let found = registers::control() | registers::separate_flags();
    if (found ^ hosts) & !registers::INEXACT_FLAG != 0 {
        registers::set_control(hosts);
        registers::set_separate_flags(hosts);
    }
    true
}

/// Gives what the control register held, with the exception flags if the mode was not plain.
#[inline(always)]
fn switch_to_plain() -> u32 {
    let found = registers::control();
    if is_plain(found) {
        return found;
    }
    registers::set_control(registers::PLAIN);
    found | registers::separate_flags()
}

#[inline(always)]
fn is_plain(control: u32) -> bool {
    control & !registers::FLAGS == registers::PLAIN
}

/// The host's mode on one thread, without its exception flags, for other threads to follow.
///
/// The low half is the control register, and above it lies that of the x87 unit.
#[derive(Clone, Copy)]
pub(crate) struct FloatMode(u64);

impl FloatMode {
    const IN_LIBRARY: u64 = 1 << 63;

    pub fn current() -> Self {
        match HOSTS_CONTROL.get() {
            Some(hosts) => Self(Self::with_control(hosts).0 | Self::IN_LIBRARY),
            None => Self::outside_library(),
        }
    }

    /// [`Self::current`] for a thread that is not inside [`library`].
    #[inline]
    pub fn outside_library() -> Self {
        Self::with_control(registers::control())
    }

    #[inline]
    fn with_control(control: u32) -> Self {
        Self(u64::from(registers::x87_control()) << 32 | u64::from(control & !registers::FLAGS))
    }

    /// Whether it was taken inside [`library`], so that the work that comes with it is the library's.
    #[inline]
    pub fn is_in_library(self) -> bool {
        self.0 & Self::IN_LIBRARY != 0
    }

    /// Applies the host's mode to this thread if it differs from `self`, the last one that was
    /// applied. So a mode that the thread has set for itself stays until the host changes its own.
    #[inline]
    pub fn follow(&mut self, hosts: Self) {
        if (self.0 ^ hosts.0) & !Self::IN_LIBRARY != 0 {
            hosts.apply();
            *self = hosts;
        }
    }

    #[cold]
    fn apply(self) {
        let _host = host();
        registers::set_control(self.0 as u32);
        registers::set_x87_control((self.0 >> 32) as u16);
    }
}

/// The control register is MXCSR. Only the host's `long double` uses the x87 unit.
#[cfg(target_arch = "x86_64")]
mod registers {
    use std::arch::asm;

    pub const PLAIN: u32 = 0x1f80;
    pub const FLAGS: u32 = 0x3f;
    pub const INEXACT_FLAG: u32 = 0x20;

    #[inline(always)]
    pub fn control() -> u32 {
        let mut control = 0;
        // SAFETY: it stores the register into a local of its size.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut control, options(nostack, preserves_flags)) }
        control
    }

    #[cold]
    pub fn set_control(control: u32) {
        // SAFETY: the value is the plain mode, or came from this register as the host had set it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &control) }
    }

    /// The exception flags are part of the control register.
    #[inline(always)]
    pub fn separate_flags() -> u32 {
        0
    }

    #[inline(always)]
    pub fn set_separate_flags(_flags: u32) {}

    #[inline]
    pub fn x87_control() -> u16 {
        let mut control = 0;
        // SAFETY: it stores the register into a local of its size.
        unsafe { asm!("fnstcw [{}]", in(reg) &mut control, options(nostack, preserves_flags)) }
        control
    }

    pub fn set_x87_control(control: u16) {
        // SAFETY: the value came from this register, as the host had set it.
        unsafe { asm!("fldcw [{}]", in(reg) &control) }
    }
}

/// The control register is FPCR, which uses no bit above the 26th. The five exception flags are in
/// FPSR, and are carried in the bits above that.
#[cfg(target_arch = "aarch64")]
mod registers {
    use std::arch::asm;

    pub const PLAIN: u32 = 0;
    const FLAGS_SHIFT: u32 = 27;
    pub const FLAGS: u32 = 0x1f << FLAGS_SHIFT;
    pub const INEXACT_FLAG: u32 = 0x10 << FLAGS_SHIFT;

    #[inline(always)]
    pub fn control() -> u32 {
        let control: u64;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpcr", out(reg) control, options(nostack, preserves_flags)) }
        control as u32
    }

    #[cold]
    pub fn set_control(control: u32) {
        // SAFETY: the value is the plain mode, or came from this register as the host had set it.
        unsafe { asm!("msr fpcr, {}", in(reg) u64::from(control & !FLAGS)) }
    }

    #[inline(always)]
    fn status() -> u32 {
        let status: u64;
        // SAFETY: it only reads the register.
        unsafe { asm!("mrs {}, fpsr", out(reg) status, options(nostack, preserves_flags)) }
        status as u32
    }

    #[inline(always)]
    pub fn separate_flags() -> u32 {
        status() << FLAGS_SHIFT
    }

    #[cold]
    pub fn set_separate_flags(flags: u32) {
        let status = status() & !(FLAGS >> FLAGS_SHIFT) | flags >> FLAGS_SHIFT;
        // SAFETY: the flags only record what has happened, and the other bits stay.
        unsafe { asm!("msr fpsr, {}", in(reg) u64::from(status)) }
    }

    #[inline]
    pub fn x87_control() -> u16 {
        0
    }

    pub fn set_x87_control(_control: u16) {}
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("Worldgate supports x86-64 and AArch64");
