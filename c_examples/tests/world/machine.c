/* How a World uses the machine: cores, stacks, idle time and the floating-point mode. */
#include "worlds.h"

#include <alloca.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <float.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/resource.h>
#include <sys/stat.h>

static const size_t mib = 1 << 20;

/* These four stand between the library and libc, so that a case can play the system. */

static const char* cgroup_file;
static int threads_allowed = 1000, threads_made, threads_joined;

int open64(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    const bool played = cgroup_file && strcmp(path, "/proc/self/cgroup") == 0;
    return openat(AT_FDCWD, played ? cgroup_file : path, flags, mode);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*main)(void*), void* arg) {
    if (threads_made == threads_allowed) return EAGAIN;
    ++threads_made;
    return ((__typeof__(&pthread_create))dlsym(RTLD_NEXT, __func__))(thread, attr, main, arg);
}

int pthread_join(pthread_t thread, void** result) {
    ++threads_joined;
    return ((__typeof__(&pthread_join))dlsym(RTLD_NEXT, __func__))(thread, result);
}

int pthread_tryjoin_np(pthread_t thread, void** result) {
    const int error = ((__typeof__(&pthread_join))dlsym(RTLD_NEXT, __func__))(thread, result);
    if (error == 0) ++threads_joined;
    return error;
}

static void when_the_5th_thread_cannot_be_created_four_are_joined(void) {
    wg_world_config config = config_of(8);
    config.flags = WG_WORLD_OWN_DRIVER;
    wg_world* world = NULL;
    threads_allowed = 4;
    CHECK_ERROR(wg_world_create(&config, &world), WG_OUT_OF_RESOURCES, "cannot create thread");
    CHECK(world == NULL && threads_joined == 4);
    threads_allowed = 1000;
    CHECK_OK(run_until(world_from(config), 3, count_call, NULL));
}

static cpu_set_t own_cores(void) {
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    return cores;
}

static uint32_t default_threads(void) {
    wg_world* world = NULL;
    uint32_t threads = 0;
    CHECK_OK(wg_world_create(NULL, &world));
    CHECK_OK(wg_world_threads(world, &threads));
    return threads;
}

