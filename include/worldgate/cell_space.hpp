// Entities in cells that split, merge and appear as load moves. See docs/cells.md.
#ifndef WORLDGATE_CELL_SPACE_HPP
#define WORLDGATE_CELL_SPACE_HPP

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "table.hpp"
#include "user_state.hpp"
#include "world.hpp"

namespace worldgate {

// The settings of a cell space, starting from the defaults. Give at least radius or cell_size.
struct octree_params : wg_octree_params {
    // Sets every member to its default.
    octree_params() : wg_octree_params() { wg_octree_params_init(this, sizeof(wg_octree_params)); }
};

// Entities in space, divided among cells that tick in parallel. Each cell worker owns one State,
// whose members user_state.hpp describes. A model whose passes are all plain functions needs none,
// and uses `CellSpace<>`. The space ticks whenever its World's clock moves to a later iteration.
// All but run() and get_tick() works between ticks, from any thread but a background one.
template <class State = UserState>
class CellSpace {
    using Values = std::initializer_list<FieldValues>;

public:
    // Makes an empty space. Copies of `arguments` go to the constructor of each State, or to its
    // first members if it is an aggregate. Use `std::ref` or `std::cref` to share one.
    template <class... Arguments>
    CellSpace(World& world, const wg_octree_params& params, const Schema& schema,
              Arguments... arguments)
        : dimensions_(params.dimensions) {
        wg_status status = WG_OK;
        try {
            model_.reset(new detail::Model);
            model_->world = world.handle();
            model_->create = [=]() -> void* { return detail::new_state<State>(0, arguments...); };
            model_->names = schema.names();
            model_->methods = schema.methods();
            status = create(world, params, schema);
        } catch (...) {
            if (params.transport) leave_ranks(world, params);
            throw;
        }
        finish(status);
    }
    CellSpace(const CellSpace&) = delete;
    CellSpace& operator=(const CellSpace&) = delete;
    // Shuts the space down, and destroys its entities.
    ~CellSpace() {
        // It is refused while callbacks run, as when one has called exit(). They need the model.
        if (wg_space_destroy(space_) != WG_OK) static_cast<void>(model_.release());
    }

    // Sets a callback that runs on the driving thread after each tick. It may use the space, and
    // may replace itself. An empty function sets none.
    void after_tick(std::function<void()> callback) {
        model_->after_tick =
            callback ? std::make_shared<std::function<void()>>(std::move(callback)) : nullptr;
    }

    // Moves the World's clock on by one iteration, `ticks` times, with no steps.
    Outcome run(uint64_t ticks) {
        wg_outcome outcome = WG_FINISHED;
        finish(wg_space_run(space_, ticks, &outcome));
        return static_cast<Outcome>(outcome);
    }

    // Moves the entities of all ranks to rank 0, where they can be read until the next tick. In a
    // single process it does nothing.
    void gather() { finish(wg_space_gather(space_)); }
    // Gives the number of this process among the ranks. In a single process that is 0.
    unsigned rank() const { return read<uint32_t>(wg_space_rank); }

    // Calls `body()` once for the whole space, from code that runs on every rank, such as the
    // callback of after_tick().
    template <class Body>
    void once(Body&& body) const {
        if (rank() == 0) body();
    }

    // Deinitialises every cell and ends every worker. The entities can still be read.
    void shut_down() { finish(wg_space_shut_down(space_)); }

    // Adds an entity, with an id that no living one has. Fields that are not given are 0. The space
    // must have only one kind.
    void spawn(uint64_t id, const Point& at, Values values = {}) {
        finish_giving(values,
                      wg_space_spawn(space_, 1, &id, at.data(), pointers(values, 1).data()));
    }

    // Adds an entity of one of several kinds.
    void spawn(Kind kind, uint64_t id, const Point& at, Values values = {}) {
        finish_giving(values, wg_space_spawn_kind(space_, index_of(kind), 1, &id, at.data(),
                                                  pointers(values, 1).data()));
    }

