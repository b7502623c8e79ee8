// What cell_tick works on.
#ifndef WORLDGATE_CELL_HPP
#define WORLDGATE_CELL_HPP

#include <algorithm>
#include <cstring>
#include <memory>

#include "block.hpp"
#include "fields.hpp"
#include "random.hpp"

namespace worldgate {

// The area of a cell: from low() up to but not including high().
class CellInfo {
public:
    explicit CellInfo(const wg_cell_info& info) noexcept : info_(info) {}

    Point low() const noexcept { return {{info_.min[0], info_.min[1], info_.min[2]}}; }
    Point high() const noexcept { return {{info_.max[0], info_.max[1], info_.max[2]}}; }
    unsigned depth() const noexcept { return static_cast<unsigned>(info_.depth); }

    // How far outside this area its entities can be during a tick. It is half the skin.
    double margin() const {
        double margin = 0;
        detail::throw_on_error(wg_space_margin(info_.space, &margin));
        return margin;
    }

    bool contains(const Point& point) const noexcept {
        const auto inside = [&](size_t axis) {
            return info_.min[axis] <= point[axis] && point[axis] < info_.max[axis];
        };
        return inside(0) && inside(1) && (info_.min[2] == info_.max[2] || inside(2));
    }

    // The tick at which the change began that made this cell. It is fixed.
    uint64_t requested_tick() const noexcept { return info_.requested_tick; }

    // The live tick, which can advance during initialise_cell.
    uint64_t get_tick() const {
        uint64_t tick = 0;
        detail::throw_on_error(wg_space_get_tick(info_.space, &tick));
        return tick;
    }

private:
    wg_cell_info info_;
};

// The content of a message, as the type that was sent.
template <class T>
T content_of(const wg_message& message) {
    static_assert(std::is_trivially_copyable<T>::value, "a message must be plain data");
    if (message.size != sizeof(T)) throw Error(WG_INVALID_ARGUMENT, "the message is another type");
    detail::note_message<T, true>(detail::space_being_read());
    T content;
    std::memcpy(&content, message.data, sizeof content);
    return content;
}

// One cell in one tick. Entity i is row i of every column, for this tick only. A ghost is an
// entity as it was before this tick, and is known by its slot.
class Cell {
public:
    Cell(const wg_cell& cell, const detail::Marks& marks) noexcept : cell_(cell), marks_(marks) {}

    CellInfo info() const noexcept { return CellInfo(cell_.info); }
    uint64_t tick() const noexcept { return cell_.tick; }
    // How many iterations the World's clock has moved since the tick before.
    uint64_t iterations() const noexcept { return cell_.iterations; }

    size_t size() const noexcept { return cell_.count; }
    const uint64_t* ids() const noexcept { return cell_.ids; }
    double* position(size_t axis) const { return cell_.position[checked_axis(axis)]; }
    template <class T>
    T* column(Field<T> field) const {
        return static_cast<T*>(
            cell_.fields[detail::checked_field(field.index, field.mark, marks_)]);
    }

    const uint64_t* ghost_ids() const noexcept { return cell_.ghost_ids; }
    const double* ghost_position(size_t axis) const {
        return cell_.ghost_position[checked_axis(axis)];
    }
    template <class T>
    const T* ghost_column(Field<T> field) const {
        const void* column =
            cell_.ghost_fields[detail::checked_field(field.index, field.mark, marks_)];
        if (!column) throw Error(WG_INVALID_ARGUMENT, "ghosts need a radius and a shared field");
        return static_cast<const T*>(column);
    }

    // The slots of exactly the other entities within the radius, until the next call.
    Span<const uint32_t> neighbours(size_t row) const {
        wg_slots found;
        detail::throw_on_error(wg_cell_neighbours(&cell_, row, &found));
        return {found.slots, found.count};
    }

    // The slots of exactly the entities within `radius` of any point. The point is wrapped into
    // the periodic box, where the ghosts are.
    Span<const uint32_t> around(Point& point, double radius) const {
        wg_slots found;
        detail::throw_on_error(wg_cell_around(&cell_, point.data(), radius, &found));
        // The library's list ends at the next probe, and a model may well compare two.
        if (probe_.use_count() != 1) probe_ = std::make_shared<std::vector<uint32_t>>();
        probe_->assign(found.slots, found.slots + found.count);
        return Span<const uint32_t>(probe_);
    }

