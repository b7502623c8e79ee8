// A checkpoint that is opened without its model. See docs/results.md.
#ifndef WORLDGATE_CHECKPOINT_HPP
#define WORLDGATE_CHECKPOINT_HPP

#include <memory>
#include <string>

#include "table.hpp"

namespace worldgate {

// A checkpoint that is read without its model. It holds the file's cell spaces in memory, and they
// are numbered in the order of the save.
class Checkpoint {
public:
    // Reads a file that Simulation::save has written.
    explicit Checkpoint(const std::string& path) : checkpoint_(open(path), wg_checkpoint_close) {
        detail::throw_on_error(wg_checkpoint_describe(handle(), &contents_));
    }

    // Gives the World's clock, where a run would resume.
    wg_revision revision() const noexcept { return contents_.revision; }
    // Gives the bytes that the host has saved with it.
    std::string user() const {
        return std::string(static_cast<const char*>(contents_.user), contents_.user_size);
    }

    // Gives the number of its cell spaces.
    size_t space_count() const noexcept { return contents_.space_count; }

    // Gives a space's tick and settings.
    wg_stored_space space(size_t number = 0) const {
        wg_stored_space space;
        detail::throw_on_error(wg_checkpoint_space(handle(), number, &space));
        return space;
    }

    // Gives what CellSpace::table would have given at the save.
    Table table(const Selection& selection = Selection(), size_t space = 0) const {
        wg_table* table = nullptr;
        detail::throw_on_error(selection.lend([&](const wg_selection* raw) {
            return wg_checkpoint_table(handle(), space, raw, &table);
        }));
        return Table(table);
    }

    // Gives the handle for the C interface. This object still owns it.
    wg_checkpoint* handle() const noexcept { return checkpoint_.get(); }

private:
    static wg_checkpoint* open(const std::string& path) {
        wg_checkpoint* checkpoint = nullptr;
        detail::throw_on_error(wg_checkpoint_open(path.c_str(), &checkpoint));
        return checkpoint;
    }

    std::shared_ptr<wg_checkpoint> checkpoint_;
    wg_checkpoint_contents contents_ = {};
};

}  // namespace worldgate

#endif