    // Adds many entities, or none if it fails. Each field that is given needs a value for each.
    void spawn_all(const std::vector<uint64_t>& ids, const std::vector<Point>& at,
                   Values values = {}) {
        finish_giving(values,
                      wg_space_spawn(space_, ids.size(), ids.data(), packed(at, ids.size()).data(),
                                     pointers(values, ids.size()).data()));
    }

    // Adds many entities of one of several kinds.
    void spawn_all(Kind kind, const std::vector<uint64_t>& ids, const std::vector<Point>& at,
                   Values values = {}) {
        finish_giving(values, wg_space_spawn_kind(space_, index_of(kind), ids.size(), ids.data(),
                                                  packed(at, ids.size()).data(),
                                                  pointers(values, ids.size()).data()));
    }

    // Adds an entity with an id above all that were ever used, and gives that id.
    uint64_t spawn_fresh(const Point& at, Values values = {}) {
        return give_fresh(values, wg_space_spawn_fresh, size_t{1}, at.data(),
                          pointers(values, 1).data());
    }

    // Adds an entity of one of several kinds with such an id, and gives that id.
    uint64_t spawn_fresh(Kind kind, const Point& at, Values values = {}) {
        return give_fresh(values, wg_space_spawn_fresh_kind, index_of(kind), size_t{1}, at.data(),
                          pointers(values, 1).data());
    }

    // Adds many entities with the ids above all that were ever used, and gives the first of those.
    uint64_t spawn_fresh_all(const std::vector<Point>& at, Values values = {}) {
        return give_fresh(values, wg_space_spawn_fresh, at.size(), packed(at, at.size()).data(),
                          pointers(values, at.size()).data());
    }

    // Adds many entities of one of several kinds with such ids, and gives the first of those.
    uint64_t spawn_fresh_all(Kind kind, const std::vector<Point>& at, Values values = {}) {
        return give_fresh(values, wg_space_spawn_fresh_kind, index_of(kind), at.size(),
                          packed(at, at.size()).data(), pointers(values, at.size()).data());
    }

    // Removes an entity. Like every call that reads or changes one, it throws WG_NOT_FOUND for an
    // id that none has.
    void remove(uint64_t id) { finish(wg_space_remove(space_, 1, &id)); }
    // Removes many entities, or none if it fails.
    void remove_all(const std::vector<uint64_t>& ids) {
        finish(wg_space_remove(space_, ids.size(), ids.data()));
    }

    // Sets an entity's position.
    void move(uint64_t id, const Point& to) {
        finish(wg_space_set(space_, 1, &id, to.data(), nullptr));
    }

    // Sets the positions of many entities, or of none if it fails.
    void move_all(const std::vector<uint64_t>& ids, const std::vector<Point>& to) {
        finish(
            wg_space_set(space_, ids.size(), ids.data(), packed(to, ids.size()).data(), nullptr));
    }

    // Sets some fields of an entity, as in `set(id, {speed(2.0)})`.
    void set(uint64_t id, Values values) {
        finish_giving(values, wg_space_set(space_, 1, &id, nullptr, pointers(values, 1).data()));
    }

    // Sets some fields of many entities, or of none if it fails.
    void set_all(const std::vector<uint64_t>& ids, Values values) {
        finish_giving(values, wg_space_set(space_, ids.size(), ids.data(), nullptr,
                                           pointers(values, ids.size()).data()));
    }

    // Tells whether an entity has this id.
    bool contains(uint64_t id) const {
        const wg_status status = wg_space_get(space_, 1, &id, nullptr, nullptr);
        if (status != WG_NOT_FOUND) finish(status);
        return status == WG_OK;
    }

    // Gives the number of entities.
    size_t size() const { return read<size_t>(wg_space_ids, nullptr, size_t{0}); }
    // Gives the number of entities of a kind.
    size_t size(Kind kind) const {
        return read<size_t>(wg_space_ids_of_kind, index_of(kind), nullptr, size_t{0});
    }

    // Lists every id, ascending.
    std::vector<uint64_t> ids() const { return read_ids(wg_space_ids); }
    // Lists the ids of one kind, ascending.
    std::vector<uint64_t> ids(Kind kind) const {
        return read_ids(wg_space_ids_of_kind, index_of(kind));
    }