    // Calls body(const Block<Width>&) for every block. It is compiled for each SIMD level, with
    // that level's width, so it must be generic, as a lambda that takes `const auto&` is.
    template <class Body>
    void for_each_block(Body&& body) const {
        detail::run_vectorised(cell_, detail::BlockKernel<Body>{body, cell_});
    }

    // Calls body(), compiled for each SIMD level, so that the compiler can vectorise its plain
    // loops for the processor that runs them.
    template <class Body>
    void vectorised(Body&& body) const {
        detail::run_vectorised(cell_, detail::PlainKernel<Body>{body});
    }

    // A stream of the entity's. Each call in a tick gives new numbers.
    Random random(size_t row) const {
        wg_random stream;
        detail::throw_on_error(wg_cell_random(&cell_, row, &stream));
        return Random(stream);
    }

    // The first `draws` numbers that uniform() gives from each entity's stream: a column of first
    // numbers, then one of second numbers, and so on. It is much faster than a call for each row.
    // Each `stream` can be drawn once in a tick, and 0 is that of random(row).
    std::vector<double> random_columns(size_t draws, uint64_t stream = 0) const {
        std::vector<double> values = columns_for(draws);
        detail::throw_on_error(wg_cell_random_columns_of(&cell_, stream, draws, values.data()));
        return values;
    }

    // The same, with the numbers of a distribution. Integers, counts and indices are exact.
    std::vector<double> random_columns(size_t draws, uint64_t stream,
                                       const Distribution& distribution) const {
        std::vector<double> values = columns_for(draws);
        const wg_distribution raw_distribution = distribution.raw();
        detail::throw_on_error(
            wg_cell_random_columns_from(&cell_, stream, &raw_distribution, draws, values.data()));
        return values;
    }

    // These two take effect when the tick ends. Fields that are not given are 0.
    void remove(size_t row) const { detail::throw_on_error(wg_cell_remove(&cell_, row)); }
    void spawn(size_t parent_row, const Point& at,
               std::initializer_list<FieldValues> values = {}) const {
        const auto parent = static_cast<uint32_t>((std::min<size_t>)(parent_row, UINT32_MAX));
        const auto fields = detail::field_pointers(values, marks_, 1);
        detail::throw_on_error(wg_cell_spawn(&cell_, 1, &parent, at.data(), fields.data()));
    }

    // It arrives in the next tick.
    template <class T>
    void send(size_t row, const wg_address& to, const T& content) const {
        static_assert(std::is_trivially_copyable<T>::value, "a message must be plain data");
        detail::note_message<T, false>(cell_.info.space);
        detail::throw_on_error(wg_cell_send(&cell_, row, &to, &content, sizeof content));
    }

    // By row, then the host's, then by source and sequence.
    Span<const wg_message> messages() const noexcept {
        detail::space_being_read() = cell_.info.space;
        return {cell_.messages, cell_.message_count};
    }

    void add_to_total(size_t number, double value) const { add_to_total(number, &value, 1); }
    void add_to_total(size_t number, const double* values, size_t count) const {
        detail::throw_on_error(wg_cell_add_to_total(&cell_, number, values, count));
    }
    wg_total last_total(size_t number) const {
        wg_total total;
        detail::throw_on_error(wg_cell_last_total(&cell_, number, &total));
        return total;
    }

    // For the C interface.
    const wg_cell& view() const noexcept { return cell_; }

private:
    std::vector<double> columns_for(size_t draws) const {
        if (size() > 0 && draws > SIZE_MAX / size())
            throw Error(WG_INVALID_ARGUMENT, "too many draws");
        return std::vector<double>(draws * size());
    }

    size_t checked_axis(size_t axis) const {
        if (axis >= cell_.dimensions)
            throw Error(WG_INVALID_ARGUMENT, "the space has no such axis");
        return axis;
    }

    const wg_cell& cell_;
    const detail::Marks& marks_;
    mutable std::shared_ptr<std::vector<uint32_t>> probe_;
};

}  // namespace worldgate

#endif
