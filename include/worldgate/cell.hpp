// What a pass works on.
#ifndef WORLDGATE_CELL_HPP
#define WORLDGATE_CELL_HPP

#include <memory>
#include <vector>

#include "block.hpp"
#include "bundle.hpp"
#include "cell_info.hpp"
#include "claims.hpp"
#include "fields.hpp"
#include "links.hpp"
#include "messages.hpp"
#include "neighbour_lists.hpp"
#include "objects.hpp"
#include "random.hpp"
#include "records.hpp"
#include "site.hpp"

namespace worldgate {

// The entities of one kind in one cell, in one pass. Entity i is row i of every column, for this
// call only. A ghost is an entity as it was before this pass, and is known by its slot.
class Cell {
    using Values = std::initializer_list<FieldValues>;

public:
    // \private Only a CellSpace makes one.
    Cell(const wg_cell& cell, const detail::SchemaNames& names) noexcept
        : Cell(cell, names, cell.kind) {}

    // Gives the cell's area.
    CellInfo info() const noexcept { return CellInfo(cell_.info); }
    // Gives the number of this tick, counting from 0.
    uint64_t tick() const noexcept { return cell_.tick; }
    // Tells how many iterations the World's clock has moved since the tick before.
    uint64_t iterations() const noexcept { return cell_.iterations; }
    // Gives the kind of these entities.
    Kind kind() const noexcept { return {names_.kinds, cell_.kind}; }
    // Gives the pass that is running.
    Pass pass() const noexcept { return {names_.passes, cell_.pass}; }
    // Tells how many turns the pass's innermost group has had before this one.
    uint64_t turn() const noexcept { return cell_.turn; }

    // Gives the ascending rows that act in this pass. Those are the ones whose round it is, if the
    // pass has rounds, and that no earlier pass has removed.
    Span<const uint32_t> acting() const {
        const uint32_t* rows = nullptr;
        size_t count = 0;
        detail::throw_on_error(wg_cell_acting(&cell_, &rows, &count));
        return {rows, count};
    }

    // Gives the number of entities, and so of rows.
    size_t size() const noexcept { return cell_.count; }
    // Gives the column of the entities' ids.
    const uint64_t* ids() const noexcept { return cell_.ids; }
    // Gives the column of the entities' coordinates along an axis, where 0 is x. Writing to it
    // moves them.
    double* position(size_t axis) const { return cell_.position[checked_axis(axis)]; }
    // Gives one entity's position. A loop over many is faster with the columns of position().
    Point point(size_t row) const {
        return point_in(cell_.position, checked(row, size(), "the cell has no such row"));
    }

    // Sets one entity's position, as writing to the columns of position() does.
    void move(size_t row, const Point& to) const {
        checked(row, size(), "the cell has no such row");
        for (size_t axis = 0; axis < cell_.dimensions; ++axis) cell_.position[axis][row] = to[axis];
    }

    // Gives the column of a field, to read or to write. It throws if the kind lacks the field.
    template <class T>
    T* column(Field<T> field) const {
        void* column = cell_.fields[names_.fields.checked(field.index, field.mark)];
        if (!column && !std::is_scalar<T>::value) {
            // A large field is put in the order of the rows only when it is asked for.
            detail::throw_on_error(wg_cell_column(&cell_, detail::saturated(field.index), &column));
        }
        if (!column) refuse_column(field.index);
        return static_cast<T*>(column);
    }

    // Gives the column of the entities' objects, with null for an entity that has none.
    template <class T>
    T* const* column(ObjectField<T> field) const {
        return column(field.addresses());
    }

    // Gives an entity another object at once, as in set_object(row, car(Car("red"))). The one that
    // it had is destroyed when the pass ends.
    template <class T>
    void set_object(size_t row, NewObjects<T> object) const {
        const FieldValues given = object;
        const void* address = detail::field_pointers({given}, names_.fields, 1)[given.field];
        detail::throw_on_error(wg_cell_set_object(&cell_, row, detail::saturated(given.field),
                                                  *static_cast<void* const*>(address)));
        detail::mark_stored({given});
    }

