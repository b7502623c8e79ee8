// Runs a cell space on MPI ranks, from C or C++. See docs/cluster.md.
//
// This header is compiled against the host's own mpi.h, so the library links no MPI and one binary
// of it serves them all. The interface is wg_mpi_options, wg_mpi_defaults, wg_mpi_transport and
// wg_mpi_share_cores.
#ifndef WORLDGATE_MPI_H
#define WORLDGATE_MPI_H

#include <limits.h>

#include "worldgate/mpi/growth.h"

// The settings of wg_mpi_transport. Start from wg_mpi_defaults.
typedef struct wg_mpi_options {
    // A longer message is sent in pieces. From 1 to INT_MAX, since MPI counts in an int.
    size_t piece_bytes;
    // The run may start processes until it has this many. The default, 0, allows none.
    uint32_t max_ranks;
    // With max_ranks: the program that a new process runs, and its arguments, ending in null. The
    // argv of main will do. It must outlive the space, like `info`.
    char** command;
    // Passed to MPI_Comm_spawn, as to name hosts.
    MPI_Info info;
} wg_mpi_options;

// A duplicate inherits its error handler, and the host's communicator gets its own back.
static inline int wg_mpi_duplicate(MPI_Comm comm, MPI_Comm* duplicate) {
    MPI_Errhandler hosts;
    MPI_Comm_get_errhandler(comm, &hosts);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int code = MPI_Comm_dup(comm, duplicate);
    MPI_Comm_set_errhandler(comm, hosts);
    MPI_Errhandler_free(&hosts);
    if (code != MPI_SUCCESS) *duplicate = MPI_COMM_NULL;
    return code == MPI_SUCCESS;
}

static inline wg_transport_error wg_mpi_check(MPI_Comm comm, int* thread_level) {
    int initialized = 0, is_inter = 0;
    MPI_Initialized(&initialized);
    if (!initialized) return "MPI is not initialized; call MPI_Init_thread first";
    if (wg_mpi_unusable(MPI_THREAD_MULTIPLE)) return "MPI has been finalized";
    MPI_Query_thread(thread_level);
    if (*thread_level < MPI_THREAD_FUNNELED) {
        return "the library has threads, so ask MPI_Init_thread for MPI_THREAD_FUNNELED or more";
    }
    if (comm == MPI_COMM_NULL) return "the communicator is MPI_COMM_NULL";
    if (wg_mpi_unusable(*thread_level)) return wg_mpi_unusable(*thread_level);
    MPI_Comm_test_inter(comm, &is_inter);
    return is_inter ? "the communicator is an intercommunicator" : NULL;
}

// Gives null if the options are sound, and otherwise what is wrong with them.
static inline wg_transport_error wg_mpi_check_options(const wg_mpi_options* options) {
    if (options->piece_bytes == 0 || options->piece_bytes > INT_MAX) {
        return "piece_bytes must be from 1 to INT_MAX";
    }
    if (options->max_ranks > 0 && !(options->command && options->command[0])) {
        return "max_ranks needs a command for the new processes";
    }
    return NULL;
}

// Lets all ranks go on or none, since those that went on would wait for ever for the others.
static inline wg_transport_error wg_mpi_agree(MPI_Comm comm, wg_transport_error refusal,
                                              int grows) {
    enum { REFUSES = 1, GROWS = 2, STAYS = 4 };
    const int own = (refusal ? REFUSES : 0) | (grows ? GROWS : STAYS);
    int any = 0;
    MPI_Comm all;
    if (!wg_mpi_duplicate(comm, &all)) return "MPI_Comm_dup failed";
    const int code = MPI_Allreduce(&own, &any, 1, MPI_INT, MPI_BOR, all);
    MPI_Comm_free(&all);
    if (refusal) return refusal;
    if (code != MPI_SUCCESS) return "MPI_Allreduce failed";
    if (any & REFUSES) return "the call has failed on another rank";
    return any == (GROWS | STAYS) ? "max_ranks must be 0 on all ranks or on none" : NULL;
}

// The options of a run that does not grow, with pieces of 1 GiB.
static inline wg_mpi_options wg_mpi_defaults(void) {
    const wg_mpi_options options = {(size_t)1 << 30, 0, NULL, MPI_INFO_NULL};
    return options;
}

