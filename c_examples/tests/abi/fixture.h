// Short ways to make a World, a space and an engine.
#ifndef FIXTURE_H
#define FIXTURE_H

#include <cstdint>

#include "../harness/harness.h"

// So that a struct can be written inside a call. It lasts until the call's expression ends.
template <class T>
T* at(T&& value) {
    return &value;
}

// A copy of a struct with one member changed.
template <class T, class Member, class Value>
T with(T original, Member T::*member, Value value) {
    original.*member = static_cast<Member>(value);
    return original;
}

template <class... Arguments>
wg_status nothing(Arguments...) {
    return WG_OK;
}

inline wg_world_config usual_config() {
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    config.threads = config.cores = 2;
    config.stack_bytes = 1 << 20;
    config.stuck_seconds = 0;
    config.log = [](void*, int32_t, const char*) {};
    return config;
}

inline wg_octree_params usual_params() {
    wg_octree_params params;
    CHECK_OK(wg_octree_params_init(&params, sizeof params));
    params.dimensions = 2;
    params.radius = 1;
    params.flags = WG_DISABLE_ASYNC_CELLS;
    return params;
}

inline wg_cell_callbacks usual_callbacks() {
    wg_cell_callbacks callbacks = {};
    callbacks.size = sizeof callbacks;
    callbacks.cell_tick = nothing;
    return callbacks;
}

// Its agents and its messages have 8 bytes.
inline wg_agent_type usual_type(const char* name) {
    wg_agent_type type = {};
    type.size = sizeof type;
    type.name = name;
    type.data_size = type.message_size = 8;
    type.batch = nothing;
    type.receive = nothing;
    type.message_type = "uint64_t";
    return type;
}

inline wg_object_type usual_object_type(const char* name) {
    return {sizeof(wg_object_type), name, 8, 8, nullptr, nullptr, nullptr};
}

inline wg_address to_entity(uint64_t id) { return with(wg_address{}, &wg_address::id, id); }

inline wg_birth birth_at(wg_revision first) { return {0, 0, first, nullptr, 0}; }

#endif
