// Checkpoints. See docs/checkpoints.md.
#ifndef WORLDGATE_SIMULATION_HPP
#define WORLDGATE_SIMULATION_HPP

#include <exception>
#include <string>
#include <utility>

#include "cell_space.hpp"
#include "events.hpp"

namespace worldgate {

// What a checkpoint is written from, or read into. It borrows its parts.
class Simulation {
public:
    // With no parts, restore() only reads the user's bytes.
    Simulation() = default;
    explicit Simulation(Events& events) : events_(events.handle()) {}
    template <class State>
    explicit Simulation(CellSpace<State>& space) : space_(space.handle()) {}
    template <class State>
    Simulation(CellSpace<State>& space, Events& events)
        : space_(space.handle()), events_(events.handle()) {}

    // Between runs, in the serial phase or in after_tick. If it throws, the earlier file is whole
    // and the run can go on.
    void save(const std::string& path, const std::string& user = std::string()) const {
        finish(wg_checkpoint_save(path.c_str(), space_, events_, user.data(), user.size()));
    }

    // Fills parts that are new, and gives the user's bytes. If it throws, nothing has changed.
    std::string restore(const std::string& path) const {
        const void* user = nullptr;
        size_t size = 0;
        finish(wg_checkpoint_restore(path.c_str(), space_, events_, &user, &size));
        return std::string(static_cast<const char*>(user), size);
    }

private:
    static void finish(wg_status status) {
        std::exception_ptr thrown;
        std::swap(thrown, detail::thrown_in_checkpoint());
        if (thrown && status != WG_OK) std::rethrow_exception(thrown);
        detail::throw_on_error(status);
    }

    wg_space* space_ = nullptr;
    wg_events* events_ = nullptr;
};

}  // namespace worldgate

#endif
