// Checks and a watchdog that say what the program was doing.
#ifndef WATCH_H
#define WATCH_H

#include <csignal>

#include "../harness/probes.h"

inline char doing[512];

#define NOW_DOING(...) (snprintf(doing, sizeof doing, __VA_ARGS__), note_progress())
#define EXPECT(condition) expect(!!(condition), #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == WG_OK)

inline void expect(bool holds, const char* condition, const char* file, int line) {
    if (!holds) fprintf(stderr, "in %s\n", doing);
    harness_check(holds, condition, file, line);
}

// The process fails unless this is called again within two minutes.
inline void note_progress() {
    signal(SIGALRM, [](int) {
        const char hang[] = "no progress for two minutes in ";
        const bool told = write(2, hang, sizeof hang - 1) > 0 && write(2, doing, strlen(doing)) > 0;
        _Exit(told ? 1 : 2);
    });
    alarm(120);
}

#endif
