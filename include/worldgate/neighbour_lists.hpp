// The neighbours of many entities at once.
#ifndef WORLDGATE_NEIGHBOUR_LISTS_HPP
#define WORLDGATE_NEIGHBOUR_LISTS_HPP

#include <vector>

#include "fields.hpp"

namespace worldgate {

// The lists of neighbours of some rows in a cell, one after another. It owns them.
class NeighbourLists {
public:
    // \private Only a Cell makes one.
    NeighbourLists(const wg_cell& cell, size_t first_row, size_t rows) : ends_(rows) {
        for (size_t done = 0; done < rows;) {
            const size_t start = start_of(done);
            size_t fitted = rows - done;
            detail::throw_on_error(wg_cell_neighbour_lists(&cell, first_row + done, &fitted,
                                                           &ends_[done], slots_.data() + start,
                                                           slots_.size() - start));
            for (const size_t end = done + fitted; done < end; ++done) ends_[done] += start;
            // The library has written how much room the next list needs.
            if (done < rows) slots_.resize(2 * (start + ends_[done]));
        }
        slots_.resize(start_of(rows));
    }

    // Gives the number of lists.
    size_t size() const noexcept { return ends_.size(); }
    // Gives one list of slots, counting from the first row that was asked for.
    Span<const uint32_t> operator[](size_t list) const noexcept {
        return {slots_.data() + start_of(list), ends_[list] - start_of(list)};
    }

    // Gives the slots of all lists, one list after another.
    const std::vector<uint32_t>& slots() const noexcept { return slots_; }
    // Tells where each list ends among slots().
    const std::vector<size_t>& ends() const noexcept { return ends_; }

private:
    size_t start_of(size_t list) const noexcept { return list == 0 ? 0 : ends_[list - 1]; }

    std::vector<size_t> ends_;
    std::vector<uint32_t> slots_;
};

}  // namespace worldgate

#endif
