/* Latches, and ways to see what the threads of this process do. C files define _GNU_SOURCE. */
#ifndef PROBES_H
#define PROBES_H

#include <dirent.h>
#include <pthread.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"

/* Relaxed, so that a latch hides no missing ordering from ThreadSanitizer. */
#define PEEK(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define BUMP(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_RELAXED)
/* If the condition never comes true, the test's deadline reports a hang. */
#define AWAIT(condition) \
    while (!(condition)) usleep(50)

#ifdef _WIN32
#include "on_windows.h"
#else
#include <dlfcn.h>
#include <sys/syscall.h>

static inline long own_task(void) { return syscall(SYS_gettid); }

static inline int task_count(void) {
    DIR* tasks = opendir("/proc/self/task");
    CHECK(tasks);
    int count = 0;
    for (struct dirent* task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
#ifdef __SANITIZE_THREAD__
    /* It starts a thread of its own along with the first other one. */
    if (count > 1) --count;
#endif
    /* QEMU has one thread of its own. */
    return getenv("WORLDGATE_RUNNER") ? count - 1 : count;
}

static inline bool is_asleep(long task) {
    char path[64], state = 0;
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", task);
    FILE* file = fopen(path, "r");
    CHECK(file && fscanf(file, "%*d (%*[^)]) %c", &state) == 1);
    fclose(file);
    return state == 'S';
}

static inline long long resident_bytes(void) {
    long long pages = 0;
    FILE* file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*d %lld", &pages) == 1);
    fclose(file);
    return pages * sysconf(_SC_PAGESIZE);
}
#endif

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* The lines that a World has logged. */
typedef struct {
    wg_lock lock;
    int lines;
    char text[4096];
} captured_log;

static inline void capture_line(void* user, int32_t level, const char* line) {
    captured_log* log = (captured_log*)user;
    CHECK(level == WG_LOG_WARNING);
    CHECK_OK(wg_lock_acquire(&log->lock));
    const size_t used = strlen(log->text);
    snprintf(log->text + used, sizeof log->text - used, "%s\n", line);
    __atomic_add_fetch(&log->lines, 1, __ATOMIC_RELEASE);
    CHECK_OK(wg_lock_release(&log->lock));
}

static inline void capture_log(wg_world_config* config, captured_log* log) {
    config->log = capture_line;
    config->log_user = log;
}

#endif
