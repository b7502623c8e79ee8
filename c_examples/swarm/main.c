/* Reads a swarm, runs it and prints it. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "swarm.h"

void quit(int status, const char* format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fputs("swarm: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs(status == WRONG_COMMAND_LINE ? " (see --help)\n" : "\n", stderr);
    va_end(arguments);
    exit(status);
}

void check(wg_status status) {
    if (status != WG_OK) quit(FAILURE, "%s", wg_last_error());
}

static void print_statistics(const wg_space* space) {
    wg_cell_stats stats;
    check(wg_space_stats(space, &stats, sizeof stats));
#define PRINT(counter) fprintf(stderr, #counter "=%" PRIu64 " ", stats.counter)
    PRINT(ticks);
    PRINT(entities);
    PRINT(splits);
    PRINT(merges);
    PRINT(forced_merges);
    PRINT(new_areas);
    PRINT(starved_ticks);
    PRINT(initialised);
    PRINT(deinitialised);
    PRINT(peak_cells);
#undef PRINT
    fprintf(stderr, "total_tick_ms=%.3f longest_tick_ms=%.3f\n", stats.total_tick_seconds * 1e3,
            stats.longest_tick_seconds * 1e3);
}

int main(int argc, char** argv) {
    const swarm_options options = read_options(argc, argv);
    swarm_model model = {.options = &options};
    check(wg_world_create(&options.config, &model.world));
    wg_space* space = create_space(&model);

    read_entities(options.path, space);
    check(wg_space_run(space, options.ticks, NULL));
    check(wg_space_shut_down(space));
    print_entities(space);
    print_statistics(space);

    check(wg_space_destroy(space));
    check(wg_world_destroy(model.world));
    return 0;
}