    // Lists the ascending ids of the entities in a region, which comes from to_ball() or to_box().
    // The space must have only one kind.
    std::vector<uint64_t> ids_in(const wg_address& region) const {
        return ids_in(only_kind(), region);
    }

    // Lists the ascending ids of a kind's entities in a region.
    std::vector<uint64_t> ids_in(Kind kind, const wg_address& region) const {
        return read_ids(wg_space_ids_in, index_of(kind), &region);
    }

    // Lists the ids of up to `count` entities that are `within` a distance of a point. The nearest
    // come first, and of those that are equally near, the lowest ids. The space must have only one
    // kind.
    std::vector<uint64_t> nearest(const Point& to, size_t count, double within = HUGE_VAL) const {
        return nearest(only_kind(), to, count, within);
    }

    // Lists the ids of the nearest among the entities of a kind.
    std::vector<uint64_t> nearest(Kind kind, const Point& to, size_t count,
                                  double within = HUGE_VAL) const {
        std::vector<uint64_t> ids((std::min)(count, size(kind)));
        ids.resize(read<size_t>(wg_space_nearest, index_of(kind), to.data(), within, ids.data(),
                                ids.size()));
        return ids;
    }

    // Gives an entity's kind.
    Kind kind_of(uint64_t id) const { return kinds_of({id})[0]; }
    // Gives the kinds of many entities.
    std::vector<Kind> kinds_of(const std::vector<uint64_t>& ids) const {
        std::vector<uint32_t> numbers(ids.size());
        finish(wg_space_kinds_of(space_, ids.size(), ids.data(), numbers.data()));
        std::vector<Kind> kinds;
        kinds.reserve(ids.size());
        for (const uint32_t number : numbers) kinds.emplace_back(model_->names.kinds, number);
        return kinds;
    }

    // Gives an entity's position, which is inside the periodic box.
    Point position(uint64_t id) const {
        Point point = {};
        finish(wg_space_get(space_, 1, &id, point.data(), nullptr));
        return point;
    }

    // Gives the positions of many entities.
    std::vector<Point> positions(const std::vector<uint64_t>& ids) const {
        std::vector<double> coordinates(ids.size() * dimensions_);
        finish(wg_space_get(space_, ids.size(), ids.data(), coordinates.data(), nullptr));
        std::vector<Point> points(ids.size());
        for (size_t index = 0; index < ids.size(); ++index) {
            std::copy_n(&coordinates[index * dimensions_], dimensions_, points[index].data());
        }
        return points;
    }

    // Gives one field of an entity.
    template <class T>
    T get(uint64_t id, Field<T> field) const {
        T value = T();
        read_field(&id, 1, field, &value);
        return value;
    }

    // Gives one field of many entities. It is faster than a call for each.
    template <class T>
    std::vector<T> get_all(const std::vector<uint64_t>& ids, Field<T> field) const {
        std::vector<detail::Unpacked<T>> values(ids.size());
        read_field(ids.data(), ids.size(), field, values.data());
        return detail::repack<T>(std::move(values));
    }

    // Gives an entity's object, or null if it has none. The host may change it between ticks.
    template <class T>
    T* get(uint64_t id, ObjectField<T> field) const {
        return get(id, field.addresses());
    }

    // Gives the objects of many entities.
    template <class T>
    std::vector<T*> get_all(const std::vector<uint64_t>& ids, ObjectField<T> field) const {
        return get_all(ids, field.addresses());
    }

    // Makes a link from one id to another. Fields that are not given are 0, and a link that exists
    // gets the new values.
    void link(LinkType type, uint64_t from, uint64_t to, Values values = {}) {
        link_all(type, {from}, {to}, values);
    }

    // Makes a link from each of `from` to the id at the same place in `to`.
    void link_all(LinkType type, const std::vector<uint64_t>& from, const std::vector<uint64_t>& to,
                  Values values = {}) {
        detail::require_one_each(to.size(), from.size(), "there must be one partner");
        const uint32_t number = index_of(type);
        const auto fields =
            detail::field_pointers(values, model_->names.link_fields[number], from.size());
        finish(wg_space_link(space_, number, from.size(), from.data(), to.data(), fields.data()));
    }