    // Gives the same cell, but with the ghosts and neighbours of a kind. Several such cells can be
    // in use at once, and each is valid for as long as this one.
    Cell query(Kind kind) const { return open({index_of(kind), WG_WITHIN_RADIUS, 0, 0}); }

    // Gives the same cell, but an entity's neighbours are those within its own reach. They are of
    // the same kind as this cell's ghosts.
    Cell within_reach() const { return open({ghost_kind_, WG_WITHIN_REACH, 0, 0}); }
    // Does what within_reach() does, among the entities of a kind.
    Cell within_reach(Kind kind) const { return open({index_of(kind), WG_WITHIN_REACH, 0, 0}); }

    // Gives the same cell, but an entity's neighbours are those within the sum of both reaches.
    // They are of the same kind as this cell's ghosts.
    Cell touching() const { return open({ghost_kind_, WG_TOUCHING, 0, 0}); }
    // Does what touching() does, among the entities of a kind. A kind without a reach is points.
    Cell touching(Kind kind) const { return open({index_of(kind), WG_TOUCHING, 0, 0}); }

    // Gives the same cell, but an entity's neighbours are the `count` nearest that are `within` a
    // distance, which is at most the radius. The nearest come first, and of those that are equally
    // near, the lowest ids.
    Cell nearest(size_t count, double within) const {
        return open({ghost_kind_, WG_NEAREST, count, within});
    }

    // Does what nearest(count, within) does, among the entities of a kind.
    Cell nearest(Kind kind, size_t count, double within) const {
        return open({index_of(kind), WG_NEAREST, count, within});
    }

    // Gives the ghosts' ids, by slot.
    const uint64_t* ghost_ids() const noexcept { return cell_.ghost_ids; }
    // Gives the ghosts' coordinates along an axis, by slot. The offset to a neighbour is a plain
    // difference, also across the edge of a periodic box.
    const double* ghost_position(size_t axis) const {
        return cell_.ghost_position[checked_axis(axis)];
    }

    // Gives one ghost's position. A loop over many is faster with ghost_position().
    Point ghost_point(size_t slot) const {
        return point_in(cell_.ghost_position,
                        checked(slot, cell_.ghost_count, "no ghost has that slot"));
    }

    // Gives the ghosts' values of a shared field, by slot.
    template <class T>
    const T* ghost_column(Field<T> field) const {
        const void* column = cell_.ghost_fields[names_.fields.checked(field.index, field.mark)];
        if (!column) refuse_ghost_column(field.index);
        return static_cast<const T*>(column);
    }

    // Gives the slots of exactly one entity's neighbours. The list is valid until the next call.
    Span<const uint32_t> neighbours(size_t row) const {
        wg_slots found;
        detail::throw_on_error(wg_cell_neighbours(&cell_, row, &found));
        return {found.slots, found.count};
    }

    // Gives a copy of the neighbours of every row.
    NeighbourLists neighbour_lists() const { return neighbour_lists(0, size()); }
    // Gives a copy of the neighbours of `rows` rows, from `first_row` on.
    NeighbourLists neighbour_lists(size_t first_row, size_t rows) const {
        if (first_row > size() || rows > size() - first_row) {
            throw Error(WG_INVALID_ARGUMENT, "the cell does not have all of those rows");
        }
        return {cell_, first_row, rows};
    }

    // Gives the slots of exactly the entities within `radius` of any point. The point is wrapped in
    // place into the periodic box, where the ghosts are.
    Span<const uint32_t> around(Point& point, double radius) const {
        wg_slots found;
        detail::throw_on_error(wg_cell_around(&cell_, point.data(), radius, &found));
        return kept(found);
    }

    // Gives the slots of up to `count` entities that are `within` a distance of any point, nearest
    // first. The point is wrapped as for around().
    Span<const uint32_t> nearest_to(Point& point, size_t count, double within) const {
        wg_slots found;
        detail::throw_on_error(wg_cell_nearest(&cell_, point.data(), count, within, &found));
        return kept(found);
    }

    // Calls `body(const Block<Width>&)` for every block. It is compiled for each SIMD level, with
    // that level's width, so it must be generic, as a lambda that takes `const auto&` is.
    template <class Body>
    void for_each_block(Body&& body) const {
        detail::run_vectorised(cell_.simd, detail::BlockKernel<Body>{body, cell_});
    }

