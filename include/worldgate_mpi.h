// Runs a cell space on MPI ranks, from C or C++. See docs/cluster.md.
//
// This header is compiled against the host's own mpi.h, so the library links no MPI and one binary
// of it serves them all. The interface is wg_mpi_options, wg_mpi_defaults, wg_mpi_transport and
// wg_mpi_share_cores, at the end.
#ifndef WORLDGATE_MPI_H
#define WORLDGATE_MPI_H

#include <limits.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "worldgate.h"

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

// A run doubles when it grows, and has at most 2^16 ranks.
enum { WG_MPI_GENERATIONS = 17 };

typedef char wg_mpi_message[MPI_MAX_ERROR_STRING + 32];
typedef char wg_mpi_request_fits[sizeof(MPI_Request) <= sizeof(uint64_t) ? 1 : -1];

typedef struct wg_mpi_state {
    wg_mpi_options options;
    int thread_level;
    // One communicator for each size that the run has had. Two ranks always use the first that
    // holds both, so their messages keep their order while the run grows.
    MPI_Comm comms[WG_MPI_GENERATIONS];
    int sizes[WG_MPI_GENERATIONS], generations;
    // The recruiter's own: the communicator that it spawns over, and the one that awaits `admit`.
    MPI_Comm spawning, grown;
    wg_mpi_message error, recruiter_error;
} wg_mpi_state;

static inline wg_transport_error wg_mpi_outcome(char* message, const char* call, int code) {
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    if (code == MPI_SUCCESS) return NULL;
    MPI_Error_string(code, reason, &length);
    snprintf(message, sizeof(wg_mpi_message), "%.24s: %s", call, reason);
    for (char* at = message; (at = strchr(at, '\n'));) *at = ' ';
    return message;
}

// MPI would end the process in these cases, or worse.
static inline wg_transport_error wg_mpi_unusable(int thread_level) {
    int finalized = 0, is_main = 1;
    MPI_Finalized(&finalized);
    if (finalized) return "MPI has been finalized; shut the space down before MPI_Finalize";
    if (thread_level < MPI_THREAD_SERIALIZED) MPI_Is_thread_main(&is_main);
    return is_main ? NULL
                   : "a thread other than MPI's main one uses the space, as a drop-in World does; "
                     "ask MPI_Init_thread for MPI_THREAD_SERIALIZED";
}

// Returns from the calling function, unless MPI can be used and the call succeeds.
#define WG_MPI_TRY(state, message, function, arguments)                                        \
    do {                                                                                       \
        wg_transport_error wg_why = wg_mpi_unusable((state)->thread_level);                    \
        if (!wg_why) wg_why = wg_mpi_outcome((state)->message, #function, function arguments); \
        if (wg_why) return wg_why;                                                             \
    } while (0)

static inline MPI_Comm wg_mpi_comm_with(const wg_mpi_state* state, uint32_t rank) {
    int generation = 0;
    while (generation + 1 < state->generations && (int)rank >= state->sizes[generation]) {
        ++generation;
    }
    return state->comms[generation];
}

// The library keeps each request as a number, and tests it later.
// NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker, bugprone-sizeof-expression)
static inline wg_transport_error wg_mpi_send(void* user, uint32_t to, uint32_t tag,
                                             const void* data, size_t size, uint64_t* request) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    MPI_Comm comm = wg_mpi_comm_with(state, to);
    MPI_Request begun;
    WG_MPI_TRY(state, error, MPI_Isend,
               (size ? data : NULL, (int)size, MPI_BYTE, (int)to, (int)tag, comm, &begun));
    memcpy(request, &begun, sizeof(MPI_Request));
    return NULL;
}

static inline wg_transport_error wg_mpi_receive(void* user, uint32_t from, uint32_t tag, void* data,
                                                size_t size, uint64_t* request) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    MPI_Comm comm = wg_mpi_comm_with(state, from);
    MPI_Request begun;
    WG_MPI_TRY(state, error, MPI_Irecv,
               (size ? data : NULL, (int)size, MPI_BYTE, (int)from, (int)tag, comm, &begun));
    memcpy(request, &begun, sizeof(MPI_Request));
    return NULL;
}

static inline wg_transport_error wg_mpi_test(void* user, uint64_t* request, uint32_t* done) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    MPI_Request begun;
    int is_done = 0;
    memcpy(&begun, request, sizeof(MPI_Request));
    WG_MPI_TRY(state, error, MPI_Test, (&begun, &is_done, MPI_STATUS_IGNORE));
    *done = (uint32_t)is_done;
    return NULL;
}
// NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker, bugprone-sizeof-expression)

static inline wg_transport_error wg_mpi_probe(void* user, uint32_t* found, uint32_t* from,
                                              uint32_t* tag, size_t* size) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    MPI_Status status;
    int is_waiting = 0, bytes = 0;
    for (int generation = 0; generation < state->generations && !is_waiting; ++generation) {
        WG_MPI_TRY(state, error, MPI_Iprobe,
                   (MPI_ANY_SOURCE, MPI_ANY_TAG, state->comms[generation], &is_waiting, &status));
    }
    *found = (uint32_t)is_waiting;
    if (!is_waiting) return NULL;
    WG_MPI_TRY(state, error, MPI_Get_count, (&status, MPI_BYTE, &bytes));
    *from = (uint32_t)status.MPI_SOURCE;
    *tag = (uint32_t)status.MPI_TAG;
    *size = (size_t)bytes;
    return NULL;
}

