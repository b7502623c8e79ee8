/* Reads a swarm, runs it and prints it. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "swarm.h"

example_ranks ranks;
static wg_space* space;

void quit(int status, const char* format, ...) {
    char message[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    if (status == WRONG_COMMAND_LINE) exit(ranks_refuse(&ranks, "swarm: ", message));
    /* This ends the other ranks' run. */
    if (space) wg_space_shut_down(space);
    exit(ranks_fail(&ranks, "swarm: ", message));
}

void check_ranks(const char* failure) {
    if (failure) quit(FAILURE, "%s", failure);
}

void check(wg_status status) {
    if (status != WG_OK) quit(FAILURE, "%s", wg_last_error());
}

static void print_statistics(void) {
    wg_cell_stats stats;
    check(wg_space_stats(space, &stats, sizeof stats));
#define PRINT(counter) fprintf(stderr, #counter "=%" PRIu64 " ", stats.counter)
    PRINT(ticks);
    PRINT(entities);
    PRINT(ranks);
    PRINT(splits);
    PRINT(merges);
    PRINT(forced_merges);
    PRINT(new_areas);
    PRINT(moves);
    PRINT(starved_ticks);
    PRINT(initialised);
    PRINT(deinitialised);
    PRINT(peak_cells);
#undef PRINT
    fprintf(stderr, "total_tick_ms=%.3f longest_tick_ms=%.3f\n", stats.total_tick_seconds * 1e3,
            stats.longest_tick_seconds * 1e3);
}

static bool is_same_file(const struct stat* a, const struct stat* b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* A checkpoint replaces its file, which may have other names. */
static void protect_files(const swarm_options* options) {
    struct stat target, other;
    if (stat(options->checkpoint, &target) != 0) return;
    if (options->path && stat(options->path, &other) == 0 && is_same_file(&target, &other)) {
        quit(FAILURE, "--checkpoint %s would overwrite the input", options->checkpoint);
    }
    if (fstat(fileno(stdout), &other) == 0 && is_same_file(&target, &other)) {
        quit(FAILURE, "--checkpoint %s would overwrite the output", options->checkpoint);
    }
}

static void simulate(const swarm_options* options) {
    uint64_t done;
    if (ranks_is_first(&ranks) && options->checkpoint) {
        protect_files(options);
        check(wg_checkpoint_check_path(options->checkpoint));
    }
    if (options->resume && !ranks.is_recruit) {
        check(wg_checkpoint_restore(options->resume, space, NULL, NULL, NULL));
    } else if (ranks_is_first(&ranks)) {
        read_entities(options->path, space);
    }
    check(wg_space_get_tick(space, &done));
    if (done > options->ticks) {
        quit(FAILURE, "%s is already past --ticks, at tick %" PRIu64, options->resume, done);
    }
    check(wg_space_run(space, options->ticks - done, NULL));
    check(wg_space_gather(space));
    check(wg_space_shut_down(space));
    if (ranks_is_first(&ranks)) {
        print_entities(space);
        print_statistics();
    }
}

int main(int argc, char** argv) {
    swarm_options options = read_options(argc, argv);
    swarm_model model = {.options = &options};
    check(wg_world_create(&options.config, &model.world));
    check_ranks(ranks_connect(&ranks, options.max_ranks, argv, &options.params));
    space = create_space(&model);
    if (space) {
        simulate(&options);
        check(wg_space_destroy(space));
    }
    check(wg_world_destroy(model.world));
    ranks_end(&ranks);
    return model.has_failed_to_save ? FAILURE : 0;
}
