// Threads.h, with no host and no World.
#include <Threads.h>

#include <type_traits>
#include <vector>

#include "../harness/probes.h"

using namespace polaris;

static_assert(std::is_same<_lock, std::atomic<unsigned int>>::value, "");
static_assert(std::is_same<_atomic_counter, volatile unsigned int>::value, "");
static_assert(!std::is_copy_constructible<ScopedLock>::value, "");
static_assert(!std::is_copy_assignable<ScopedLock>::value, "");

template <class Body>
static void on_threads(int count, Body body) {
    std::vector<std::thread> threads(count);
    for (auto& thread : threads) thread = std::thread(body);
    for (auto& thread : threads) thread.join();
}

static void each_macro_is_one_statement_and_evaluates_once() {
    _lock locks[3] = {};
    int next = 0;
    // clang-format off
    if (next == 0) LOCK(locks[next++]); else CHECK(false);
    if (next == 0) LOCK(locks[2]); else LOCK(locks[next++]);
    CHECK(next == 2 && locks[0] != 0 && locks[1] != 0 && locks[2] == 0);
    if (next == 2) UNLOCK(locks[--next]); else CHECK(false);
    // clang-format on
    CHECK(next == 1 && locks[0] != 0 && locks[1] == 0);
}

static void garbage_becomes_a_lock_in_three_ways() {
    _lock lock{0xdeadbeef};
    UNLOCK(lock);
    LOCK(lock);
    lock = 0;
    LOCK(lock);
    memset(static_cast<void*>(&lock), 0, sizeof lock);
    LOCK(lock);
    CHECK(lock != 0);
}

static void the_lock_has_no_owner_and_is_not_reentrant() {
    _lock lock{0};
    const long task = own_task();
    bool released = false;
    LOCK(lock);
    std::thread other([&] {
        AWAIT(is_asleep(task));
        released = true;
        UNLOCK(lock);
    });
    LOCK(lock);
    CHECK(released);
    other.join();
}

static void lock_and_scoped_lock_are_the_same_lock() {
    _lock lock{0};
    long sum = 0;
    on_threads(8, [&] {
        for (int round = 0; round < 20000; ++round) {
            LOCK(lock);
            ++sum;
            UNLOCK(lock);
            const ScopedLock held(lock);
            ++sum;
        }
    });
    CHECK(sum == 8L * 40000);
    try {
        const ScopedLock held(lock);
        throw 1;
    } catch (int) {
        CHECK(lock == 0);
    }
}

static void a_thread_gate_passes_whoever_was_waiting() {
    ThreadGate gate;
    std::atomic<long> task{0};
    std::atomic<bool> passed{false};
    std::thread waiter([&] {
        task = own_task();
        gate.wait();
        passed = true;
    });
    AWAIT(task && is_asleep(task));
    CHECK(!passed && !gate.is_open());
    gate.open();
    gate.close();
    waiter.join();
    CHECK(!gate.is_open());
    gate.open();
    gate.wait();
    CHECK(gate.is_open());
}

static void the_thread_id_reads_and_assigns_per_thread() {
    __thread_id = 5;
    on_threads(1, [] {
        CHECK(thread_id() == 0);
        polaris::__thread_id = 9;
        CHECK(thread_id() == 9);
    });
    CHECK(__thread_id == 5 && thread_id() == 5);
}

template <class Word>
static void exercise_atomics(Word* word) {
    CHECK(AtomicExchange(word, 4) == 0);
    CHECK(AtomicCompareExchange(word, 9, 3) == 4 && *word == 4);
    CHECK(AtomicCompareExchange(word, 9, 4) == 4 && *word == 9);
    CHECK(AtomicIncrement(word) == 10);
    CHECK(AtomicDecrement(word) == 9);
    on_threads(4, [&] {
        for (int round = 0; round < 50000; ++round) AtomicIncrement(word);
    });
    CHECK(*word == 200009);
}

static void the_atomics_return_what_polaris_expects() {
    _atomic_counter counter = 0;
    volatile long wide = 0;
    _lock lock{0};
    exercise_atomics(&counter);
    exercise_atomics(&wide);
    exercise_atomics(&lock);
}

static void sleep_takes_fractions() {
    const double start = seconds_on(CLOCK_MONOTONIC);
    SLEEP(0);
    SLEEP(0.01 + 0.01);
    CHECK(seconds_on(CLOCK_MONOTONIC) - start >= 0.02);
}

HARNESS_MAIN(CASE(each_macro_is_one_statement_and_evaluates_once),
             CASE(garbage_becomes_a_lock_in_three_ways),
             CASE(the_lock_has_no_owner_and_is_not_reentrant),
             CASE(lock_and_scoped_lock_are_the_same_lock),
             CASE(a_thread_gate_passes_whoever_was_waiting),
             CASE(the_thread_id_reads_and_assigns_per_thread),
             CASE(the_atomics_return_what_polaris_expects), CASE(sleep_takes_fractions))
