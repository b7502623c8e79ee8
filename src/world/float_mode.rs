//! The floating-point control state (rounding, flush-to-zero, traps), which is per thread.
//!
//! `fegetenv` takes about 100 ns, which is several empty steps, so this reads the registers.

/// A thread's floating-point mode, without its exception flags.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct FloatMode(u64);

#[cfg(target_arch = "x86_64")]
impl FloatMode {
    const SSE_FLAGS: u32 = 0x3f;

    #[inline]
    pub fn current() -> Self {
        let (mut sse, mut x87) = (0u32, 0u16);
        // SAFETY: each instruction stores a control register into a local of its size.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", "fnstcw [{}]", in(reg) &mut sse, in(reg) &mut x87);
        }
        Self(u64::from(x87) << 32 | u64::from(sse & !Self::SSE_FLAGS))
    }

    pub fn apply(self) {
        let (sse, x87) = (self.0 as u32, (self.0 >> 32) as u16);
        // SAFETY: the values came from these registers, in the mode that the host calls us in.
        unsafe { std::arch::asm!("ldmxcsr [{}]", "fldcw [{}]", in(reg) &sse, in(reg) &x87) }
    }
}

#[cfg(target_arch = "aarch64")]
impl FloatMode {
    #[inline]
    pub fn current() -> Self {
        let control;
        // SAFETY: it only reads the control register.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) control) }
        Self(control)
    }

    pub fn apply(self) {
        // SAFETY: the value came from this register, in the mode that the host calls us in.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) self.0) }
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("Worldgate supports x86-64 and AArch64");

impl FloatMode {
    /// Follows a change of the host's mode. While that stays the same, a mode that the thread set
    /// for itself stays too.
    #[inline]
    pub fn follow(&mut self, host: Self) {
        if *self != host {
            host.apply();
            *self = host;
        }
    }
}
