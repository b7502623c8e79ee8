// The fault injector. See docs/testing.md.
#include <filesystem>

#include "../checkpoint/folder.h"
#include "exceptions.h"
#include "scenarios.h"

// Fails each site's calls in turn, and then pairs. Of more calls than `sample`, it takes one from
// each of that many equal stretches.
static void sweep(const Scenario& scenario, const std::vector<Setting>& settings, long sample) {
    sample *= static_cast<long>(from_environment("FAULT_EFFORT"));
    printf("%s: seed %" PRIu64 "\n", scenario.name, seed);
    fflush(stdout);
    wg_random random = wg_random_stream(seed, 0, 0);
    const std::vector<Site*>& sites = scenario.sites;
    for (const Setting& setting : settings) {
        Trials trials(scenario, setting);
        for (size_t site = 0; site < sites.size(); ++site) {
            const long calls = trials.calls(site), stretches = std::min(calls, sample);
            for (long stretch = 0; stretch < stretches; ++stretch) {
                const long first = calls * stretch / stretches;
                const long call = first + below(random, calls * (stretch + 1) / stretches - first);
                trials.run(fault_at(sites[site], call, random), {});
            }
        }
        for (long pair = 0; pair < 4 * sample; ++pair) {
            const Fault first = trials.any_fault(random);
            Site* const next = pair % 3 ? sites[below(random, sites.size())] : first.site;
            const long call = below(random, 3);
            trials.run(first, fault_at(next, call, random));
        }
    }
    for (const Site* site : sites) printf("%8ld faults in %s\n", site->strikes.load(), site->name);
}

// For sites whose number of calls does not depend on timing.
static void expect_struck(const std::vector<Site*>& sites) {
    for (const Site* site : sites) {
        NOW_DOING("counting the faults in %s\n", site->name);
        EXPECT(site->strikes > 0);
    }
}

static void sweep_all(const Scenario& scenario, const std::vector<Setting>& settings, long sample) {
    sweep(scenario, settings, sample);
    expect_struck(scenario.sites);
}

static void a_world() {
    sweep_all(steps_scenario, {{1}, {2}, {3, WG_WORLD_OWN_DRIVER | WG_WORLD_PIN}, {8}}, 9);
}

static void a_log() {
    sweep_all({"log", run_stuck, {&log_site, &step_site}}, {{1}, {3}}, 2);
    sweep_all({"C++ log", run_cpp_stuck, {&log_site}}, {{2}}, 1);
}

static void a_space() { sweep_all(cells_scenario, cell_settings, 4); }

static void an_event_engine() { sweep_all(agents_scenario, {{1}, {3}}, 6); }

static void a_checkpoint() {
    enter_folder();
    const Scenario scenario = {"checkpoint",
                               run_agents_through_a_checkpoint,
                               {&save_site, &restore_site, &end_site, &create_site}};
    sweep_all(scenario, {{2}}, 8);
    EXPECT(count_files() == 1);
}

static void callbacks_on_ranks() {
    std::vector<Site*> sites = cells_scenario.sites;
    sites.insert(sites.end(), {&save_tag_site, &load_tag_site});
    sweep_all({"ranks", run_ranks, sites}, {two_ranks, {2, 0, 0, 1, 1, 1000, 3, 3}}, 3);
}

static void a_transport() { sweep_all(transport_scenario, {two_ranks, three_ranks}, 6); }

static void kinds_and_passes() {
    std::vector<Site*> sites = cells_scenario.sites;
    sites.push_back(&tile_site);
    sweep_all({"passes", run_cells, sites},
              {Setting{1, 0, WG_DISABLE_ASYNC_CELLS}.with_passes(),
               Setting{3, 0, WG_ALLOW_STRAYS}.with_passes()},
              3);
    sweep_all({"passes on ranks",
               run_ranks,
               {&tick_site, &ticked_site, &tile_site, &initialise_site, &send_site, &fetch_site}},
              {two_ranks.with_passes(), Setting{2, 0, 0, 1, 1, 1000, 3, 3}.with_passes()}, 4);
}

static void a_recording() {
    enter_folder();
    sweep_all({"recording", run_cells, {&thread_site, &tick_site, &after_site}},
              {Setting{2, 0, WG_DISABLE_ASYNC_CELLS}.with_results()}, 2);
    sweep_all({"recording on ranks", run_ranks, {&tick_site, &send_site, &fetch_site}},
              {two_ranks.with_results()}, 3);
    EXPECT(std::filesystem::remove_all(results::recording_folder) > 1);
}

static void a_restore_on_ranks() {
    enter_folder();
    EXPECT(run_ranks(two_ranks.with_results()));
    std::filesystem::remove_all(results::recording_folder);
    sweep_all({"restore", run_ranks, {&send_site, &fetch_site, &restore_tag_site}},
              {three_ranks.resuming()}, 2);
}

static void a_growing_job() {
    enter_folder();
    sweep(growth_scenario, {growing_job}, 4);
    sweep(growth_scenario, {growing_job.with_results()}, 1);
    expect_struck({&recruit_site, &admit_site});
    std::filesystem::remove_all(results::recording_folder);
}

static void cpp_exceptions() {
    enter_folder();
    std::vector<Site*> sites = {&init_site,     &begin_site, &step_site,    &serial_site,
                                &loop_site,     &event_site, &birth_site,   &receive_site,
                                &allocate_site, &save_site,  &restore_site, &thread_site};
    sites.insert(sites.end(), {&create_site, &initialise_site, &activate_site, &tick_site,
                               &load_site, &deinitialise_site, &retire_site, &after_site});
    sweep_all({"C++", run_cpp, sites}, {{1, 0, WG_DISABLE_ASYNC_CELLS}, {3}}, 3);
}

static void the_polaris_drop_in() {
    const Scenario scenario = {
        "POLARIS",
        run_polaris,
        {&thread_site, &engine_site, &worker_site, &init_site, &step_site, &serial_site,
         &initialise_site, &tick_site, &deinitialise_site, &retire_site}};
    sweep_all(scenario, {{1}, {4}}, 5);
}

HARNESS_MAIN(CASE(a_world), CASE(a_log), CASE(a_space), CASE(an_event_engine), CASE(a_checkpoint),
             CASE(callbacks_on_ranks), CASE(a_transport), CASE(kinds_and_passes), CASE(a_recording),
             CASE(a_restore_on_ranks), CASE(a_growing_job), CASE(cpp_exceptions),
             CASE(the_polaris_drop_in))
