// Part of worldgate_mpi.h: a transport's state, and the functions that carry its messages.
#ifndef WORLDGATE_MPI_MESSAGES_H
#define WORLDGATE_MPI_MESSAGES_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../../worldgate.h"

// A run doubles when it grows, and has at most 2^16 ranks.
enum { WG_MPI_GENERATIONS = 17 };

typedef char wg_mpi_message[MPI_MAX_ERROR_STRING + 32];
typedef char wg_mpi_request_fits[sizeof(MPI_Request) <= sizeof(uint64_t) ? 1 : -1];

typedef struct wg_mpi_state {
    int thread_level;
    // One communicator for each size that the run has had. Two ranks always use the first that
    // holds both, so their messages keep their order while the run grows.
    MPI_Comm comms[WG_MPI_GENERATIONS];
    int sizes[WG_MPI_GENERATIONS], generations;
    // The recruiter's own: the communicator that it spawns over, and the one that awaits `admit`.
    MPI_Comm spawning, grown;
    // What it starts, and whether it is waiting for that.
    char** command;
    MPI_Info info;
    int is_spawning;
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

static inline void wg_mpi_release(void* user) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    if (!wg_mpi_unusable(state->thread_level)) {
        while (state->generations > 0) MPI_Comm_free(&state->comms[--state->generations]);
        if (state->spawning != MPI_COMM_NULL) MPI_Comm_free(&state->spawning);
        if (state->grown != MPI_COMM_NULL) MPI_Comm_free(&state->grown);
    }
    free(state);
}

#endif