    // Calls `body(const Bundle<Width, Real>&)` for every bundle, where Real is float or double. It
    // must be generic too. Each lane has a list of its own, so fewer are computed in vain than in a
    // block.
    template <class Real, class Body>
    void for_each_bundle(Body&& body) const {
        detail::run_vectorised(cell_.simd, detail::BundleKernel<Real, Body>{body, cell_});
    }

    // Calls body(), compiled for each SIMD level, so that the compiler can vectorise its plain
    // loops for the processor that runs them.
    template <class Body>
    void vectorised(Body&& body) const {
        detail::run_vectorised(cell_.simd, detail::PlainKernel<Body>{body});
    }

    // Gives the grid's site where an entity is now, for that entity to read or change.
    Site site(size_t row) const { return {cell_, names_, row, nullptr}; }
    // Gives the grid's site at any point, for an entity to read or change.
    Site site(size_t row, const Point& at) const { return {cell_, names_, row, &at}; }

    // Gives all of a layer that this cell may read, for plain reads. It reaches beyond the walls
    // and the period by the grid's reach.
    template <class T>
    Sites<const T> window(Layer<T> layer) const {
        wg_layer_view view;
        detail::throw_on_error(wg_cell_window(&cell_, layer.checked_index(names_.layers), &view));
        return Sites<const T>(view);
    }

    // Gives the centre of the site that a uniform number chooses, among all where a layer is 0. It
    // throws WG_NOT_FOUND if there is none.
    Point empty_site(AnyLayer layer, double uniform) const {
        Point centre = {};
        const uint32_t index = layer.checked_index(names_.layers);
        detail::throw_on_error(wg_cell_empty_sites(&cell_, index, 1, &uniform, centre.data()));
        return centre;
    }

    // Gives the entities' links of one type.
    Links links(LinkType type) const { return {cell_, names_, type}; }

    // Lets an entity claim a target, which comes from of_key() or of_entity(). The claims of a pass
    // are granted as if one by one: higher priorities first, and equal ones in a random order.
    void claim(size_t row, const wg_target& target, double priority = 0) const {
        detail::throw_on_error(
            wg_cell_claim(&cell_, row, target.target_type, target.key, priority, target.capacity));
    }

    // Makes one claim, which wins all of its targets or none.
    void claim_together(size_t row, std::initializer_list<wg_target> targets,
                        double priority = 0) const {
        claim_targets(row, targets.begin(), targets.size(), priority);
    }

    // Makes one claim, which wins all the targets of a vector or none.
    void claim_together(size_t row, const std::vector<wg_target>& targets,
                        double priority = 0) const {
        claim_targets(row, targets.data(), targets.size(), priority);
    }

    // Makes one claim for each of many rows. Without priorities, all are 0.
    void claim_all(const std::vector<uint32_t>& rows, const std::vector<wg_target>& targets,
                   const std::vector<double>& priorities = {}) const {
        detail::require_one_each(targets.size(), rows.size(), "there must be one target");
        if (!priorities.empty()) {
            detail::require_one_each(priorities.size(), rows.size(), "there must be one priority");
        }
        detail::throw_on_error(
            wg_cell_claim_together(&cell_, rows.size(), rows.data(), 1, targets.data(),
                                   priorities.empty() ? nullptr : priorities.data()));
    }

    // Tells what has become of the claims that the entities made in their last pass, by row.
    Span<const wg_claim_outcome> outcomes() const {
        const wg_claim_outcomes all = all_outcomes();
        return {all.outcomes, all.outcome_count};
    }

    // Lists those who have won the cell's entities since their last pass, by row.
    Span<const wg_claimant> claimants() const {
        const wg_claim_outcomes all = all_outcomes();
        return {all.claimants, all.claimant_count};
    }

    // Gives a column that says how many targets each row has won.
    const uint32_t* won() const { return counts(wg_cell_won); }
    // Gives a column that says how many claimants have won each row.
    const uint32_t* claimed() const { return counts(wg_cell_claimed); }