// Joins old and new processes, the new ones last.
static inline wg_transport_error wg_mpi_merge(wg_mpi_state* state, MPI_Comm bridge, int is_new) {
    MPI_Comm merged;
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_set_errhandler, (bridge, MPI_ERRORS_RETURN));
    WG_MPI_TRY(state, recruiter_error, MPI_Intercomm_merge, (bridge, is_new, &merged));
    if (state->spawning != MPI_COMM_NULL) MPI_Comm_free(&state->spawning);
    state->spawning = merged;
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_set_errhandler, (merged, MPI_ERRORS_RETURN));
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_dup, (merged, &state->grown));
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_free, (&bridge));
    return NULL;
}

// Open MPI does not get over a spawn that lacks slots or a program: mpirun hangs, or ends the job.
// A user who gives `info` may be adding hosts or a path, and is trusted.
static inline int wg_mpi_spawn_must_fail(wg_mpi_state* state, int count) {
    const char* program = state->options.command[0];
    int *slots = NULL, is_known = 0, ranks = 0;
    if (state->options.info != MPI_INFO_NULL) return 0;
    MPI_Comm_size(state->spawning, &ranks);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, &slots, &is_known);
    if (is_known && ranks + count > *slots) {
        return snprintf(state->recruiter_error, sizeof(wg_mpi_message),
                        "MPI_UNIVERSE_SIZE allows only %d ranks", *slots);
    }
    if (!strchr(program, '/')) return 0;
    FILE* file = fopen(program, "rb");
    if (!file) {
        return snprintf(state->recruiter_error, sizeof(wg_mpi_message), "cannot open %s", program);
    }
    fclose(file);
    return 0;
}

static inline wg_transport_error wg_mpi_recruit(void* user, uint32_t count) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    char** command = state->options.command;
    MPI_Comm bridge;
    if (state->thread_level < MPI_THREAD_MULTIPLE) return "growth needs MPI_THREAD_MULTIPLE";
    const wg_transport_error unusable = wg_mpi_unusable(state->thread_level);
    if (unusable) return unusable;
    // Rank 0 decides for all, and its reason is the one that is logged.
    int is_hopeless = wg_mpi_spawn_must_fail(state, (int)count);
    WG_MPI_TRY(state, recruiter_error, MPI_Bcast, (&is_hopeless, 1, MPI_INT, 0, state->spawning));
    if (is_hopeless) return state->recruiter_error[0] ? state->recruiter_error : "see rank 0";
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_spawn,
               (command[0], command + 1, (int)count, state->options.info, 0, state->spawning,
                &bridge, MPI_ERRCODES_IGNORE));
    return wg_mpi_merge(state, bridge, 0);
}

static inline wg_transport_error wg_mpi_admit(void* user) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    WG_MPI_TRY(state, error, MPI_Comm_size, (state->grown, &state->sizes[state->generations]));
    state->comms[state->generations++] = state->grown;
    state->grown = MPI_COMM_NULL;
    return NULL;
}

static inline void wg_mpi_release(void* user) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    if (!wg_mpi_unusable(state->thread_level)) {
        while (state->generations > 0) MPI_Comm_free(&state->comms[--state->generations]);
        if (state->spawning != MPI_COMM_NULL) MPI_Comm_free(&state->spawning);
        if (state->grown != MPI_COMM_NULL) MPI_Comm_free(&state->grown);
    }
    free(state);
}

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

static inline wg_mpi_options wg_mpi_defaults(void) {
    const wg_mpi_options options = {(size_t)1 << 30, 0, NULL, MPI_INFO_NULL};
    return options;
}

// Fills in a transport for wg_octree_params.transport, over a duplicate of `comm`. All ranks of
// `comm` call it. `options` may be null. It returns null, or else a lasting message that says why
// it failed. wg_space_create takes the transport over, so each space needs one of its own.
//
// In a process that a growing run has started, it joins that run and sets `is_recruit`.
static inline wg_transport_error wg_mpi_transport(MPI_Comm comm, const wg_mpi_options* options,
                                                  wg_transport* transport) {
    const wg_mpi_options chosen = options ? *options : wg_mpi_defaults();
    int thread_level = 0, rank = 0;
    if (!transport) return "transport is null";
    memset(transport, 0, sizeof *transport);
    if (chosen.piece_bytes == 0 || chosen.piece_bytes > INT_MAX) {
        return "piece_bytes must be from 1 to INT_MAX";
    }
    if (chosen.max_ranks > 0 && !(chosen.command && chosen.command[0])) {
        return "max_ranks needs a command for the new processes";
    }
    const wg_transport_error refusal = wg_mpi_check(comm, &thread_level);
    if (refusal) return refusal;

    wg_mpi_state* state = (wg_mpi_state*)calloc(1, sizeof(wg_mpi_state));
    if (!state) return "out of memory";
    MPI_Comm parent = MPI_COMM_NULL;
    state->options = chosen;
    state->thread_level = thread_level;
    state->spawning = state->grown = MPI_COMM_NULL;
    if (chosen.max_ranks > 0) MPI_Comm_get_parent(&parent);
    const int is_recruit = parent != MPI_COMM_NULL;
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
// ranks of `comm` call it, with a config that still has its defaults. It returns as above.
static inline wg_transport_error wg_mpi_share_cores(MPI_Comm comm, wg_world_config* config) {
    MPI_Comm all = MPI_COMM_NULL, machine = MPI_COMM_NULL, sharers = MPI_COMM_NULL;
    int thread_level = 0, count = 0;
    const wg_transport_error refusal =
        config ? wg_mpi_check(comm, &thread_level) : "config is null";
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
