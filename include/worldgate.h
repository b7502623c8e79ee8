/* The C interface of Worldgate. docs/c-api.md has the rules of ownership and threads.
 * Generated from src/ffi by `make header`: do not edit. */

#ifndef WORLDGATE_H
#define WORLDGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-macro-parentheses): cbindgen writes -1 without them.

// The failure happened in the serial phase.
#define WG_ORIGIN_SERIAL -1

// The failure happened on a background thread.
#define WG_ORIGIN_BACKGROUND -2

// The failure was reported by a thread that does not belong to the World.
#define WG_ORIGIN_OUTSIDE -3

// A payload that is a `std::exception_ptr*`.
#define WG_PAYLOAD_CPP 1

// This kind and those above it are the user's to define.
#define WG_PAYLOAD_USER 256

// Pins library worker `i` to the `i`-th core of the affinity mask. The caller is not pinned.
#define WG_WORLD_PIN 1

// Worker 0 and the serial phase run on a library thread, while the caller sleeps.
#define WG_WORLD_OWN_DRIVER 2

// Something that the user should look at.
#define WG_LOG_WARNING 1

// Something worth knowing about a healthy run.
#define WG_LOG_INFO 2

// A pool of workers in lock-step, with a clock.
typedef struct wg_world wg_world;

// What a function or a callback returns: `WG_OK`, or the sort of error.
typedef int32_t wg_status;

// An object that travels with a failure, such as an exception. The library never looks inside.
typedef struct wg_payload {
    // Tells one language's objects from another's. It is 0 where there is no payload.
    uint32_t kind;
    // The object.
    void *object;
    // If not null, it is called once, on any thread, when the library is done with the object.
    void (*destroy)(void *object);
} wg_payload;

// A moment of simulated time. Revisions are ordered by iteration, and then by sub-iteration.
typedef struct wg_revision {
    // The time step.
    int64_t iteration;
    // The stage within the time step.
    int64_t sub_iteration;
} wg_revision;

// One failure of a World.
typedef struct wg_failure {
    // The sort of error.
    wg_status status;
    // The worker's number, or one of `WG_ORIGIN_...`.
    int32_t origin;
    // The clock at that moment.
    struct wg_revision revision;
    // Borrowed from the World, until that is destroyed.
    struct wg_payload payload;
    // Names the origin, the revision and the cause. Valid until this thread's next call of
    // `wg_world_failure`.
    const char *message;
} wg_failure;

// A stream of random numbers, which the caller owns and may copy.
typedef struct wg_random {
    // Private.
    uint64_t state[2];
} wg_random;

// A lock: 0 is free and anything else is held. It needs no setting up beyond being zeroed, has
// no owner and is not re-entrant. `wg_lock_acquire_inline` and `wg_lock_release_inline` do the
// same as the functions here, without a call.
typedef uint32_t wg_lock;

// A gate in the caller's memory. Zeroed, it is closed.
typedef struct wg_gate {
    // Private.
    uint32_t word;
} wg_gate;

// Receives a log line, from any thread. The text is valid during the call.
typedef void (*wg_log_fn)(void *user, int32_t level, const char *line);

// The settings of a World. Start from `wg_world_config_init`.
typedef struct wg_world_config {
    // The size of this struct.
    size_t size;
    // Workers, from 1 to 4096, the driving thread included. The default follows the affinity
    // mask and the CPU quota.
    uint32_t threads;
    // Cores that the World may assume, with the same default. Workers spin only if each has one,
    // and a loop uses no more workers than this.
    uint32_t cores;
    // `WG_WORLD_...` bits.
    uint64_t flags;
    // Stack of each library thread. The default is `ulimit -s`, and at least 8 MiB.
    size_t stack_bytes;
    // How long a thread of a failed world goes on waiting for a lock or a gate. Default 1.
    double grace_seconds;
    // A callback that runs for this long is named in the log, once. Default 60; 0 is never.
    double stuck_seconds;
    // Null writes warnings to standard error.
    wg_log_fn log;
    // Passed to `log`, until the World is destroyed.
    void *log_user;
} wg_world_config;