    // Gives a shared field of the entity that one of outcomes() has won, or else 0. The outcome
    // must be the element of that list, and not a copy.
    template <class T>
    T taken(Field<T> field, const wg_claim_outcome& outcome) const {
        const uintptr_t offset = reinterpret_cast<uintptr_t>(&outcome) -
                                 reinterpret_cast<uintptr_t>(all_outcomes().outcomes);
        T value = T();
        detail::throw_on_error(wg_cell_taken(&cell_, names_.fields.checked(field.index, field.mark),
                                             offset / sizeof outcome, 1, &value));
        return value;
    }

    // Gives a random stream of the entity's. Each call in a tick gives new numbers.
    Random random(size_t row) const {
        wg_random stream;
        detail::throw_on_error(wg_cell_random(&cell_, row, &stream));
        return Random(stream);
    }

    // Gives the first `draws` uniform numbers of each entity's stream: a column of first numbers,
    // then one of second numbers, and so on. It is much faster than a call for each row. Each
    // `stream` can be drawn once in a pass, and 0 is that of random(row).
    std::vector<double> random_columns(size_t draws, uint64_t stream = 0) const {
        std::vector<double> values = columns_for(draws);
        detail::throw_on_error(wg_cell_random_columns_of(&cell_, stream, draws, values.data()));
        return values;
    }

    // Gives such columns with the numbers of a distribution. Integers, counts and indices are
    // exact.
    std::vector<double> random_columns(size_t draws, uint64_t stream,
                                       const Distribution& distribution) const {
        std::vector<double> values = columns_for(draws);
        const wg_distribution raw_distribution = distribution.raw();
        detail::throw_on_error(
            wg_cell_random_columns_from(&cell_, stream, &raw_distribution, draws, values.data()));
        return values;
    }

    // Removes an entity. That takes effect before the next pass that has fresh neighbours, or else
    // when the tick ends.
    void remove(size_t row) const { detail::throw_on_error(wg_cell_remove(&cell_, row)); }
    // Removes many entities, or none if it fails.
    void remove_all(const std::vector<uint32_t>& rows) const {
        detail::throw_on_error(wg_cell_remove_all(&cell_, rows.size(), rows.data()));
    }

    // Adds an entity of the parent's kind. Fields that are not given are 0. It appears before the
    // next pass that has fresh neighbours, or else when the tick ends.
    void spawn(size_t parent_row, const Point& at, Values values = {}) const {
        spawn(kind(), parent_row, at, values);
    }

    // Adds an entity of any kind.
    void spawn(Kind kind, size_t parent_row, const Point& at, Values values = {}) const {
        spawn_one(wg_cell_spawn_kind, kind, parent_row, at.data(), values);
    }

    // Adds one entity of this kind for each of many parents, or none if it fails.
    void spawn_all(const std::vector<uint32_t>& parent_rows, const std::vector<Point>& at,
                   Values values = {}) const {
        spawn_all(kind(), parent_rows, at, values);
    }

    // Adds one entity of any kind for each of many parents, or none if it fails.
    void spawn_all(Kind kind, const std::vector<uint32_t>& parent_rows,
                   const std::vector<Point>& at, Values values = {}) const {
        spawn_many(wg_cell_spawn_kind, kind, parent_rows, &at, values);
    }

    // Adds a copy of the parent as it is now, with its position. Values that are given replace the
    // copied ones.
    void spawn_copy(size_t parent_row, Values values = {}) const {
        spawn_copy(kind(), parent_row, values);
    }

    // Adds a copy that is of any kind. It gets the fields that both kinds have.
    void spawn_copy(Kind kind, size_t parent_row, Values values = {}) const {
        spawn_one(wg_cell_spawn_copies, kind, parent_row, nullptr, values);
    }

    // Adds a copy of the parent at another position.
    void spawn_copy_at(size_t parent_row, const Point& at, Values values = {}) const {
        spawn_copy_at(kind(), parent_row, at, values);
    }

    // Adds a copy that is of any kind, at another position.
    void spawn_copy_at(Kind kind, size_t parent_row, const Point& at, Values values = {}) const {
        spawn_one(wg_cell_spawn_copies, kind, parent_row, at.data(), values);
    }

