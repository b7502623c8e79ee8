// Part of worldgate_mpi.h: starts more processes, and joins them to a run.
#ifndef WORLDGATE_MPI_GROWTH_H
#define WORLDGATE_MPI_GROWTH_H

#include "messages.h"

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
    const char* program = state->command[0];
    int *slots = NULL, is_known = 0, ranks = 0;
    if (state->info != MPI_INFO_NULL) return 0;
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

static inline wg_transport_error wg_mpi_spawn(wg_mpi_state* state, int count) {
    MPI_Comm bridge;
    WG_MPI_TRY(state, recruiter_error, MPI_Comm_spawn,
               (state->command[0], state->command + 1, count, state->info, 0, state->spawning,
                &bridge, MPI_ERRCODES_IGNORE));
    return wg_mpi_merge(state, bridge, 0);
}

// MPI_Finalize calls this first. A spawn cannot be cancelled and would keep it waiting for ever, so
// that is reported to the host's error handler, which by default ends the job.
static inline int wg_mpi_on_finalize(MPI_Comm self, int key, void* user, void* extra) {
    (void)self, (void)key, (void)extra;
    if (!((const wg_mpi_state*)user)->is_spawning) return MPI_SUCCESS;
    fputs("worldgate: MPI_Finalize was called while MPI_Comm_spawn has not returned\n", stderr);
    fflush(NULL);
    return MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_SPAWN);
}

static inline wg_transport_error wg_mpi_recruit(void* user, uint32_t count) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    int key = MPI_KEYVAL_INVALID;
    if (state->thread_level < MPI_THREAD_MULTIPLE) return "growth needs MPI_THREAD_MULTIPLE";
    const wg_transport_error unusable = wg_mpi_unusable(state->thread_level);
    if (unusable) return unusable;
    // Rank 0 decides for all, and its reason is the one that is logged.
    int is_hopeless = wg_mpi_spawn_must_fail(state, (int)count);
    WG_MPI_TRY(state, recruiter_error, MPI_Bcast, (&is_hopeless, 1, MPI_INT, 0, state->spawning));
    if (is_hopeless) return state->recruiter_error[0] ? state->recruiter_error : "see rank 0";
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, wg_mpi_on_finalize, &key, NULL);
    state->is_spawning = 1;
    MPI_Comm_set_attr(MPI_COMM_SELF, key, state);
    const wg_transport_error failure = wg_mpi_spawn(state, (int)count);
    state->is_spawning = 0;
    if (!wg_mpi_unusable(state->thread_level)) {
        MPI_Comm_delete_attr(MPI_COMM_SELF, key);
        MPI_Comm_free_keyval(&key);
    }
    return failure;
}

static inline wg_transport_error wg_mpi_admit(void* user) {
    wg_mpi_state* state = (wg_mpi_state*)user;
    WG_MPI_TRY(state, error, MPI_Comm_size, (state->grown, &state->sizes[state->generations]));
    state->comms[state->generations++] = state->grown;
    state->grown = MPI_COMM_NULL;
    return NULL;
}

#endif
