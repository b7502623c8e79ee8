/* The uncontended path of the lock, for C and C++. Part of worldgate.h. */
#ifndef WORLDGATE_LOCK_INLINE_H
#define WORLDGATE_LOCK_INLINE_H

#include "../worldgate.h"

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define WG_LOAD_RELAXED(type, pointer) (*(const volatile type*)(pointer))
#define WG_EXCHANGE_ACQUIRE(pointer, value) _InterlockedExchange((volatile long*)(pointer), value)
#define WG_STORE_RELEASE(pointer, value) _InterlockedExchange((volatile long*)(pointer), value)
#define WG_LIKELY(condition) (condition)
#else
#define WG_LOAD_RELAXED(type, pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
#define WG_EXCHANGE_ACQUIRE(pointer, value) __atomic_exchange_n(pointer, value, __ATOMIC_ACQUIRE)
#define WG_STORE_RELEASE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)
#define WG_LIKELY(condition) __builtin_expect(condition, 1)
#endif

/* Marks a variable that lives in the library. */
#if defined(_WIN32) && !defined(WG_STATIC)
#define WG_DATA __declspec(dllimport)
#elif defined(_WIN32)
#define WG_DATA
#else
#define WG_DATA __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* \cond */
/* Private. A slot is not 0 while a starved waiter has first call on a lock that hashes to it. */
extern WG_DATA uint64_t wg_lock_claims[64];
/* \endcond */

/* Does what wg_lock_acquire_inline does, but the report lists a wait under the given place. */
static inline wg_status wg_lock_acquire_at(wg_lock* lock, const char* file, uint32_t line) {
    const uint64_t* claim = &wg_lock_claims[(uintptr_t)lock / 64 % 64];
    if (WG_LIKELY(WG_LOAD_RELAXED(uint64_t, claim) == 0 && WG_EXCHANGE_ACQUIRE(lock, 1) == 0)) {
        return WG_OK;
    }
    return wg_lock_acquire_contended(lock, file, line);
}

/* Does what wg_lock_acquire does. `lock` must not be null, and the report names this line. */
#define wg_lock_acquire_inline(lock) wg_lock_acquire_at(lock, __FILE__, __LINE__)

/* Does what wg_lock_release does. `lock` must not be null. */
static inline void wg_lock_release_inline(wg_lock* lock) { WG_STORE_RELEASE(lock, 0); }

#ifdef __cplusplus
}
#endif

#endif
