/* The command line. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "swarm.h"

static const char usage[] =
    "usage: swarm FILE --radius R --ticks T [options]\n"
    "       swarm --resume PATH --radius R --ticks T [options]\n"
    "Each line of FILE is one entity, in integers: id x y z vx vy vz\n"
    "  --threads N       worker threads\n"
    "  --split-at N      a cell with more entities splits\n"
    "  --merge-at N      siblings with fewer entities merge\n"
    "  --cell-size S     the side of the largest cell\n"
    "  --max-workers N   the most cell workers that may exist\n"
    "  --max-ranks N     under mpirun: start more processes as workers run low, up to N\n"
    "  --init-ms MS      initialise_cell sleeps this long\n"
    "  --tick-ms MS      ticks begin at least this far apart\n"
    "  --flags A,B       ALLOW_STRAYS, DISABLE_ASYNC_CELLS, DISABLE_ASYNC_NEW_AREA_CELLS,\n"
    "                    DISABLE_CELL_RESIZE_OR_ALLOCATE\n"
    "  --checkpoint PATH, --checkpoint-every K\n"
    "                    write a checkpoint every K ticks, or else after the last\n"
    "  --resume PATH     in place of FILE: go on from a checkpoint until tick T\n";

enum {
    RADIUS,
    TICKS,
    THREADS,
    SPLIT,
    MERGE,
    SIZE,
    WORKERS,
    RANKS,
    INIT,
    PACE,
    FLAGS,
    CHECKPOINT,
    EVERY,
    RESUME,
    HELP,
    OPTION_COUNT
};

static const struct option known[OPTION_COUNT + 1] = {
    [RADIUS] = {.name = "radius", .has_arg = 1, .val = RADIUS},
    [TICKS] = {.name = "ticks", .has_arg = 1, .val = TICKS},
    [THREADS] = {.name = "threads", .has_arg = 1, .val = THREADS},
    [SPLIT] = {.name = "split-at", .has_arg = 1, .val = SPLIT},
    [MERGE] = {.name = "merge-at", .has_arg = 1, .val = MERGE},
    [SIZE] = {.name = "cell-size", .has_arg = 1, .val = SIZE},
    [WORKERS] = {.name = "max-workers", .has_arg = 1, .val = WORKERS},
    [RANKS] = {.name = "max-ranks", .has_arg = 1, .val = RANKS},
    [INIT] = {.name = "init-ms", .has_arg = 1, .val = INIT},
    [PACE] = {.name = "tick-ms", .has_arg = 1, .val = PACE},
    [FLAGS] = {.name = "flags", .has_arg = 1, .val = FLAGS},
    [CHECKPOINT] = {.name = "checkpoint", .has_arg = 1, .val = CHECKPOINT},
    [EVERY] = {.name = "checkpoint-every", .has_arg = 1, .val = EVERY},
    [RESUME] = {.name = "resume", .has_arg = 1, .val = RESUME},
    [HELP] = {.name = "help", .val = HELP},
};

/* The library's limits. */
enum { MOST_THREADS = 4096, MOST_WORKERS = 1 << 24, MOST_RANKS = 1 << 16 };

/* The text of each option, or null. */
static const char* given[OPTION_COUNT];

static uint64_t whole(int option, uint64_t least, uint64_t most, uint64_t otherwise) {
    const char* text = given[option];
    if (!text) return otherwise;
    char* end;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < least || value > most) {
        quit(WRONG_COMMAND_LINE,
             "--%s is '%s', but must be a whole number from %" PRIu64 " to %" PRIu64,
             known[option].name, text, least, most);
    }
    return value;
}

static double real(int option, double most, double otherwise) {
    const char* text = given[option];
    if (!text) return otherwise;
    char* end;
    const double value = strtod(text, &end);
    if (end == text || *end || isnan(value) || value < 0 || value > most) {
        quit(WRONG_COMMAND_LINE, "--%s is '%s', but must be a number from 0 to %g",
             known[option].name, text, most);
    }
    return value;
}