// Fills in a transport for wg_octree_params.transport, over a duplicate of `comm`. All ranks of
// `comm` call it. `options` may be null. It returns null, or else a lasting message that says why
// it failed. A wrong option on one rank fails it on all. wg_space_create takes the transport over,
// so each space needs one of its own.
//
// In a process that a growing run has started, it joins that run and sets `is_recruit`.
static inline wg_transport_error wg_mpi_transport(MPI_Comm comm, const wg_mpi_options* options,
                                                  wg_transport* transport) {
    const wg_mpi_options chosen = options ? *options : wg_mpi_defaults();
    int thread_level = 0, rank = 0;
    if (transport) memset(transport, 0, sizeof *transport);
    const wg_transport_error unusable = wg_mpi_check(comm, &thread_level);
    if (unusable) return unusable;
    MPI_Comm parent = MPI_COMM_NULL;
    if (chosen.max_ranks > 0) MPI_Comm_get_parent(&parent);
    const int is_recruit = parent != MPI_COMM_NULL;

    wg_mpi_state* state = (wg_mpi_state*)calloc(1, sizeof(wg_mpi_state));
    const wg_transport_error own = !transport ? "transport is null"
                                   : !state   ? "out of memory"
                                              : wg_mpi_check_options(&chosen);
    const wg_transport_error refusal =
        is_recruit ? own : wg_mpi_agree(comm, own, chosen.max_ranks > 0);
    if (refusal) {
        free(state);
        return refusal;
    }
    state->command = chosen.command;
    state->info = chosen.info;
    state->thread_level = thread_level;
    state->spawning = state->grown = MPI_COMM_NULL;
    const int connected =
        is_recruit ? !wg_mpi_merge(state, parent, 1)
                   : wg_mpi_duplicate(comm, &state->grown) &&
                         (chosen.max_ranks == 0 || wg_mpi_duplicate(comm, &state->spawning));
    if (!connected || wg_mpi_admit(state)) {
        wg_mpi_release(state);
        return is_recruit ? "cannot join the run that started this process" : "MPI_Comm_dup failed";
    }
    MPI_Comm_rank(state->comms[0], &rank);

    transport->size = sizeof *transport;
    transport->user = state;
    transport->rank = (uint32_t)rank;
    transport->ranks = transport->max_ranks = (uint32_t)state->sizes[0];
    if (chosen.max_ranks > transport->ranks) transport->max_ranks = chosen.max_ranks;
    transport->is_recruit = (uint32_t)is_recruit;
    transport->piece_bytes = chosen.piece_bytes;
    transport->send = wg_mpi_send;
    transport->probe = wg_mpi_probe;
    transport->receive = wg_mpi_receive;
    transport->test = wg_mpi_test;
    transport->recruit = wg_mpi_recruit;
    transport->admit = wg_mpi_admit;
    transport->release = wg_mpi_release;
    return NULL;
}

// The same number in processes that may run on the same cores.
static inline int wg_mpi_affinity(void) {
    char line[4096];
    unsigned hash = 0;
    FILE* status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "Cpus_allowed:", strlen("Cpus_allowed:")) != 0) continue;
        for (const char* at = line; *at; ++at) hash = hash * 16777619U + (unsigned char)*at;
    }
    if (status) fclose(status);
    return (int)(hash % INT_MAX);
}

// Divides `threads` and `cores` among the ranks that run on the same cores of one machine. All
// ranks of `comm` call it, with a config that still has its defaults. It returns null, or else a
// lasting message that says why it failed.
static inline wg_transport_error wg_mpi_share_cores(MPI_Comm comm, wg_world_config* config) {
    MPI_Comm all = MPI_COMM_NULL, machine = MPI_COMM_NULL, sharers = MPI_COMM_NULL;
    int thread_level = 0, count = 0;
    const wg_transport_error unusable = wg_mpi_check(comm, &thread_level);
    if (unusable) return unusable;
    const wg_transport_error refusal = wg_mpi_agree(comm, config ? NULL : "config is null", 0);
    if (refusal) return refusal;
    if (wg_mpi_duplicate(comm, &all) &&
        MPI_Comm_split_type(all, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine) == MPI_SUCCESS &&
        MPI_Comm_split(machine, wg_mpi_affinity(), 0, &sharers) == MPI_SUCCESS) {
        MPI_Comm_size(sharers, &count);
        MPI_Comm_free(&sharers);
    }
    if (machine != MPI_COMM_NULL) MPI_Comm_free(&machine);
    if (all != MPI_COMM_NULL) MPI_Comm_free(&all);
    if (count == 0) return "cannot find the ranks that share this machine";
    // Ranks get equal loads, so a core that is left over would not help.
    config->cores = config->cores > (uint32_t)count ? config->cores / (uint32_t)count : 1;
    if (config->threads > config->cores) config->threads = config->cores;
    return NULL;
}

#undef WG_MPI_TRY

#endif