    // Adds a copy of each of many parents, or none if it fails.
    void spawn_copies(const std::vector<uint32_t>& parent_rows, Values values = {}) const {
        spawn_copies(kind(), parent_rows, values);
    }

    // Adds copies of many parents that are of any kind.
    void spawn_copies(Kind kind, const std::vector<uint32_t>& parent_rows,
                      Values values = {}) const {
        spawn_many(wg_cell_spawn_copies, kind, parent_rows, nullptr, values);
    }

    // Adds copies of many parents at other positions.
    void spawn_copies_at(const std::vector<uint32_t>& parent_rows, const std::vector<Point>& at,
                         Values values = {}) const {
        spawn_copies_at(kind(), parent_rows, at, values);
    }

    // Adds copies of many parents that are of any kind, at other positions.
    void spawn_copies_at(Kind kind, const std::vector<uint32_t>& parent_rows,
                         const std::vector<Point>& at, Values values = {}) const {
        spawn_many(wg_cell_spawn_copies, kind, parent_rows, &at, values);
    }

    // Sends a copy of some plain data from an entity. It arrives in the next tick. The address
    // comes from to_entity(), to_ball() or to_box().
    template <class T>
    void send(size_t row, const wg_address& to, const T& content) const {
        detail::note_message<T, false>(cell_.info.space);
        detail::throw_on_error(wg_cell_send(&cell_, row, &to, &content, sizeof content));
    }

    // Sends one message from each of many rows, or none if it fails.
    template <class T>
    void send_all(const std::vector<uint32_t>& rows, const std::vector<wg_address>& to,
                  const std::vector<T>& contents) const {
        detail::require_one_each(to.size(), rows.size(), "there must be one address");
        detail::require_one_each(contents.size(), rows.size(), "there must be one message");
        detail::note_message<T, false>(cell_.info.space);
        detail::throw_on_error(wg_cell_send_all(&cell_, rows.size(), rows.data(), to.data(),
                                                detail::unpack(contents).data(), sizeof(T)));
    }

    // Lists the messages to these entities, whose contents content_of() reads. They are in order of
    // their rows. Within a row the host's come first, and then the others by source and sequence.
    // They come in the first pass of a tick that runs for the kind.
    Span<const wg_message> messages() const noexcept {
        detail::space_being_read() = cell_.info.space;
        return {cell_.messages, cell_.message_count};
    }

    // Emits a record from an entity. It goes to the space's recording, if that has one.
    template <class T>
    void emit(Records<T> type, size_t row, const typename Records<T>::Record& record) const {
        const uint32_t own = detail::saturated(row);
        detail::throw_on_error(wg_cell_emit(&cell_, type.index, 1, &own, &record, sizeof record));
    }

    // Emits one record from each of many rows.
    template <class T>
    void emit_all(Records<T> type, const std::vector<uint32_t>& rows,
                  const std::vector<T>& records) const {
        detail::require_one_each(records.size(), rows.size(), "there must be one record");
        detail::throw_on_error(wg_cell_emit(&cell_, type.index, rows.size(), rows.data(),
                                            detail::unpack(records).data(), sizeof(T)));
    }

    // Adds a value to a total. The sum is exact, so it does not depend on the order of the values.
    void add_to_total(size_t number, double value) const { add_to_total(number, &value, 1); }
    // Adds `count` values to a total, such as a whole column.
    void add_to_total(size_t number, const double* values, size_t count) const {
        detail::throw_on_error(wg_cell_add_to_total(&cell_, number, values, count));
    }

    // Gives what the passes of this tick have added to a total so far, each in its latest run.
    wg_total total(size_t number) const {
        wg_total total;
        detail::throw_on_error(wg_cell_total(&cell_, number, &total));
        return total;
    }

    // Gives all that the tick before has added to a total.
    wg_total last_total(size_t number) const {
        wg_total total;
        detail::throw_on_error(wg_cell_last_total(&cell_, number, &total));
        return total;
    }

    // Gives the cell for the C interface. In its `fields`, a private one of 256 bytes or more is
    // null until column() has been called for it.
    const wg_cell& view() const noexcept { return cell_; }

private:
    uint32_t index_of(Kind kind) const { return kind.checked_index(names_.kinds); }

