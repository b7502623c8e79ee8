/* Makes a program trap invalid operations, division by zero and overflow from its start, as one
 * that gfortran has built with -ffpe-trap does. It is for x86-64: few Arm processors can trap. */
#ifndef TRAPS_H
#define TRAPS_H

enum { USUAL_TRAPS = 0x0680, EVERY_TRAP = 0x1f80 };

/* Turns these traps on in this thread, and all others off. */
static inline void set_traps(unsigned traps) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() | EVERY_TRAP) & ~traps);
#else
    (void)traps;
#endif
}

static inline int has_traps(unsigned traps) {
#ifdef __x86_64__
    return (~__builtin_ia32_stmxcsr() & EVERY_TRAP) == traps;
#else
    (void)traps;
    return 1;
#endif
}

__attribute__((constructor)) static void set_the_usual_traps(void) { set_traps(USUAL_TRAPS); }

#endif
