/* Locks and gates. */
#include "worlds.h"

#include <sched.h>
#ifndef _WIN32
#include <sys/mman.h>
#endif

static wg_lock lock;
static wg_gate gate;
static long waiter_task;
static int passed;

static void announce(void) { __atomic_store_n(&waiter_task, own_task(), __ATOMIC_RELAXED); }

/* Returns once the new thread is asleep in its wait. */
static pthread_t start_waiter(void* (*wait)(void*), void* user) {
    pthread_t thread;
    __atomic_store_n(&waiter_task, 0, __ATOMIC_RELAXED);
    CHECK(pthread_create(&thread, NULL, wait, user) == 0);
    AWAIT(PEEK(waiter_task) && is_asleep(PEEK(waiter_task)));
    return thread;
}

static void try_lock_tells_busy_from_free(void) {
    CHECK_OK(wg_lock_try_acquire(&lock));
    CHECK(wg_lock_try_acquire(&lock) == WG_BUSY && *wg_last_error() == '\0');
    CHECK_OK(wg_lock_release(&lock));
    CHECK(lock == 0);
    lock = 0xdeadbeef;
    CHECK(wg_lock_try_acquire(&lock) == WG_BUSY);
}

static wg_status add_under_the_lock(void* user, uint32_t worker) {
    for (int round = 0; round < 2000; ++round) {
        CHECK_OK(round % 2 ? wg_lock_acquire(&lock) : wg_lock_acquire_inline(&lock));
        const long before = *(volatile long*)user;
        if (round % 500 == 0) sched_yield();
        *(volatile long*)user = before + 1;
        wg_lock_release_inline(&lock);
    }
    return WG_OK;
}

static wg_world* crowd_of(uint32_t threads) {
    wg_world_config config = config_of(threads);
    config.cores = 2;
    return world_from(config);
}

static void the_lock_excludes_64_threads_whose_holder_is_descheduled(void) {
    long sum = 0;
    CHECK_OK(run_until(crowd_of(64), 1, add_under_the_lock, &sum));
    CHECK(sum == 64L * 2000);
}

/* Each holder sleeps with the lock and retakes it at once, until everyone has had a turn. */
static wg_status hog_until_all_are_served(void* user, uint32_t worker) {
    for (bool served = false; PEEK(passed) < 64; served = true) {
        CHECK_OK(wg_lock_acquire_inline(&lock));
        if (!served) BUMP(passed);
        usleep(200);
        wg_lock_release_inline(&lock);
    }
    return WG_OK;
}

static void nobody_starves(void) {
    CHECK_OK(run_until(crowd_of(64), 1, hog_until_all_are_served, NULL));
    CHECK(passed == 64);
}

static void* pass_the_lock(void* user) {
    announce();
    CHECK_OK(wg_lock_acquire(user));
    BUMP(passed);
    return NULL;
}

static void assigning_0_releases_a_sleeping_waiter(void) {
    lock = 0xdeadbeef;
    const pthread_t waiter = start_waiter(pass_the_lock, &lock);
    CHECK(PEEK(passed) == 0);
    *(volatile wg_lock*)&lock = 0;
    CHECK(pthread_join(waiter, NULL) == 0 && passed == 1);
}

/* The slot of the one claim that stands, or -1. */
static int claimed_slot(void) {
    for (int slot = 0; slot < 64; ++slot) {
        if (PEEK(wg_lock_claims[slot])) return slot;
    }
    return -1;
}

/* A claim is copied from a starved waiter and put back. Only the contended path clears it. */
static void the_inline_path_sees_the_claims_that_the_library_stakes(void) {
    static wg_lock locks[1024];
    for (wg_lock* each = locks; each < locks + 1024; each += 341) {
        *each = 1;
        const pthread_t waiter = start_waiter(pass_the_lock, each);
        AWAIT(claimed_slot() >= 0);
        uint64_t* slot = wg_lock_claims + claimed_slot();
        const uint64_t claim = PEEK(*slot);
        CHECK_OK(wg_lock_release(each));
        CHECK(pthread_join(waiter, NULL) == 0 && *slot == 0);
        *each = 0;
        *slot = claim;
        CHECK_OK(wg_lock_acquire_inline(each));
        CHECK(*slot == 0);
    }
}

#ifdef _WIN32
static wg_lock* map_lock(void) { return VirtualAlloc(NULL, 1, MEM_COMMIT, PAGE_READWRITE); }

static void unmap_lock(wg_lock* word) { CHECK(VirtualFree(word, 0, MEM_RELEASE)); }
#else
static wg_lock* map_lock(void) {
    void* page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return page == MAP_FAILED ? NULL : page;
}

static void unmap_lock(wg_lock* word) { CHECK(munmap(word, 1) == 0); }
#endif

static void* take_and_unmap(void* user) {
    announce();
    while (wg_lock_try_acquire(user) == WG_BUSY) continue;
    unmap_lock(user);
    return NULL;
}

static void a_lock_can_be_freed_right_after_its_release(void) {
    for (int round = 0; round < 100; ++round) {
        wg_lock* word = map_lock();
        CHECK_OK(wg_lock_acquire(word));
        pthread_t taker;
        waiter_task = 0;
        CHECK(pthread_create(&taker, NULL, take_and_unmap, word) == 0);
        AWAIT(PEEK(waiter_task));
        CHECK_OK(wg_lock_release(word));
        CHECK(pthread_join(taker, NULL) == 0);
    }
}

static void* pass_the_gate(void* user) {
    announce();
    CHECK_OK(wg_gate_wait(&gate));
    BUMP(passed);
    return NULL;
}

static bool is_open(void) {
    bool open = false;
    CHECK_OK(wg_gate_is_open(&gate, &open));
    return open;
}

static void a_gate_lets_its_waiters_pass_even_if_it_closes_at_once(void) {
    for (int round = 0; round < 20; ++round) {
        const pthread_t first = start_waiter(pass_the_gate, NULL);
        const pthread_t second = start_waiter(pass_the_gate, NULL);
        CHECK(!is_open() && PEEK(passed) == 2 * round);
        CHECK_OK(wg_gate_open(&gate));
        CHECK_OK(wg_gate_close(&gate));
        CHECK(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
    }
    CHECK_OK(wg_gate_open(&gate));
    CHECK_OK(wg_gate_wait(&gate));
    CHECK(is_open() && passed == 40);
}

HARNESS_MAIN(CASE(try_lock_tells_busy_from_free),
             CASE(the_lock_excludes_64_threads_whose_holder_is_descheduled), CASE(nobody_starves),
             CASE(assigning_0_releases_a_sleeping_waiter),
             CASE(the_inline_path_sees_the_claims_that_the_library_stakes),
             CASE(a_lock_can_be_freed_right_after_its_release),
             CASE(a_gate_lets_its_waiters_pass_even_if_it_closes_at_once))
