// The `legacy` benchmark peer: a controller thread (the caller) and three gates.
// An exception in a worker ends the process, as it does in POLARIS.
#pragma once

#include <climits>
#include <memory>
#include <stdexcept>
#include <vector>

#include "Threads.h"

#include "Simulation_Engine.h"

namespace polaris {

struct Simulation_Configuration {
    int _num_sim_threads = -1;
    int _num_iterations = -1;

    void Single_Threaded_Setup(int iterations) { Multi_Threaded_Setup(iterations, 1); }
    void Multi_Threaded_Setup(int iterations, int threads) {
        _num_iterations = iterations;
        _num_sim_threads = threads;
    }
    void Check_Configuration() const {
        if (_num_sim_threads < 1) throw std::invalid_argument("_num_sim_threads is below 1");
        if (_num_iterations < 0) throw std::invalid_argument("_num_iterations is negative");
    }
};

class World {
public:
    ~World() { Terminate(); }

    void Initialize(const Simulation_Configuration& config) {
        config.Check_Configuration();
        _num_sim_threads = config._num_sim_threads;
        _num_iterations = config._num_iterations;
        __thread_id = config._num_sim_threads;
        _engine = std::make_unique<Simulation_Engine>();
        _engine->Initialize();
        for (int id = 0; id < config._num_sim_threads; ++id) {
            _workers.emplace_back([this, id] { work(id); });
        }
        _controller_gate.wait();
    }

    void Start_Turning() {
        _running = true;
        _engine->Update();
        do {
            _controller_gate.close();
            _finished_gate.close();
            _ready_gate.open();
            _controller_gate.wait();
            _engine->Update();
        } while (iteration() < static_cast<int>(_num_iterations));
        _running = false;
    }

    void Terminate() {
        _running = false;
        _ready_gate.open();
        for (std::thread& worker : _workers) worker.join();
        _workers.clear();
        _engine.reset();
    }

    bool is_running() const { return _running; }
    bool Is_Running() const { return _running; }
    Simulation_Engine* simulation_engine() const { return _engine.get(); }
    const Revision& revision() const { return _revision; }
    int iteration() const { return _revision._iteration; }
    int sub_iteration() const { return _revision._sub_iteration; }
    unsigned int num_sim_threads() const { return _num_sim_threads; }
    unsigned int num_iterations() const { return _num_iterations; }
    void num_iterations(unsigned int value) { _num_iterations = value; }

private:
    friend Simulation_Engine;

    // Whether the caller is the last of the workers to arrive.
    bool last_at(std::atomic<unsigned int>& arrived) const {
        if (++arrived < _num_sim_threads) return false;
        arrived = 0;
        return true;
    }

    void work(int id) {
        __thread_id = id;
        Revision next(INT_MAX, 0);
        for (;;) {
            if (last_at(_ready)) _controller_gate.open();
            _ready_gate.wait();
            if (!_running) return;
            _engine->Step(next);
            // The finished gate holds a fast worker until the ready gate has closed again.
            if (last_at(_finished)) {
                _ready_gate.close();
                _finished_gate.open();
            }
            _finished_gate.wait();
        }
    }

    Revision _revision{0, 0};
    unsigned int _num_sim_threads = 0;
    unsigned int _num_iterations = 0;
    std::unique_ptr<Simulation_Engine> _engine;
    std::vector<std::thread> _workers;
    ThreadGate _ready_gate, _finished_gate, _controller_gate;
    std::atomic<unsigned int> _ready{0}, _finished{0};
    std::atomic<bool> _running{false};
};

inline World* _world = nullptr;

inline const Revision& revision() { return _world->revision(); }
inline int iteration() { return _world->iteration(); }
inline int sub_iteration() { return _world->sub_iteration(); }
inline unsigned int num_iterations() { return _world->num_iterations(); }
inline unsigned int num_sim_threads() { return _world->num_sim_threads(); }
inline unsigned int num_threads() { return _world->num_sim_threads() + 1; }

}  // namespace polaris
