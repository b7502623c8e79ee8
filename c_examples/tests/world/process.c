/* fork(), exit(), signals and pipes. */
#include "worlds.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

static wg_world* world;

static void expect_exit(int code, void (*child)(void)) {
    const pid_t pid = fork();
    if (pid == 0) {
        child();
        exit(0);
    }
    int status = 0;
    CHECK(waitpid(pid, &status, 0) == pid && WIFEXITED(status) && WEXITSTATUS(status) == code);
}

static wg_status no_items(void* user, uint32_t worker, size_t begin, size_t end) { return WG_OK; }

static void use_both_worlds(void) {
    size_t count = 0;
    CHECK_ERROR(run_until(world, 20, count_call, NULL), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_parallel_for(world, 9, no_items, NULL), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_failure_count(world, &count), WG_WRONG_STATE, "fork");
    CHECK_ERROR(wg_world_destroy(world), WG_WRONG_STATE, "fork");
    int calls = 0;
    wg_world* fresh = world_of(3);
    CHECK_OK(run_until(fresh, 10, count_call, &calls));
    CHECK_OK(wg_world_destroy(fresh));
    CHECK(calls == 30);
}

static wg_status fork_in_serial(void* user, wg_turn* turn) {
    expect_exit(0, use_both_worlds);
    return WG_OK;
}

static void a_child_can_make_a_world_but_not_use_an_inherited_one(void) {
    world = world_of(3);
    CHECK_OK(run_until(world, 10, count_call, NULL));
    expect_exit(0, use_both_worlds);
    const wg_run run = {sizeof run, NULL, count_call, fork_in_serial, 11, NULL};
    CHECK_OK(wg_world_run(world, &run, NULL));
    CHECK_OK(wg_world_destroy(world));
}

static uint32_t leaver;

static wg_status leave(void* user, uint32_t worker) {
    if (worker == leaver) exit(7);
    return WG_OK;
}

static void destroy_world(void) { wg_world_destroy(world); }

static void exit_in_a_step(void) {
    world = world_of(3);
    CHECK(atexit(destroy_world) == 0);
    run_until(world, 10, leave, NULL);
}

static void exit_works_from_any_worker(void) {
    for (leaver = 0; leaver < 3; ++leaver) expect_exit(7, exit_in_a_step);
}

static void* run_for_ever(void* user) {
    run_until(world, 0, count_call, user);
    return NULL;
}

static void leave_worlds_behind(void) {
    static int calls;
    pthread_t driver;
    CHECK_OK(run_until(world_of(3), 10, count_call, NULL));
    world = world_of(3);
    CHECK(atexit(destroy_world) == 0 && pthread_create(&driver, NULL, run_for_ever, &calls) == 0);
    AWAIT(PEEK(calls) > 10);
}

static void exit_works_with_an_idle_and_a_running_world(void) {
    expect_exit(0, leave_worlds_behind);
}