    // Breaks a link, if it exists.
    void unlink(LinkType type, uint64_t from, uint64_t to) { unlink_all(type, {from}, {to}); }
    // Breaks the links that link_all() would make.
    void unlink_all(LinkType type, const std::vector<uint64_t>& from,
                    const std::vector<uint64_t>& to) {
        detail::require_one_each(to.size(), from.size(), "there must be one partner");
        finish(wg_space_unlink(space_, index_of(type), from.size(), from.data(), to.data()));
    }

    // Lists the ascending ids that an entity's links lead to.
    std::vector<uint64_t> partners(LinkType type, uint64_t id) const {
        return read_list<uint64_t>(
            [&](uint64_t* ids, size_t room) { return read_links(type, id, room, ids, nullptr); });
    }

    // Gives one field of an entity's links, in the order of partners().
    template <class T>
    std::vector<T> link_values(LinkType type, uint64_t id, Field<T> field) const {
        const detail::NameList& names = model_->names.link_fields[index_of(type)];
        const size_t index = names.checked(field.index, field.mark);
        std::vector<void*> fields(names.size());
        return detail::repack<T>(read_list<detail::Unpacked<T>>([&](void* values, size_t room) {
            fields[index] = values;
            return read_links(type, id, room, nullptr, fields.data());
        }));
    }

    // Sends a copy of some plain data from the host. It arrives in the next tick. The address comes
    // from to_entity(), to_ball() or to_box().
    template <class T>
    void send(const wg_address& to, const T& content) {
        detail::note_message<T, false>(space_);
        finish(wg_space_send(space_, &to, &content, sizeof content));
    }

    // Sends one message to each of many addresses.
    template <class T>
    void send_all(const std::vector<wg_address>& to, const std::vector<T>& contents) {
        if (contents.size() != to.size()) {
            throw Error(WG_INVALID_ARGUMENT, "each address needs one message");
        }
        detail::note_message<T, false>(space_);
        finish(wg_space_send_all(space_, to.size(), to.data(), detail::unpack(contents).data(),
                                 sizeof(T)));
    }

    // Declares a type of message, which is optional. If all types are declared before a restore,
    // that refuses a file with another type. Otherwise content_of() does, in the next tick.
    template <class T>
    void declare_message() {
        finish(wg_space_declare_message(space_, detail::describe_part<T>("a message").c_str()));
    }

    // Gives the area of the cell that ticked an entity last. A new entity has none, and so it
    // throws WG_NOT_FOUND.
    CellInfo owner(uint64_t id) const { return CellInfo(read<wg_cell_info>(wg_space_owner, id)); }

    // Lists the live cells, with their areas and loads.
    std::vector<wg_live_cell> cells() const {
        return read_list<wg_live_cell>([&](wg_live_cell* cells, size_t room) {
            return read<size_t>(wg_space_cells, cells, room);
        });
    }

    // Gives the space's counters.
    wg_cell_stats stats() const {
        wg_cell_stats stats;
        finish(wg_space_stats(space_, &stats, sizeof stats));
        return stats;
    }

    // Gives this rank's sites of a layer, with no copy. In a single process those are all sites.
    // They can be read and written between ticks, for as long as the space lives.
    template <class T>
    Sites<T> layer(Layer<T> which) const {
        const uint32_t index = which.checked_index(model_->names.layers);
        return Sites<T>(read<wg_layer_view>(wg_space_layer, index));
    }

    // Gives rank 0 a copy of all sites of a layer, with x running fastest. All ranks must call it.
    template <class T>
    std::vector<T> gather(Layer<T> which) const {
        std::vector<T> values(rank() == 0 ? sites_ : 0);
        const uint32_t index = which.checked_index(model_->names.layers);
        finish(wg_space_gather_layer(space_, index, values.data(), values.size() * sizeof(T)));
        return values;
    }

    // Gives a copy of the entities, or of other results. On several ranks all call it: rank 0 gets
    // all rows, the others get none, and no entity moves.
    Table table(const Selection& selection = Selection()) const {
        wg_table* table = nullptr;
        finish(selection.lend(
            [&](const wg_selection* raw) { return wg_space_table(space_, raw, &table); }));
        return Table(table);
    }

