// Hosts with planted faults, which tests/trace runs under the environment's settings.
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <worldgate.hpp>

#include "host.h"

using namespace polaris;

namespace {

_lock hot, mild;

// It exits without Terminate, as POLARIS hosts do.
void a_slow_worker_and_a_hot_lock() {
    script.step = [](Revision&) {
        LOCK(hot);
        SLEEP(0.002);
        UNLOCK(hot);
        if (__thread_id != 2) return;
        const worldgate::TraceSpan span("</script> \"slow\"\n");
        SLEEP(0.03);
    };
    initialize(8, 3);
    start_turning();
}

void a_failure_that_ends_the_process() {
    script.step = [](Revision&) {
        if (iteration() == 3 && __thread_id == 1) throw std::runtime_error("no such link");
    };
    initialize(8, 2);
    try {
        start_turning();
    } catch (const std::runtime_error&) {
        _Exit(3);
    }
}

// It runs until it is killed.
void a_lock_that_is_never_released() {
    script.step = [](Revision&) { const ScopedLock second(mild); };
    create_world();
    _world->worldgate_config().stuck_seconds = 0.05;
    initialize(1, 1);
    LOCK(mild);
    start_turning();
}

void two_worlds_and_a_fork() {
    worldgate::World first(1), second(2);
    first.run_for(3, [](unsigned) {});
    second.run_for(5, [](unsigned) {});
    const pid_t child = fork();
    if (child == 0) exit(0);  // NOLINT(concurrency-mt-unsafe): the exit handlers are the test.
    CHECK(waitpid(child, nullptr, 0) == child);
    CHECK(chdir("/") == 0);
}

void the_defaults() {
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    wg_world* world = nullptr;
    CHECK_OK(wg_world_create(&config, &world));
    std::printf("threads=%u flags=%" PRIu64 "\n", config.threads, config.flags);
    CHECK_OK(wg_world_destroy(world));
}

void statistics_without_the_environment() {
    worldgate::World world(2);
    wg_run_stats stats;
    CHECK_ERROR(wg_world_stats(world.handle(), &stats, sizeof stats), WG_WRONG_STATE, "observe");
    CHECK_ERROR(wg_world_observe(world.handle(), 8), WG_INVALID_ARGUMENT, "unknown bits");
    { const worldgate::TraceSpan unrecorded(world, "before"); }

    const worldgate::Observer observer(world);
    { const worldgate::TraceSpan span(world, "loading"); }
    wg_lock lock = 0;
    world.run_for(20, [&](unsigned worker) {
        CHECK_ERROR(wg_world_observe(world.handle(), 0), WG_WRONG_STATE, "during a run");
        if (worker == 1 && world.revision().iteration == 7) SLEEP(0.25);
        // The contended path counts a wait even if the lock is free by then.
        CHECK_OK(wg_lock_acquire_contended(&lock, "a \"name\"", 0));
        wg_lock_release_inline(&lock);
    });
    stats = observer.stats();
    CHECK(stats.steps == 20 && stats.lock_waits == 40 && stats.step_seconds >= 0.25);
    CHECK(stats.serial_share > 0 && stats.serial_share < 1);
    CHECK(observer.worker_stats(1).busy_seconds >= 0.25);
    CHECK(observer.worker_stats(0).waiting_seconds > observer.worker_stats(0).busy_seconds);
    const std::vector<wg_slow_step> slowest = observer.slowest_steps();
    CHECK(slowest.size() == 8 && slowest[0].iteration == 7 && slowest[0].worker == 1);

    const std::string report = observer.report();
    CHECK(report.find("a \"name\"\n") != std::string::npos);
    CHECK(report.find("loading") != std::string::npos);
    CHECK(report.find("before") == std::string::npos);
    wg_worker_stats worker;
    CHECK_ERROR(wg_world_worker_stats(world.handle(), 2, &worker, sizeof worker),
                WG_INVALID_ARGUMENT, "no worker 2");
    CHECK_ERROR(wg_world_write_timeline(world.handle(), "t.json"), WG_WRONG_STATE, "no timeline");
    CHECK_OK(wg_world_observe(world.handle(), WG_OBSERVE_REPLAY));
    CHECK_ERROR(wg_world_write_replay(world.handle(), "no/such/folder.html"), WG_IO_ERROR,
                "cannot write no/such/folder.html");
}

}  // namespace

HARNESS_MAIN(CASE(a_slow_worker_and_a_hot_lock), CASE(a_failure_that_ends_the_process),
             CASE(a_lock_that_is_never_released), CASE(two_worlds_and_a_fork), CASE(the_defaults),
             CASE(statistics_without_the_environment))