static bool is_blocked(int signal) {
    sigset_t mask;
    CHECK(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    return sigismember(&mask, signal);
}

static wg_status terminate_the_process(void* user, uint32_t worker) {
    return kill(getpid(), SIGTERM);
}

static void a_signal_waits_for_the_host_that_blocked_it_late(void) {
    wg_world_config config = config_of(3);
    config.flags = WG_WORLD_OWN_DRIVER;
    world = world_from(config);
    CHECK_OK(run_until(world, 1, count_call, NULL));
    sigset_t term;
    int taken = 0;
    CHECK(!is_blocked(SIGTERM) && sigemptyset(&term) == 0 && sigaddset(&term, SIGTERM) == 0);
    CHECK(pthread_sigmask(SIG_BLOCK, &term, NULL) == 0);
    CHECK(kill(getpid(), SIGTERM) == 0 && sigwait(&term, &taken) == 0);
    CHECK_OK(run_until(world, 2, terminate_the_process, NULL));
    CHECK(sigwait(&term, &taken) == 0);
}

static void take_a_sample(int signal) {}

static void see_no_signal_blocked(void) { _exit(is_blocked(SIGTERM)); }

static wg_status see_the_mask(void* user, uint32_t worker) {
    /* Worker 0 stands in for the caller. */
    CHECK(is_blocked(SIGINT) == (worker > 0) && is_blocked(SIGUSR1) == (worker > 0));
    CHECK(is_blocked(SIGRTMIN + 1) == (worker > 0) && !is_blocked(SIGRTMIN + 2));
    CHECK(!is_blocked(SIGPROF) && !is_blocked(SIGSEGV) && !is_blocked(SIGFPE));
    if (worker == 1) expect_exit(0, see_no_signal_blocked);
    return WG_OK;
}

static void workers_take_only_faults_and_a_profilers_signals(void) {
    CHECK(signal(SIGRTMIN + 2, take_a_sample) != SIG_ERR);
    wg_world_config config = config_of(2);
    config.flags = WG_WORLD_OWN_DRIVER;
    CHECK_OK(wg_world_init_workers(world_from(config), see_the_mask, NULL));
}

/* The watchdog sees this callback begin, and looks again before it ends. */
static wg_status be_suspended(void* user, uint32_t worker) {
    usleep(300000);
    CHECK(kill(getpid(), SIGSTOP) == 0);
    usleep(20000);
    return WG_OK;
}

static void a_suspension_is_not_taken_for_a_stuck_callback(void) {
    const pid_t child = fork();
    if (child == 0) {
        static captured_log log;
        wg_world_config config = config_of(1);
        config.stuck_seconds = 1;
        capture_log(&config, &log);
        CHECK_OK(run_until(world_from(config), 1, be_suspended, NULL));
        _exit(PEEK(log.lines));
    }
    int status = 0;
    CHECK(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    usleep(1100000);
    CHECK(kill(child, SIGCONT) == 0 && waitpid(child, &status, 0) == child && status == 0);
}

/* The World warns that it overrides the variable, and prints its report as it ends. */
static void log_and_report_to(int file) {
    const int errors = dup(2);
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR && dup2(file, 2) == 2);
    CHECK(setenv("WORLDGATE_THREADS", "3", 1) == 0 && setenv("WORLDGATE_REPORT", "1", 1) == 0);
    world = world_of(2);
    CHECK_OK(run_until(world, 3, count_call, NULL));
    CHECK_OK(wg_world_destroy(world));
    CHECK(dup2(errors, 2) == 2 && !is_blocked(SIGPIPE));
}

static void a_standard_error_without_a_reader_raises_no_signal(void) {
    int ends[2];
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    log_and_report_to(ends[1]);
}

static void a_standard_error_that_is_full_does_not_hang_the_host(void) {
    int ends[2];
    const char page[4096] = {0};
    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    while (write(ends[1], page, sizeof page) > 0) continue;
    CHECK(fcntl(ends[1], F_SETFL, 0) == 0);
    log_and_report_to(ends[1]);
}

static char pipe_name[64];

/* It reads up to `*most` bytes, and leaves there how many it has not got. */
static void* read_the_pipe(void* most) {
    const int file = open(pipe_name, O_RDONLY);
    char byte;
    while (*(size_t*)most > 0 && read(file, &byte, 1) == 1) --*(size_t*)most;
    CHECK(close(file) == 0);
    return NULL;
}

static void a_timeline_can_go_to_a_pipe_whose_reader_may_leave(void) {
    snprintf(pipe_name, sizeof pipe_name, "/tmp/worldgate-pipe-%d", getpid());
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR && mkfifo(pipe_name, 0600) == 0);
    CHECK(setenv("WORLDGATE_TRACE", pipe_name, 1) == 0);
    world = world_of(1);
    CHECK_OK(run_until(world, 1500, count_call, NULL));
    CHECK_ERROR(wg_world_write_timeline(world, pipe_name), WG_IO_ERROR, "nobody reads");

    pthread_t reader;
    size_t wanted = 100;
    CHECK(pthread_create(&reader, NULL, read_the_pipe, &wanted) == 0);
    CHECK_ERROR(wg_world_write_timeline(world, pipe_name), WG_IO_ERROR, "Broken pipe");
    CHECK(pthread_join(reader, NULL) == 0);

    wanted = SIZE_MAX;
    CHECK(pthread_create(&reader, NULL, read_the_pipe, &wanted) == 0);
    CHECK_OK(wg_world_destroy(world));
    CHECK(pthread_join(reader, NULL) == 0 && unlink(pipe_name) == 0);
    CHECK(SIZE_MAX - wanted > 100000);
}

HARNESS_MAIN(CASE(a_standard_error_without_a_reader_raises_no_signal),
             CASE(a_standard_error_that_is_full_does_not_hang_the_host),
             CASE(a_timeline_can_go_to_a_pipe_whose_reader_may_leave),
             CASE(a_child_can_make_a_world_but_not_use_an_inherited_one),
             CASE(a_signal_waits_for_the_host_that_blocked_it_late),
             CASE(workers_take_only_faults_and_a_profilers_signals),
             CASE(a_suspension_is_not_taken_for_a_stuck_callback), CASE(exit_works_from_any_worker),
             CASE(exit_works_with_an_idle_and_a_running_world))
