/* What an example needs to run under mpirun. Built without WITH_MPI, it is a single process. */
#ifndef RANKS_H
#define RANKS_H

#include <stdio.h>
#include <stdlib.h>
#include <worldgate.h>
#ifdef WITH_MPI
#include <worldgate_mpi.h>
#endif

/* Zero it first. The functions that can fail return null or a message. */
typedef struct {
    bool uses_mpi;
    /* Among the processes that were started together. */
    int rank, count;
    /* A run that is under way has started this process. */
    bool is_recruit;
    wg_transport transport;
} example_ranks;

static inline bool ranks_is_first(const example_ranks* ranks) {
    return ranks->rank == 0 && !ranks->is_recruit;
}

/* How many processes a launcher says that it has started, or 0. */
static inline long ranks_launched(void) {
    const char* count = getenv("OMPI_COMM_WORLD_SIZE");
    if (!count) count = getenv("PMI_SIZE");
    return count ? strtol(count, NULL, 10) : getenv("PMIX_RANK") != NULL;
}

/* MPI takes a while to start, so a process that has no launcher does without. */
static inline const char* ranks_start(example_ranks* ranks, bool may_grow) {
    ranks->count = 1;
#ifdef WITH_MPI
    if (ranks_launched() > 0) {
        int level;
        MPI_Comm parent;
        MPI_Init_thread(NULL, NULL, may_grow ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &level);
        MPI_Comm_rank(MPI_COMM_WORLD, &ranks->rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks->count);
        MPI_Comm_get_parent(&parent);
        ranks->uses_mpi = true;
        ranks->is_recruit = parent != MPI_COMM_NULL;
    }
#endif
    if (ranks->count < ranks_launched())
        return "this program was not built with the launcher's MPI";
    return may_grow && !ranks->uses_mpi ? "--max-ranks needs mpirun, and a build with MPI" : NULL;
}

static inline const char* ranks_share_cores(const example_ranks* ranks, wg_world_config* config) {
#ifdef WITH_MPI
    if (ranks->uses_mpi) return wg_mpi_share_cores(MPI_COMM_WORLD, config);
#endif
    (void)ranks, (void)config;
    return NULL;
}

/* Puts the space that `params` is for on all ranks. New processes run `argv`. */
static inline const char* ranks_connect(example_ranks* ranks, uint32_t max_ranks, char** argv,
                                        wg_octree_params* params) {
#ifdef WITH_MPI
    if (ranks->uses_mpi) {
        wg_mpi_options options = wg_mpi_defaults();
        options.max_ranks = max_ranks;
        options.command = argv;
        params->transport = &ranks->transport;
        return wg_mpi_transport(MPI_COMM_WORLD, &options, &ranks->transport);
    }
#endif
    (void)ranks, (void)max_ranks, (void)argv, (void)params;
    return NULL;
}

/* Call it after the space is gone. */
static inline void ranks_end(const example_ranks* ranks) {
#ifdef WITH_MPI
    if (ranks->uses_mpi) MPI_Finalize();
#endif
    (void)ranks;
}

/* For a wrong command line, which all ranks have: one prints it. It returns the exit status. */
static inline int ranks_refuse(example_ranks* ranks, const char* prefix, const char* message) {
    if (ranks->count == 0) ranks_start(ranks, false);
    if (ranks_is_first(ranks)) fprintf(stderr, "%s%s (see --help)\n", prefix, message);
    ranks_end(ranks);
    return 2;
}

/* As ranks_end, with one message for the whole run. It returns the exit status. */
static inline int ranks_fail(const example_ranks* ranks, const char* prefix, const char* message) {
    /* Until there is a transport no other rank hears of a failure, and mpirun must end them. */
    const bool is_shared = ranks->transport.size > 0;
    if (!is_shared || ranks_is_first(ranks)) fprintf(stderr, "%s%s\n", prefix, message);
    if (is_shared) ranks_end(ranks);
    return 1;
}

#endif