    // Records the run from now on, in a path that ends in `.parquet`, or in `.pvd` for ParaView. It
    // has a frame every so many ticks, with all plain fields of the entities.
    void record(const std::string& path, uint64_t every = 10) {
        finish(wg_space_record(space_, path.c_str(), every, nullptr, 0));
    }

    // Records the run from now on, with only the fields of these names.
    void record(const std::string& path, uint64_t every, std::vector<std::string> fields) {
        const detail::OptionalNames names(std::move(fields));
        finish(wg_space_record(space_, path.c_str(), every, names.pointers().data(), names.size()));
    }
    // Records the last tick, and waits until the files are whole. So do shut_down() and the
    // destructor, which can only log an error.
    void end_recording() { finish(wg_space_end_recording(space_)); }

    // Lets a restore take a checkpoint that lacks a field. The entities then get this value.
    template <class T>
    void set_restore_default(Field<T> field, const typename std::remove_cv<T>::type& value) {
        finish(wg_space_set_restore_default(space_, index_of(field), &value, sizeof value));
    }

    // Lets a restore take a checkpoint that lacks a field of objects. The entities then have none.
    template <class T>
    void set_restore_default(ObjectField<T> field) {
        finish(wg_space_set_restore_default(space_, index_of(field.addresses()), nullptr, 0));
    }

    // Lets a restore pass over a stored field that the model lacks.
    void drop_stored_field(const std::string& name) {
        finish(wg_space_drop_stored_field(space_, name.c_str()));
    }

    // Gives all that the last tick has added to a total.
    wg_total total(size_t number) const { return read<wg_total>(wg_space_total, number); }
    // Gives a hash of every entity, which does not depend on the layout.
    uint64_t state_hash() const {
        uint64_t hash = 0;
        detail::Catcher catcher;
        finish(catcher.rethrow(wg_space_state_hash(space_, &hash)));
        return hash;
    }

    // Gives the number of completed ticks, which is also the number of a tick that is running.
    uint64_t get_tick() const { return read<uint64_t>(wg_space_get_tick); }
    // Gives the handle for the C interface. This object still owns it.
    wg_space* handle() const noexcept { return space_; }

private:
    // The other ranks are waiting for this one. The library refuses a call without a schema, tells
    // them so, and releases the transport.
    static void leave_ranks(World& world, const wg_octree_params& params) noexcept {
        wg_cell_callbacks callbacks = {};
        callbacks.size = sizeof callbacks;
        wg_space* none = nullptr;
        wg_space_create_from_schema(world.handle(), &params, nullptr, &callbacks, &none);
    }

    // It throws only before the library has taken the transport over.
    wg_status create(World& world, const wg_octree_params& params, const Schema& schema) {
        const wg_cell_callbacks callbacks = model_->template callbacks<State>();
        const std::vector<wg_field> fields = schema.fields();
        const std::vector<wg_kind> kinds = schema.kinds();
        std::vector<wg_pass> passes = schema.passes();
        for (size_t pass = 0; pass < passes.size(); ++pass) {
            if (model_->methods[pass].tile_function())
                passes[pass].tile_tick = detail::Model::tile_tick;
        }
        const std::vector<wg_layer> layers = schema.layers();
        wg_grid grid = schema.grid() ? *schema.grid() : wg_grid();
        grid.layers = layers.data();
        grid.layer_count = layers.size();
        sites_ = grid.sites[0] * grid.sites[1] * (dimensions_ == 3 ? grid.sites[2] : 1);
        const std::vector<wg_object_field> objects = schema.objects(world.handle());
        std::vector<wg_link_type> link_types = schema.link_types();
        std::vector<std::vector<wg_field>> link_fields(link_types.size());
        for (size_t type = 0; type < link_types.size(); ++type) {
            link_fields[type] = schema.link_fields(type);
            link_types[type].fields = link_fields[type].data();
            link_types[type].field_count = link_fields[type].size();
        }
        const std::vector<const char*> total_names = schema.total_names();
        wg_schema lists = {};
        lists.size = sizeof lists;
        lists.fields = fields.data();
        lists.field_count = fields.size();
        lists.kinds = kinds.data();
        lists.kind_count = kinds.size();
        lists.passes = passes.data();
        lists.pass_count = passes.size();
        lists.groups = schema.groups().data();
        lists.group_count = schema.groups().size();
        lists.objects = objects.data();
        lists.object_count = objects.size();
        lists.grid = schema.grid() ? &grid : nullptr;
        lists.link_types = link_types.data();
        lists.link_type_count = link_types.size();
        const std::vector<wg_record_type> record_types = schema.record_types();
        lists.record_types = record_types.data();
        lists.record_type_count = record_types.size();
        lists.total_names = total_names.data();
        lists.total_name_count = total_names.size();
        lists.flags = WG_ASKS_FOR_COLUMNS | (schema.has_positions() ? 0 : WG_NO_POSITIONS);
        return wg_space_create_from_schema(world.handle(), &params, &lists, &callbacks, &space_);
    }