/* Fills `given`, and returns the file, if any. */
static const char* sort_arguments(int argc, char** argv) {
    for (int option; (option = getopt_long(argc, argv, ":", known, NULL)) != -1;) {
        if (option == HELP) exit(fputs(usage, stdout) == EOF);
        if (option == ':') quit(WRONG_COMMAND_LINE, "%s needs a value", argv[optind - 1]);
        if (option == '?' && optopt > HELP) quit(WRONG_COMMAND_LINE, "unknown option -%c", optopt);
        if (option == '?') quit(WRONG_COMMAND_LINE, "unknown option %s", argv[optind - 1]);
        given[option] = optarg;
    }
    const int files = argc - optind;
    if (given[RESUME] && files > 0) quit(WRONG_COMMAND_LINE, "give FILE or --resume, not both");
    if (!given[RESUME] && files != 1) quit(WRONG_COMMAND_LINE, "give one FILE, not %d", files);
    if (given[EVERY] && !given[CHECKPOINT]) quit(WRONG_COMMAND_LINE, "--checkpoint is missing");
    for (int option = RADIUS; option <= TICKS; ++option) {
        if (!given[option]) quit(WRONG_COMMAND_LINE, "--%s is missing", known[option].name);
    }
    return argv[optind];
}

static void read_params(wg_octree_params* params) {
    check(wg_octree_params_init(params, sizeof *params));
    /* A threshold that is left out keeps its distance from the other. */
    params->split_at = real(SPLIT, 1e100, fmax(params->split_at, 4 * real(MERGE, 1e100, 0)));
    params->merge_at = real(MERGE, 1e100, params->split_at / 4);
    if (params->merge_at >= params->split_at) {
        quit(WRONG_COMMAND_LINE, "--merge-at is %g and --split-at is %g, but %s must hold",
             params->merge_at, params->split_at, "0 <= merge_at < split_at");
    }
    if (given[SIZE]) {
        const double size = real(SIZE, 1e100, 0);
        if (size == 0) quit(WRONG_COMMAND_LINE, "--cell-size must be above 0");
        /* At 1 every point already has a cell of its own, and the space covers the whole range. */
        params->cell_size = fmax(size, 1);
    }
    params->max_workers = (uint32_t)whole(WORKERS, 1, MOST_WORKERS, MOST_WORKERS);
    params->tick_seconds = real(PACE, 1e9, 0) / 1e3;
    if (given[FLAGS] && wg_flags_parse(given[FLAGS], &params->flags) != WG_OK) {
        quit(WRONG_COMMAND_LINE, "--flags: %s", wg_last_error());
    }
}

swarm_options read_options(int argc, char** argv) {
    swarm_options options = {.path = sort_arguments(argc, argv)};
    options.max_ranks = (uint32_t)whole(RANKS, 1, MOST_RANKS, 0);
    check_ranks(ranks_start(&ranks, options.max_ranks > 0));
    options.radius = whole(RADIUS, 0, INT64_MAX, 0);
    options.ticks = whole(TICKS, 0, INT64_MAX, 0);
    options.resume = given[RESUME];
    options.checkpoint = given[CHECKPOINT];
    options.checkpoint_every = whole(EVERY, 1, INT64_MAX, options.ticks);
    options.init_seconds = real(INIT, 1e9, 0) / 1e3;
    read_params(&options.params);

    wg_world_config* config = &options.config;
    check(wg_world_config_init(config, sizeof *config));
    check_ranks(ranks_share_cores(&ranks, config));
    config->threads = (uint32_t)whole(THREADS, 1, MOST_THREADS, config->threads);
    /* A loop uses no more workers than there are cores, unless it is told of more. */
    if (config->cores < config->threads) config->cores = config->threads;
    return options;
}
