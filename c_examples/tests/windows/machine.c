/* How a World uses a Windows machine: cores, stacks and idle time. */
#include <malloc.h>

#include "../world/worlds.h"

static const size_t mib = 1 << 20;

static DWORD_PTR cores_of_process(void) {
    DWORD_PTR cores, all;
    CHECK(GetProcessAffinityMask(GetCurrentProcess(), &cores, &all));
    return cores;
}

static void the_default_count_follows_the_affinity_mask(void) {
    const DWORD_PTR cores = cores_of_process(), lowest = cores & -cores;
    wg_world_config config;
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    CHECK(config.threads == (uint32_t)__builtin_popcountll(cores));
    CHECK(SetProcessAffinityMask(GetCurrentProcess(), lowest));
    CHECK_OK(wg_world_config_init(&config, sizeof config));
    CHECK(config.threads == 1 && config.cores == 1);
}

static wg_status note_cores(void* user, uint32_t worker) {
    GROUP_AFFINITY affinity;
    CHECK(GetThreadGroupAffinity(GetCurrentThread(), &affinity));
    ((DWORD_PTR*)user)[worker] = affinity.Mask;
    return WG_OK;
}

static void pinning_gives_each_library_worker_the_next_core(void) {
    const DWORD_PTR allowed = cores_of_process();
    DWORD_PTR found[5];
    wg_world_config config = config_of(5);
    config.flags = WG_WORLD_PIN | WG_WORLD_OWN_DRIVER;
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    for (int worker = 0, core = 0; worker < 5; ++worker, ++core) {
        while (!(allowed >> core % 64 & 1)) ++core;
        CHECK(found[worker] == (DWORD_PTR)1 << core % 64);
    }
    config.flags = WG_WORLD_PIN;
    CHECK_OK(wg_world_init_workers(world_from(config), note_cores, found));
    CHECK(found[0] == allowed && __builtin_popcountll(found[1]) == 1);
    CHECK_OK(wg_world_init_workers(world_of(5), note_cores, found));
    CHECK(found[4] == allowed);
}

static wg_status fill_the_stack(void* user, uint32_t worker) {
    volatile char* block = _alloca(*(size_t*)user);
    for (size_t offset = *(size_t*)user; offset > 0; offset -= 4096) block[offset - 1] = 1;
    return WG_OK;
}

/* The program is linked with a stack of LINKED_MIB. */
static void stacks_have_8_mib_follow_the_program_and_can_be_set(void) {
    wg_world_config config = config_of(2);
    config.flags = WG_WORLD_OWN_DRIVER;
    CHECK(config.stack_bytes == (LINKED_MIB > 8 ? LINKED_MIB : 8) * mib);
    size_t used = config.stack_bytes - mib;
    CHECK_OK(run_until(world_from(config), 1, fill_the_stack, &used));
    config.stack_bytes = 40 * mib;
    used = config.stack_bytes - mib;
    CHECK_OK(run_until(world_from(config), 1, fill_the_stack, &used));
}

static wg_status note_task(void* user, uint32_t worker) {
    ((long*)user)[worker] = own_task();
    return WG_OK;
}

static void idle_workers_sleep_and_wake(void) {
    long tasks[4];
    wg_world* world = world_of(4);
    for (int64_t end = 1; end <= 3; ++end) {
        CHECK_OK(run_until(world, end, note_task, tasks));
        AWAIT(is_asleep(tasks[1]) && is_asleep(tasks[2]) && is_asleep(tasks[3]));
    }
}

HARNESS_MAIN(CASE(the_default_count_follows_the_affinity_mask),
             CASE(pinning_gives_each_library_worker_the_next_core),
             CASE(stacks_have_8_mib_follow_the_program_and_can_be_set),
             CASE(idle_workers_sleep_and_wake))