// Runs once on every worker, each on its own lasting thread, all at the same time.
typedef wg_status (*wg_worker_fn)(void *user, uint32_t worker);

// What the serial phase decides.
typedef struct wg_turn {
    // The revision of the next step. It comes preset to the start of the next iteration.
    struct wg_revision next;
    // Set it to anything but 0 to end the run.
    int32_t finished;
} wg_turn;

// Runs on the driving thread while no worker does anything.
typedef wg_status (*wg_serial_fn)(void *user, struct wg_turn *turn);

// The callbacks of a run. Zero it, and set `size` and `step`.
typedef struct wg_run {
    // The size of this struct.
    size_t size;
    // Passed to every callback.
    void *user;
    // The step.
    wg_worker_fn step;
    // Called after each step. Null moves the clock on by one iteration.
    wg_serial_fn serial;
    // If not 0, the run also ends when a serial phase has moved the clock to this iteration.
    int64_t end_iteration;
    // If not null, a serial phase before the first step of `wg_world_run`, with `next` preset to
    // the current revision.
    wg_serial_fn begin;
} wg_run;

// Why a run returned.
typedef int32_t wg_outcome;

// Handles the items from `begin` up to but not including `end`.
typedef wg_status (*wg_range_fn)(void *user, uint32_t worker, size_t begin, size_t end);

// Success.
#define WG_OK 0

// A callback failed.
#define WG_FAILED 1

// An argument, a configuration or a handle is wrong.
#define WG_INVALID_ARGUMENT 2

// The call is not allowed at this moment, on this thread or in this process.
#define WG_WRONG_STATE 3

// The system refused memory or a thread, or a stated limit was reached.
#define WG_OUT_OF_RESOURCES 4

// A thread of a failed world gave up waiting. It does not hold the lock.
#define WG_GAVE_UP 5

// The lock is held.
#define WG_BUSY 6

// No entity has the given id.
#define WG_NOT_FOUND 7

// A change of cells needs a cell worker, and the flags do not let it wait.
#define WG_POOL_EXHAUSTED 8

// An entity's position is not finite, or is out of range.
#define WG_BAD_POSITION 9

// The checking mode found a broken invariant.
#define WG_CHECK_FAILED 10

// A fault in the library itself.
#define WG_INTERNAL_ERROR 11

// The run reached its end.
#define WG_FINISHED 0

// A stop was requested. The World can run again.
#define WG_STOPPED 1

// One step is done, and the run has not reached its end.
#define WG_STEPPED 2

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Fails the World, from any thread: the run ends when every worker has returned from its current
// callback. A callback calls this to give its own message, and then returns `WG_FAILED`.
// `payload` may be null; otherwise the library owns its object, even if this call fails.
wg_status wg_world_fail(const struct wg_world *world,
                        const char *message,
                        const struct wg_payload *payload);

// Sets `*count` to the number of failures so far.
wg_status wg_world_failure_count(const struct wg_world *world, size_t *count);

// Reads one failure. Those of workers come first, lowest worker first.
wg_status wg_world_failure(const struct wg_world *world, size_t index, struct wg_failure *failure);

// The address of the calling thread's id, valid for as long as the thread lives. In a World's
// callbacks it holds the worker's number, or the number of workers in the serial phase.
// Elsewhere it holds what was last assigned, at first 0. It is null on a background thread.
int32_t *wg_thread_id_slot(void);

// The stream that belongs to this seed, owner and time.
struct wg_random wg_random_stream(uint64_t seed, uint64_t owner, uint64_t time);

// The next 64 random bits. A null stream gives 0.
uint64_t wg_random_bits(struct wg_random *random);

// The next number from 0 up to but not including 1. A null stream gives NaN.
double wg_random_uniform(struct wg_random *random);

// The message of the last error on this thread, or "". Valid until the thread's next error.
const char *wg_last_error(void);

