// The scenarios of the C ABI, with their sites.
#ifndef SCENARIOS_H
#define SCENARIOS_H

#include "agents.h"
#include "ranks.h"
#include "steps.h"
#include "trial.h"

inline const Scenario steps_scenario = {
    "steps",
    run_steps,
    {&thread_site, &init_site, &begin_site, &step_site, &locked_site, &serial_site, &loop_site}};

inline const Scenario cells_scenario = {
    "cells",
    run_cells,
    {&thread_site, &create_site, &initialise_site, &activate_site, &tick_site, &ticked_site,
     &load_site, &deinitialise_site, &retire_site, &after_site, &copy_tag_site}};

inline const Scenario agents_scenario = {
    "agents",
    run_agents,
    {&event_site, &batch_site, &receive_site, &birth_site, &allocate_site, &end_site, &tick_site,
     &initialise_site, &retire_site}};

inline const Scenario transport_scenario = {
    "transport", run_ranks, {&send_site, &probe_site, &fetch_site, &test_site}};

inline const Scenario growth_scenario = {
    "growth", run_ranks, {&thread_site, &recruit_site, &admit_site, &send_site, &tick_site}};

inline const Setting two_ranks = {1, 0, WG_DISABLE_ASYNC_CELLS, 0, 1, 1000, 2, 2};
inline const Setting three_ranks = {1, 0, 0, 1, 1, 1000, 3, 3};
// It has so few workers that it must recruit.
inline const Setting growing_job = {1, 0, WG_ALLOW_STRAYS, 0, 1, 6, 1, 3};

// Each flag, a fixed handover, and a pool that runs short.
inline const std::vector<Setting> cell_settings = {
    {2},
    {2, 0, WG_ALLOW_STRAYS},
    {1, 0, WG_DISABLE_ASYNC_CELLS},
    {3, 0, WG_DISABLE_ASYNC_NEW_AREA_CELLS, 0, 3},
    {2, WG_WORLD_OWN_DRIVER, WG_DISABLE_CELL_RESIZE_OR_ALLOCATE},
    {8, 0, WG_DISABLE_ASYNC_CELLS | WG_DISABLE_CELL_RESIZE_OR_ALLOCATE, 0, 2},
    {1, 0, WG_ALLOW_STRAYS, 2, 2, 12}};

#endif
