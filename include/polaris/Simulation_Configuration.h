// The settings of a POLARIS World. Part of World.h.
#ifndef WORLDGATE_POLARIS_SIMULATION_CONFIGURATION_H
#define WORLDGATE_POLARIS_SIMULATION_CONFIGURATION_H

#include <string>

#include "../worldgate/error.hpp"

namespace polaris {

// What World::Initialize takes. Call one of the two setups, and then change any member.
struct Simulation_Configuration {
    // The number of workers.
    int _num_sim_threads = -1;
    // A setting of the host's allocator, which the World only passes on.
    int _preallocation_bytes = -1;
    // The iteration at which the run ends.
    int _num_iterations = -1;
    // How many segments of work the host's engine makes for each worker. The World only passes it
    // on.
    int _execution_segments_per_thread = -1;
    // How many agents the host's engine puts in a block by default. The World only passes it on.
    int _execution_objects_per_block = -1;
    // The most agents that the host's engine puts in a block. The World only passes it on.
    int _max_execution_objects_per_block = -1;
    // The most free blocks that the host keeps. The World only passes it on.
    int _max_free_blocks = -1;
    // The host's reserve of free blocks. The World only passes it on.
    int _num_free_blocks_buffer = -1;

    // Sets every member, for a run of this many iterations on one worker.
    void Single_Threaded_Setup(int iterations) { Multi_Threaded_Setup(iterations, 1); }

    // Sets every member, for a run of this many iterations on this many workers.
    void Multi_Threaded_Setup(int iterations, int threads) {
        _num_sim_threads = threads;
        _preallocation_bytes = 0;
        _num_iterations = iterations;
        _execution_segments_per_thread = 20;
        _execution_objects_per_block = 100;
        _max_execution_objects_per_block = 1000;
        _max_free_blocks = 10;
        _num_free_blocks_buffer = 5;
    }

    // Throws a worldgate::Error that names the first member which is too small or was never set.
    void Check_Configuration() const {
        at_least(1, _num_sim_threads, "_num_sim_threads");
        at_least(0, _preallocation_bytes, "_preallocation_bytes");
        at_least(1, _num_iterations, "_num_iterations");
        at_least(1, _execution_segments_per_thread, "_execution_segments_per_thread");
        at_least(1, _execution_objects_per_block, "_execution_objects_per_block");
        at_least(1, _max_execution_objects_per_block, "_max_execution_objects_per_block");
        at_least(1, _max_free_blocks, "_max_free_blocks");
        at_least(1, _num_free_blocks_buffer, "_num_free_blocks_buffer");
    }

private:
    static void at_least(int least, int value, const std::string& field) {
        if (value >= least) return;
        throw worldgate::Error(WG_INVALID_ARGUMENT, "Simulation_Configuration::" + field + " is " +
                                                        std::to_string(value) +
                                                        ", but must be at least " +
                                                        std::to_string(least));
    }
};

}  // namespace polaris

#endif