// The library's version, such as "1.2.3". The text is static.
const char *wg_version(void);

// Takes the lock: spins, then yields, then sleeps. A thread of a failed world gets `WG_GAVE_UP`
// after the grace period, and must then not enter the section.
wg_status wg_lock_acquire(wg_lock *lock);

// `wg_lock_acquire` without its first try, which the inline path has already made.
wg_status wg_lock_acquire_contended(wg_lock *lock);

// Takes the lock if it is free. Otherwise returns `WG_BUSY`, and leaves the last error alone.
wg_status wg_lock_try_acquire(wg_lock *lock);

// Releases the lock, from any thread.
wg_status wg_lock_release(wg_lock *lock);

// Lets everyone pass, until the gate is closed.
wg_status wg_gate_open(struct wg_gate *gate);

// Makes those who come from now on wait. Whoever was waiting when it opened still passes.
wg_status wg_gate_close(struct wg_gate *gate);

// Returns once the gate is open, or has opened since the call began. It gives up as a lock does.
wg_status wg_gate_wait(struct wg_gate *gate);

// Sets `*open` to whether a thread that came now would pass.
wg_status wg_gate_is_open(const struct wg_gate *gate, bool *open);

// For code that got `WG_GAVE_UP` and cannot pass a status up. On a library thread of a failed
// world it never returns: the thread is parked for good, counted as stopped, and named in the
// log. On any other thread it returns at once.
void wg_thread_park(void);

// Starts the workers, and sets `*world` to a handle that the caller must destroy. A null `config`
// means the defaults.
wg_status wg_world_create(const struct wg_world_config *config, struct wg_world **world);

// Shuts down the World's cell spaces and joins its workers, but keeps the handle, so that the
// failures can still be read. It is refused during a run.
wg_status wg_world_close(struct wg_world *world);

// Closes the World and ends the handle. It is refused during a run. Null is ignored.
wg_status wg_world_destroy(struct wg_world *world);

// Calls `init` once on every worker's own thread, and waits for all. The clock stays.
wg_status wg_world_init_workers(struct wg_world *world, wg_worker_fn init, void *user);

// Repeats the step and the serial phase until the run ends, is stopped or fails. After a failure
// all workers have stopped, and the status is that of the first failure. `outcome` may be null.
wg_status wg_world_run(struct wg_world *world, const struct wg_run *run, wg_outcome *outcome);

// One step and its serial phase. `outcome` may be null.
wg_status wg_world_step(struct wg_world *world, const struct wg_run *run, wg_outcome *outcome);

// Calls `body` on ranges that cover 0 to `count` once, and waits for all. It can be called
// between runs or in the serial phase. Inside a step or another loop it runs on the calling
// worker alone. Items must not wait for each other: a short loop stays on one thread.
wg_status wg_world_parallel_for(struct wg_world *world, size_t count, wg_range_fn body, void *user);

// Ends the current run, or else the next, before its next step. Any thread may call it, and so
// may a signal handler; for that reason it leaves the last error alone.
wg_status wg_world_request_stop(const struct wg_world *world);

// Sets `*word` to the address of a word that is 1 exactly while a run is under way and has
// neither failed nor been asked to stop. Read it atomically, until the World is destroyed.
wg_status wg_world_running_word(const struct wg_world *world, const uint32_t **word);

// Sets `*running` to whether a run is under way and has neither failed nor been asked to stop.
wg_status wg_world_is_running(const struct wg_world *world, bool *running);

// Sets `*threads` to the number of workers.
wg_status wg_world_threads(const struct wg_world *world, uint32_t *threads);

// Sets `*revision` to the clock, which starts at (0, 0).
wg_status wg_world_revision(const struct wg_world *world, struct wg_revision *revision);

// Fills `*config` with the defaults. Pass `sizeof *config`.
wg_status wg_world_config_init(struct wg_world_config *config, size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WORLDGATE_H */


// NOLINTEND(bugprone-macro-parentheses)

#include "worldgate/lock_inline.h"