static void bind_to_one_core(void) {
    cpu_set_t cores;
    CPU_ZERO(&cores);
    CPU_SET(sched_getcpu(), &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

static void the_default_count_follows_the_affinity_mask(void) {
    bind_to_one_core();
    CHECK(default_threads() == 1);
}

static void omp_num_threads_caps_the_default_count(void) {
    const uint32_t cores = default_threads();
    CHECK(setenv("OMP_NUM_THREADS", "1,4", 1) == 0 && default_threads() == 1);
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    CHECK(config.threads == 1 && config.cores == cores);
    CHECK(setenv("OMP_NUM_THREADS", "5000", 1) == 0 && default_threads() == cores);
    CHECK(setenv("OMP_NUM_THREADS", "0", 1) == 0 && default_threads() == cores);
    CHECK(setenv("OMP_NUM_THREADS", "1", 1) == 0 && setenv("WORLDGATE_THREADS", "3", 1) == 0);
    CHECK(default_threads() == 3);
}

static void write_file(const char* path, const char* format, const char* value) {
    FILE* file = fopen(path, "w");
    CHECK(file && fprintf(file, format, value) >= 0 && fclose(file) == 0);
}

static void the_default_count_follows_the_cpu_quota(void) {
    char group[] = "/tmp/worldgate-cgroup-XXXXXX";
    CHECK(mkdtemp(group) && chdir(group) == 0);
    cgroup_file = "cgroup";
    write_file(cgroup_file, "0::/../../..%s\n", group);
    write_file("cgroup.controllers", "%s\n", "cpu");
    write_file("cpu.max", "%s 100000\n", "100000");
    const uint32_t with_one_core = default_threads();
    /* The library keeps a count for a moment. */
    const cpu_set_t allowed = own_cores();
    write_file("cpu.max", "%s 100000\n", "max");
    AWAIT(default_threads() == (uint32_t)CPU_COUNT(&allowed));
    write_file("cpu.max", "%s 100000\n", "30000");
    AWAIT(default_threads() == 1);
    CHECK(!unlink("cgroup") && !unlink("cgroup.controllers") && !unlink("cpu.max"));
    CHECK(rmdir(group) == 0 && with_one_core == 1);
}

static wg_status note_cores(void* user, uint32_t worker) {
    ((cpu_set_t*)user)[worker] = own_cores();
    return WG_OK;
}

static void pinning_gives_each_library_worker_the_next_core(void) {
    const cpu_set_t allowed = own_cores();
    cpu_set_t found[5];
    wg_world_config config = config_of(5);
    config.flags = WG_WORLD_PIN | WG_WORLD_OWN_DRIVER;
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    for (int worker = 0, core = 0; worker < 5; ++worker, ++core) {
        while (!CPU_ISSET(core % CPU_SETSIZE, &allowed)) ++core;
        CHECK(CPU_COUNT(&found[worker]) == 1 && CPU_ISSET(core % CPU_SETSIZE, &found[worker]));
    }
    config.flags = WG_WORLD_PIN;
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    CHECK(CPU_EQUAL(&found[0], &allowed) && CPU_COUNT(&found[1]) == 1);
    CHECK_OK(wg_world_init_workers(world_of(5), note_cores, found));
    CHECK(CPU_EQUAL(&found[4], &allowed));
}

/* GCC's runtime binds the main thread as it loads. It is loaded privately here, as Python does. */
static void a_binding_by_openmp_does_not_confine_the_world(void) {
    const cpu_set_t allowed = own_cores();
    const uint32_t threads = default_threads();
    CHECK(setenv("OMP_PROC_BIND", "true", 1) == 0 && dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL));
    const cpu_set_t bound = own_cores();
    CHECK(CPU_COUNT(&bound) == 1 && default_threads() == threads);
    cpu_set_t found[2];
    wg_world_config config = config_of(2);
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    CHECK(CPU_EQUAL(&found[0], &bound) && CPU_EQUAL(&found[1], &allowed));
    config.flags = WG_WORLD_PIN;
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    CHECK(CPU_COUNT(&found[1]) == 1 && CPU_EQUAL(&found[1], &bound) == (CPU_COUNT(&allowed) == 1));
}

/* The lines that two Worlds log in the first of so many ranks, when it is bound to one core. */
static int binding_warnings(const char* ranks) {
    static captured_log log;
    bind_to_one_core();
    CHECK(setenv("OMPI_COMM_WORLD_LOCAL_RANK", "0", 1) == 0);
    CHECK(setenv("OMPI_COMM_WORLD_LOCAL_SIZE", ranks, 1) == 0);
    wg_world_config config = config_of(1);
    capture_log(&config, &log);
    for (int count = 0; count < 2; ++count) CHECK_OK(wg_world_destroy(world_from(config)));
    CHECK(log.lines == 0 || strstr(log.text, "--bind-to none"));
    return log.lines;
}

static void a_launcher_that_leaves_cores_idle_is_named_once(void) {
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    CHECK(binding_warnings("1") == (config.cores > 1));
}

static void a_launcher_that_fills_the_cores_is_not_named(void) {
    CHECK(binding_warnings("4096") == 0);
}

/* glibc takes it from each thread's stack. */
_Thread_local char large_thread_local[3 << 20];

static wg_status fill_the_stack(void* user, uint32_t worker) {
    volatile char* block = alloca(*(size_t*)user);
    for (size_t offset = *(size_t*)user; offset > 0; offset -= 4096) block[offset - 1] = 1;
    return WG_OK;
}

/* A `setting` of 0 leaves the size to the library. */
static void use_stack(size_t ulimit, size_t setting, size_t used) {
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    limit.rlim_cur = ulimit;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
    wg_world_config config = config_of(2);
    config.flags = WG_WORLD_OWN_DRIVER;
    if (setting) config.stack_bytes = setting;
    CHECK_OK(run_until(world_from(config), 1, fill_the_stack, &used));
}

static void stacks_have_8_mib_follow_ulimit_and_can_be_set(void) {
    use_stack(1 * mib, 0, 6 * mib);
    use_stack(24 * mib, 0, 20 * mib);
    use_stack(8 * mib, 40 * mib, 36 * mib);
    use_stack(8 * mib, 1 * mib, mib - mib / 4);
}

static wg_status see_the_workers_sleep(void* user, wg_turn* turn) {
    const double before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    usleep(500000);
    CHECK(seconds_on(CLOCK_PROCESS_CPUTIME_ID) - before < 0.02 * 0.5);
    return WG_OK;
}

static void idle_workers_use_under_2_percent_of_a_core(void) {
    wg_world* world = world_of(4);
    CHECK_OK(run_until(world, 100, count_call, NULL));
    see_the_workers_sleep(NULL, NULL);
    const wg_run run = {sizeof run, NULL, count_call, see_the_workers_sleep, 101, NULL};
    CHECK_OK(wg_world_run(world, &run, NULL));
}

static void flush_to_zero(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 1U << 15);
#else
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

static wg_world* world;
static bool special_mode;

static wg_status see_the_mode(void* user, uint32_t worker) {
    volatile double one = 1, least = DBL_MIN;
    CHECK((one + least > 1) == special_mode && (least / 4 == 0) == special_mode);
    CHECK(fegetround() == (special_mode ? FE_UPWARD : FE_TONEAREST));
    return WG_OK;
}

static wg_status set_the_mode(void* user, uint32_t worker) {
    flush_to_zero();
    return fesetround(FE_UPWARD);
}

static wg_status see_the_mode_together(void* user, uint32_t worker, size_t begin, size_t end) {
    int* seen = user;
    BUMP(seen[worker]);
    AWAIT(PEEK(seen[0]) && PEEK(seen[1]) && PEEK(seen[2]));
    return see_the_mode(NULL, worker);
}

static wg_status see_the_mode_in_a_loop(void* user, wg_turn* turn) {
    int seen[3] = {0};
    CHECK_OK(see_the_mode(NULL, 0));
    return turn->next.iteration == 1 ? wg_world_parallel_for(world, 99, see_the_mode_together, seen)
                                     : WG_OK;
}

static void run_in_mode(bool special) {
    special_mode = special;
    const int64_t end = iteration_of(world) + 3;
    const wg_run run = {sizeof run, NULL, see_the_mode, see_the_mode_in_a_loop, end, NULL};
    CHECK_OK(wg_world_run(world, &run, NULL));
}

static void workers_compute_in_the_mode_of_the_host(void) {
    for (uint64_t flags = 0; flags <= WG_WORLD_OWN_DRIVER; flags += WG_WORLD_OWN_DRIVER) {
        wg_world_config config = config_of(3);
        config.flags = flags;
        world = world_from(config);
        CHECK_OK(set_the_mode(NULL, 0));
        run_in_mode(true);
        CHECK(fesetenv(FE_DFL_ENV) == 0);
        run_in_mode(false);
    }
}

static void a_mode_that_the_workers_set_lasts_through_a_loop(void) {
    wg_world_config config = config_of(3);
    config.flags = WG_WORLD_OWN_DRIVER;
    world = world_from(config);
    CHECK_OK(wg_world_init_workers(world, set_the_mode, NULL));
    run_in_mode(true);
}

HARNESS_MAIN(CASE(when_the_5th_thread_cannot_be_created_four_are_joined),
             CASE(the_default_count_follows_the_affinity_mask),
             CASE(the_default_count_follows_the_cpu_quota),
             CASE(omp_num_threads_caps_the_default_count),
             CASE(a_binding_by_openmp_does_not_confine_the_world),
             CASE(a_launcher_that_leaves_cores_idle_is_named_once),
             CASE(a_launcher_that_fills_the_cores_is_not_named),
             CASE(pinning_gives_each_library_worker_the_next_core),
             CASE(stacks_have_8_mib_follow_ulimit_and_can_be_set),
             CASE(idle_workers_use_under_2_percent_of_a_core),
             CASE(workers_compute_in_the_mode_of_the_host),
             CASE(a_mode_that_the_workers_set_lasts_through_a_loop))