    Cell open(const wg_query& wanted) const {
        const wg_cell* view = nullptr;
        detail::throw_on_error(wg_cell_query(&cell_, &wanted, &view));
        return {*view, names_, wanted.kind};
    }

    void claim_targets(size_t row, const wg_target* targets, size_t count, double priority) const {
        const uint32_t claimant = detail::saturated(row);
        detail::throw_on_error(
            wg_cell_claim_together(&cell_, 1, &claimant, count, targets, &priority));
    }

    wg_claim_outcomes all_outcomes() const {
        wg_claim_outcomes all;
        detail::throw_on_error(wg_cell_outcomes(&cell_, &all));
        return all;
    }

    const uint32_t* counts(decltype(&wg_cell_won) function) const {
        const uint32_t* column = nullptr;
        detail::throw_on_error(function(&cell_, &column));
        return column;
    }

    // The library's list ends at the next probe, and a model may well compare two.
    Span<const uint32_t> kept(const wg_slots& found) const {
        if (probe_.use_count() != 1) probe_ = std::make_shared<std::vector<uint32_t>>();
        probe_->assign(found.slots, found.slots + found.count);
        return Span<const uint32_t>(probe_);
    }

    using Spawn = decltype(&wg_cell_spawn_kind);

    Cell(const wg_cell& cell, const detail::SchemaNames& names, uint32_t ghost_kind) noexcept
        : cell_(cell), names_(names), ghost_kind_(ghost_kind) {}

    void spawn_one(Spawn function, Kind kind, size_t parent_row, const double* at,
                   Values values) const {
        const uint32_t parent = detail::saturated(parent_row);
        const auto fields = detail::field_pointers(values, names_.fields, 1);
        detail::Catcher catcher;
        detail::throw_on_error(catcher.rethrow(
            function(&cell_, kind.checked_index(names_.kinds), 1, &parent, at, fields.data())));
        detail::mark_stored(values);
    }

    void spawn_many(Spawn function, Kind kind, const std::vector<uint32_t>& parents,
                    const std::vector<Point>* at, Values values) const {
        const size_t count = parents.size();
        const auto positions =
            at ? detail::packed(*at, cell_.dimensions, count) : std::vector<double>();
        const auto fields = detail::field_pointers(values, names_.fields, count);
        detail::Catcher catcher;
        detail::throw_on_error(catcher.rethrow(
            function(&cell_, kind.checked_index(names_.kinds), count, parents.data(),
                     at ? positions.data() : nullptr, fields.data())));
        detail::mark_stored(values);
    }

    [[noreturn]] void refuse_column(size_t field) const {
        throw Error(WG_INVALID_ARGUMENT,
                    names_.kinds.label(cell_.kind) + " has no " + names_.fields.label(field));
    }

    [[noreturn]] void refuse_ghost_column(size_t field) const {
        throw Error(WG_INVALID_ARGUMENT, "ghosts need a radius and a shared field, and those of " +
                                             names_.kinds.label(ghost_kind_) + " have no " +
                                             names_.fields.label(field));
    }

    std::vector<double> columns_for(size_t draws) const {
        if (size() > 0 && draws > SIZE_MAX / size())
            throw Error(WG_INVALID_ARGUMENT, "too many draws");
        return std::vector<double>(draws * size());
    }

    static size_t checked(size_t index, size_t count, const char* refusal) {
        if (index >= count) throw Error(WG_INVALID_ARGUMENT, refusal);
        return index;
    }

    size_t checked_axis(size_t axis) const {
        return checked(axis, cell_.dimensions,
                       "the space has no such axis: for one entity's position, use point(row) or "
                       "ghost_point(slot)");
    }

    Point point_in(const double* const* columns, size_t index) const noexcept {
        const double z = cell_.dimensions == 3 ? columns[2][index] : 0;
        return {{columns[0][index], columns[1][index], z}};
    }

    const wg_cell& cell_;
    const detail::SchemaNames& names_;
    uint32_t ghost_kind_;
    mutable std::shared_ptr<std::vector<uint32_t>> probe_;
};

}  // namespace worldgate

#endif
