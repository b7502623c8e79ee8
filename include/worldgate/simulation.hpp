// Checkpoints. See docs/checkpoints.md.
#ifndef WORLDGATE_SIMULATION_HPP
#define WORLDGATE_SIMULATION_HPP

#include <string>
#include <utility>
#include <vector>

#include "cell_space.hpp"
#include "events.hpp"

namespace worldgate {

namespace detail {

inline wg_part part_of(const Events& events) { return {nullptr, events.handle(), 0}; }

template <class State>
wg_part part_of(const CellSpace<State>& space) {
    return {space.handle(), nullptr, WG_PART_CHECKS_MESSAGES};
}

}  // namespace detail

// What a checkpoint is written from, or read into: any number of cell spaces and event engines of
// one World. It borrows them. Making one throws if they hold a struct that is not described, or
// a field of objects that cannot be saved.
class Simulation {
public:
    // Makes one with no parts, whose restore() only reads the user's bytes.
    Simulation() = default;
    // Makes one of a single space or engine.
    template <class Part, class = decltype(detail::part_of(std::declval<Part&>()))>
    explicit Simulation(Part& part) {
        add(part);
    }

    // Makes one of several spaces and engines. A restore needs them in the order of the save.
    template <class First, class Second, class... Rest>
    Simulation(First& first, Second& second, Rest&... rest)
        : parts_{detail::part_of(first), detail::part_of(second), detail::part_of(rest)...} {
        check_types(parts_);
    }

    // Adds a space or an engine after the others. If it throws, nothing is added.
    template <class Part>
    Simulation& add(Part& part) {
        std::vector<wg_part> parts = parts_;
        parts.push_back(detail::part_of(part));
        check_types(parts);
        parts_ = std::move(parts);
        return *this;
    }

    // Writes a checkpoint, with any bytes of the user's. Call it between runs, in the serial phase
    // or after a tick. If it throws, the earlier file is whole and the run can go on.
    void save(const std::string& path, const std::string& user = std::string()) const {
        detail::Catcher catcher;
        detail::throw_on_error(catcher.rethrow(wg_checkpoint_save_parts(
            path.c_str(), parts_.data(), parts_.size(), user.data(), user.size())));
    }

    // Fills parts that are new, and gives the user's bytes. If it throws, nothing has changed.
    std::string restore(const std::string& path) const {
        const void* user = nullptr;
        size_t size = 0;
        detail::Catcher catcher;
        detail::throw_on_error(catcher.rethrow(
            wg_checkpoint_restore_parts(path.c_str(), parts_.data(), parts_.size(), &user, &size)));
        return std::string(static_cast<const char*>(user), size);
    }

private:
    // An engine cannot be looked at during its events, and is then checked by save().
    static void check_types(const std::vector<wg_part>& parts) {
        const wg_status status = wg_checkpoint_check_types(parts.data(), parts.size());
        if (status != WG_WRONG_STATE) detail::throw_on_error(status);
    }

    std::vector<wg_part> parts_;
};

}  // namespace worldgate

#endif
