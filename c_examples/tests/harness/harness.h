/* A small test harness for C and C++. A program is a list of cases, and runs the one that its
 * argument names, so that a hang or a crash is that case's alone. */
#ifndef HARNESS_H
#define HARNESS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <worldgate.h>

#include "traps.h"

/* Ends the process at once, from any thread, unless the condition holds. */
#define CHECK(condition) harness_check(!!(condition), #condition, __FILE__, __LINE__)
#define CHECK_OK(call) CHECK((call) == WG_OK)
/* The call returns this status, and the last error holds this text. */
#define CHECK_ERROR(call, status, text) CHECK((call) == (status) && strstr(wg_last_error(), text))
#define CASE(name) \
    { #name, name }
/* A case that needs Unix, and whose code is left out elsewhere. scripts/cross skips it by name. */
#ifdef _WIN32
#define UNIX_CASE(name) \
    { #name, abort }
#else
#define UNIX_CASE(name) CASE(name)
#endif
/* Marks what one part of a host offers to the others. */
#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif
#define HARNESS_MAIN(...)                                                     \
    int main(int argc, char** argv) {                                         \
        static const harness_case cases[] = {__VA_ARGS__};                    \
        return harness_main(argc, argv, cases, sizeof cases / sizeof *cases); \
    }

typedef struct {
    const char* name;
    void (*run)(void);
} harness_case;

static inline void harness_check(int holds, const char* condition, const char* file, int line) {
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, condition, wg_last_error());
    _Exit(1);
}

static inline int harness_main(int argc, char** argv, const harness_case* cases, size_t count) {
    const char* wanted = argc == 2 ? argv[1] : "";
    for (size_t index = 0; index < count; ++index) {
        if (strcmp(wanted, cases[index].name) == 0) {
            cases[index].run();
            return 0;
        }
    }
    for (size_t index = 0; index < count; ++index) puts(cases[index].name);
    return strcmp(wanted, "--list") == 0 ? 0 : 2;
}

#endif