    void finish(wg_status status) const {
        if (status != WG_OK) detail::rethrow_on_error(model_->world, status);
    }

    // For a call that is given these values, and takes over the objects among them.
    void finish_giving(Values values, wg_status status) {
        finish(status);
        detail::mark_stored(values);
    }

    template <class Function, class... Arguments>
    uint64_t give_fresh(Values values, Function function, Arguments... arguments) {
        uint64_t first_id = 0;
        finish_giving(values, function(space_, arguments..., &first_id));
        return first_id;
    }

    template <class T, class Function, class... Arguments>
    T read(Function function, Arguments... arguments) const {
        T result;
        finish(function(space_, arguments..., &result));
        return result;
    }

    // `fill(values, room)` gives the length of the whole list, and writes that if it fits.
    template <class T, class Fill>
    static std::vector<T> read_list(Fill fill) {
        // A short list takes one call.
        constexpr size_t first_room = 64;
        // Another thread may change the list between asking for its length and reading it.
        for (std::vector<T> values(first_room);;) {
            const size_t room = values.size();
            values.resize(fill(values.data(), room));
            if (values.size() <= room) return values;
        }
    }

    template <class Function, class... Arguments>
    std::vector<uint64_t> read_ids(Function function, Arguments... arguments) const {
        return read_list<uint64_t>([&](uint64_t* ids, size_t room) {
            return read<size_t>(function, arguments..., ids, room);
        });
    }

    Kind only_kind() const {
        if (model_->names.kinds.size() > 1) {
            throw Error(WG_INVALID_ARGUMENT, "the space has several kinds, so name one");
        }
        return {model_->names.kinds, 0};
    }

    uint32_t index_of(Kind kind) const { return kind.checked_index(model_->names.kinds); }
    uint32_t index_of(AnyField field) const {
        return static_cast<uint32_t>(model_->names.fields.checked(field.index, field.mark));
    }
    uint32_t index_of(LinkType type) const { return type.checked_index(model_->names.link_types); }

    // Gives the number of the entity's links.
    size_t read_links(LinkType type, uint64_t id, size_t room, uint64_t* partners,
                      void* const* fields) const {
        size_t starts[2] = {};
        finish(wg_space_links(space_, index_of(type), 1, &id, starts, room, partners, fields));
        return starts[1];
    }

    std::vector<double> packed(const std::vector<Point>& points, size_t count) const {
        return detail::packed(points, dimensions_, count);
    }

    std::vector<const void*> pointers(Values values, size_t count) const {
        return detail::field_pointers(values, model_->names.fields, count);
    }

    void read_field(const uint64_t* ids, size_t count, AnyField field, void* values) const {
        std::vector<void*> fields(model_->names.fields.size());
        fields[model_->names.fields.checked(field.index, field.mark)] = values;
        finish(wg_space_get(space_, count, ids, nullptr, fields.data()));
    }

    std::unique_ptr<detail::Model> model_;
    size_t dimensions_;
    size_t sites_ = 0;
    wg_space* space_ = nullptr;
};

}  // namespace worldgate

#endif
