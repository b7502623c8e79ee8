// What a model declares: its fields, its kinds of entity and the passes of its tick.
#ifndef WORLDGATE_SCHEMA_HPP
#define WORLDGATE_SCHEMA_HPP

#include <algorithm>
#include <string>
#include <type_traits>
#include <vector>

#include "fields.hpp"
#include "grid.hpp"
#include "handles.hpp"
#include "objects.hpp"
#include "pass_method.hpp"
#include "records.hpp"

namespace worldgate {

namespace detail {

template <class T>
using IfNotKinds = typename std::enable_if<!std::is_convertible<T, std::vector<Kind>>::value>::type;

}  // namespace detail

// The declarations of a model: its fields, its kinds and the passes of its tick. Without kinds,
// there is one that has every field. Without passes, a tick calls `cell_tick` once for each cell
// and kind. A space copies its schema, and checks it then.
class Schema {
public:
    // Adds a field of plain data that only its entity reads.
    template <class T>
    Field<T> add(const std::string& name) {
        return declare<T>(name, false);
    }

    // Adds a field that neighbours may read. Only these are copied to ghosts.
    template <class T>
    Field<T> add_shared(const std::string& name) {
        return declare<T>(name, true);
    }

    // Adds a field that holds an object of any class, at an address that stays. Ranks, checkpoints
    // and CellSpace::state_hash need T to have `std::string save() const`, and a static `load(const
    // std::string&)` that returns a T or a `std::unique_ptr<T>`. So does a birth that copies its
    // mother.
    template <class T>
    ObjectField<T> add_object(const std::string& name) {
        return declare_object<T>(name, detail::ObjectCode<T>::without_copy());
    }

    // Does what add_object() does, but a birth that copies its mother uses T's copy constructor.
    template <class T>
    ObjectField<T> add_copyable_object(const std::string& name) {
        return declare_object<T>(name, detail::ObjectCode<T>::with_copy());
    }

    // Adds a kind that has these fields, beside an id and a position. Kinds may have fields in
    // common.
    Kind add_kind(const std::string& name, const std::vector<AnyField>& fields = {}) {
        std::vector<uint32_t> numbers;
        numbers.reserve(fields.size());
        for (const AnyField& field : fields) {
            numbers.push_back(
                static_cast<uint32_t>(names_.fields.checked(field.index, field.mark)));
        }
        fields_of_kinds_.push_back(numbers);
        reaches_.emplace_back();
        return {names_.kinds, names_.kinds.add(name)};
    }

    // Gives each entity of a kind a reach of its own, from 0 to `most`. The field must be shared. A
    // space without a radius takes twice the greatest `most` as that.
    void set_reach(Kind kind, Field<double> field, double most) {
        reaches_[kind.checked_index(names_.kinds)] = checked_reach(field, most);
    }

    // Gives such a reach to every kind that has the field and no other reach.
    void set_reach(Field<double> field, double most) { common_reach_ = checked_reach(field, most); }

    // Adds a pass at the end of the tick, for some kinds or else for all. Its function takes a
    // `Cell&`. That is a member of the State, as in `add_pass("push", &Fluid::push)`, or else a
    // lambda or a plain function. A space keeps one copy of a lambda, which several threads call at
    // once.
    template <class Function, class = detail::IfNotKinds<Function>>
    Pass add_pass(const std::string& name, Function function, const std::vector<Kind>& kinds = {}) {
        return declare_pass(name, detail::PassMethod::of_cells(std::move(function)), kinds, 0);
    }

    // Adds a pass that calls the State's `cell_tick`.
    Pass add_pass(const std::string& name, const std::vector<Kind>& kinds = {}) {
        return declare_pass(name, {}, kinds, 0);
    }

    // Does what add_pass() does, with fresh neighbours: the tick's moves, births and removals so
    // far take effect before the pass.
    template <class Function, class = detail::IfNotKinds<Function>>
    Pass add_fresh_pass(const std::string& name, Function function,
                        const std::vector<Kind>& kinds = {}) {
        return declare_pass(name, detail::PassMethod::of_cells(std::move(function)), kinds,
                            WG_FRESH_NEIGHBOURS);
    }

    // Adds a pass with fresh neighbours that calls the State's `cell_tick`.
    Pass add_fresh_pass(const std::string& name, const std::vector<Kind>& kinds = {}) {
        return declare_pass(name, {}, kinds, WG_FRESH_NEIGHBOURS);
    }

    // Lays a lattice of sites over the space. In 2D the last size is left out. `reach` is how many
    // sites away from its own an entity or a site may read.
    void set_grid(const std::array<size_t, 3>& sites, double spacing, const Point& origin = {},
                  size_t reach = 1) {
        grid_ = {{sites[0], sites[1], sites[2]},
                 spacing,
                 {origin[0], origin[1], origin[2]},
                 reach,
                 nullptr,
                 0};
        has_grid_ = true;
    }

    // Adds a layer, which has one number for each site of the grid. All are 0 at first.
    template <class T>
    Layer<T> add_layer(const std::string& name, Beyond beyond = Beyond::value(0)) {
        return declare_layer<T>(name, {nullptr, 0, beyond.flags, beyond.constant, 0});
    }

    // Adds a layer in which the library keeps the number of entities at each site, of some kinds or
    // else of the first.
    template <class T>
    Layer<T> add_count_layer(const std::string& name, const std::vector<Kind>& kinds = {}) {
        return declare_layer<T>(
            name, {nullptr, 0, 0, 0, kinds.empty() ? 1 : mask_of(kinds, names_.kinds)});
    }

    // Lets entities draw one of the sites where a layer is 0: see Cell::empty_site.
    void list_empty_sites(AnyLayer layer) {
        layers_[layer.checked_index(names_.layers)].flags |= WG_LAYER_LISTS_EMPTY_SITES;
    }

    // Adds a pass that calls update(tile) for each tile of the grid, on several threads at once,
    // and writes some layers.
    Pass add_grid_pass(const std::string& name, TileFunction update,
                       const std::vector<AnyLayer>& written) {
        const uint64_t layers = mask_of(written, names_.layers);
        const Pass pass = declare_pass(name, detail::PassMethod(std::move(update)), {}, 0);
        passes_.back().layers = layers;
        return pass;
    }

    // Adds a type of link that only the entity it comes from has.
    LinkType add_one_way_links(const std::string& name) {
        return declare_links(name, WG_LINKS_ONE_WAY, 0, 0);
    }

    // Adds a type of link that both entities have, each with its own copy of the fields.
    LinkType add_links(const std::string& name) {
        return declare_links(name, WG_LINKS_TWO_WAY, 0, 0);
    }

    // Adds a type of two-way link, which the library keeps between exactly those entities that
    // touch. The schema must not have several kinds.
    LinkType add_contact_links(const std::string& name) {
        has_contacts_without_kinds_ = true;
        return declare_links(name, WG_LINKS_OF_CONTACT, 0, 0);
    }

    // Adds such links of contact between the entities of two kinds, which may be the same.
    LinkType add_contact_links(const std::string& name, Kind one, Kind other) {
        return declare_links(name, WG_LINKS_OF_CONTACT, one.checked_index(names_.kinds),
                             other.checked_index(names_.kinds));
    }

    // Adds a field of plain data that each link of a type has.
    template <class T>
    Field<T> add(LinkType type, const std::string& name) {
        const uint32_t number = type.checked_index(names_.link_types);
        detail::NameList& names = names_.link_fields[number];
        const size_t traits = link_fields_[number].add<T>(name, false);
        const size_t index = names.add(name, traits ^ names_.link_types.mark(number));
        return {index, names.mark(index)};
    }

    // Names the first total that has no name yet, and gives its number for add_to_total.
    size_t add_total(const std::string& name) {
        total_names_.push_back(name);
        return total_names_.size() - 1;
    }

    // Adds a type of record that passes can emit. A struct must declare its members, with
    // WG_DESCRIBE.
    template <class T>
    Records<T> add_records(const std::string& name) {
        record_types_.emplace_back(detail::record_name<T>(name), sizeof(T));
        return {static_cast<uint32_t>(record_types_.size() - 1)};
    }

    // Makes the model only a network. The library then places each entity by its id, and ignores
    // the position that it is spawned with.
    void drop_positions() noexcept { has_positions_ = false; }

    // Makes a group that runs `turns` times in each tick. It calls `add_passes()` at once, and the
    // group has the passes and groups which that adds.
    template <class Body>
    void repeat(uint64_t turns, Body&& add_passes) {
        declare_group({0, 0, WG_REPEAT_TIMES, 0, turns}, add_passes);
    }

    // Makes a group as repeat() does. It runs until the sum that it adds to a total in one turn is
    // 0. The run fails if `most_turns` are not enough.
    template <class Body>
    void repeat_until_zero(size_t total, uint64_t most_turns, Body&& add_passes) {
        declare_group({0, 0, WG_REPEAT_UNTIL_ZERO, detail::saturated(total), most_turns},
                      add_passes);
    }

    // Makes a group as repeat() does. It runs `rounds` times, and each entity acts in one of them:
    // see Cell::acting.
    template <class Body>
    void in_rounds(uint64_t rounds, Body&& add_passes) {
        declare_group({0, 0, WG_REPEAT_ROUNDS, 0, rounds}, add_passes);
    }

    // Lists the fields for the C interface, with each one's type after its name. The names point
    // into this object.
    std::vector<wg_field> fields() const { return fields_.raw(); }

private:
    template <class State>
    friend class CellSpace;

    // These are for the C interface too, and point into this object.
    std::vector<wg_field> link_fields(size_t type) const { return link_fields_[type].raw(); }
    // They lack their fields.
    std::vector<wg_link_type> link_types() const {
        if (has_contacts_without_kinds_ && names_.kinds.size() > 1) {
            throw Error(WG_INVALID_ARGUMENT, "with several kinds, links of contact must name two");
        }
        std::vector<wg_link_type> types = link_types_;
        for (size_t index = 0; index < types.size(); ++index) {
            types[index].name = names_.link_types.name(index).c_str();
        }
        return types;
    }
    std::vector<const char*> total_names() const {
        std::vector<const char*> names;
        names.reserve(total_names_.size());
        for (const std::string& name : total_names_) names.push_back(name.c_str());
        return names;
    }
    std::vector<wg_record_type> record_types() const {
        std::vector<wg_record_type> types;
        types.reserve(record_types_.size());
        for (const auto& type : record_types_) types.push_back({type.first.c_str(), type.second});
        return types;
    }
    bool has_positions() const noexcept { return has_positions_; }
    std::vector<wg_kind> kinds() const {
        std::vector<wg_kind> kinds(fields_of_kinds_.size());
        for (size_t index = 0; index < kinds.size(); ++index) {
            kinds[index].name = names_.kinds.name(index).c_str();
            kinds[index].fields = fields_of_kinds_[index].data();
            kinds[index].field_count = fields_of_kinds_[index].size();
        }
        if (kinds.empty() && common_reach_.most != 0) {
            kinds.push_back({"entity", all_fields_.data(), all_fields_.size(), 0, 0});
        }
        for (size_t index = 0; index < kinds.size(); ++index) give_reach(index, kinds[index]);
        return kinds;
    }
    std::vector<wg_pass> passes() const {
        std::vector<wg_pass> passes = passes_;
        for (size_t index = 0; index < passes.size(); ++index) {
            passes[index].name = names_.passes.name(index).c_str();
        }
        return passes;
    }
    std::vector<wg_object_field> objects(wg_world* world) const {
        std::vector<wg_object_field> objects = objects_;
        for (wg_object_field& code : objects) code.user = world;
        return objects;
    }
    const std::vector<wg_group>& groups() const noexcept { return groups_; }
    std::vector<wg_layer> layers() const {
        if (!has_grid_ && !layers_.empty()) {
            throw Error(WG_INVALID_ARGUMENT, "the schema has layers, but set_grid was not called");
        }
        std::vector<wg_layer> layers = layers_;
        for (size_t index = 0; index < layers.size(); ++index) {
            layers[index].name = names_.layers.name(index).c_str();
        }
        return layers;
    }
    // It is null without a grid, and lacks the layers.
    const wg_grid* grid() const noexcept { return has_grid_ ? &grid_ : nullptr; }

    // These two include the kind and the pass that the schema may have left out.
    detail::SchemaNames names() const {
        detail::SchemaNames names = names_;
        if (names.kinds.size() == 0) names.kinds.add("entity");
        if (names.passes.size() == 0) names.passes.add("cell_tick");
        return names;
    }
    std::vector<detail::PassMethod> methods() const {
        return methods_.empty() ? std::vector<detail::PassMethod>(1) : methods_;
    }

    struct Reach {
        uint32_t field;
        double most;  // 0 stands for none.
    };

    Reach checked_reach(Field<double> field, double most) const {
        if (most == 0) throw Error(WG_INVALID_ARGUMENT, "the greatest reach must be above 0");
        return {static_cast<uint32_t>(names_.fields.checked(field.index, field.mark)), most};
    }

    void give_reach(size_t index, wg_kind& kind) const {
        Reach reach = index < reaches_.size() ? reaches_[index] : Reach();
        const uint32_t* const end = kind.fields + kind.field_count;
        if (reach.most == 0 && std::find(kind.fields, end, common_reach_.field) != end) {
            reach = common_reach_;
        }
        kind.reach_field = reach.field;
        kind.max_reach = reach.most;
    }

    template <class T>
    Field<T> declare(const std::string& name, bool shared) {
        const size_t index = names_.fields.add(name, fields_.add<T>(name, shared));
        all_fields_.push_back(static_cast<uint32_t>(index));
        return {index, names_.fields.mark(index)};
    }

    template <class T>
    ObjectField<T> declare_object(const std::string& name, wg_object_field code) {
        code.field = detail::saturated(fields_.size());
        objects_.push_back(code);
        fields_.add_object(name);
        const size_t index = names_.fields.add(name, sizeof(T) << 8 | WG_OBJECT);
        all_fields_.push_back(static_cast<uint32_t>(index));
        return ObjectField<T>({index, names_.fields.mark(index)});
    }

    template <class T>
    Layer<T> declare_layer(const std::string& name, wg_layer layer) {
        static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8, "a layer holds numbers");
        static_assert(!std::is_same<T, bool>::value, "a layer of bool could be given other values");
        layer.scalar = detail::scalar_of<T>();
        layers_.push_back(layer);
        return {names_.layers, names_.layers.add(name, layer.scalar)};
    }

    LinkType declare_links(const std::string& name, uint32_t linking, uint32_t one,
                           uint32_t other) {
        link_types_.push_back({nullptr, nullptr, 0, linking, {one, other}});
        link_fields_.emplace_back();
        names_.link_fields.emplace_back("link field");
        return {names_.link_types, names_.link_types.add(name)};
    }

    // The library refuses a schema with more kinds or layers than a mask has bits.
    template <class Handle>
    static uint64_t mask_of(const std::vector<Handle>& handles, const detail::NameList& names) {
        uint64_t mask = 0;
        for (const Handle& handle : handles)
            mask |= uint64_t{1} << handle.checked_index(names) % 64;
        return mask;
    }

    Pass declare_pass(const std::string& name, const detail::PassMethod& method,
                      const std::vector<Kind>& kinds, uint64_t flags) {
        wg_pass pass = {};
        pass.flags = flags;
        pass.kinds = mask_of(kinds, names_.kinds);
        passes_.push_back(pass);
        methods_.push_back(method);
        return {names_.passes, names_.passes.add(name)};
    }

    template <class Body>
    void declare_group(wg_group group, Body& add_passes) {
        // An outer group comes before those inside it.
        const size_t index = groups_.size();
        group.first_pass = detail::saturated(passes_.size());
        groups_.push_back(group);
        add_passes();
        groups_[index].pass_count = detail::saturated(passes_.size() - group.first_pass);
    }

    detail::SchemaNames names_;
    detail::FieldList fields_;
    std::vector<wg_object_field> objects_;
    std::vector<std::vector<uint32_t>> fields_of_kinds_;
    std::vector<uint32_t> all_fields_;  // Those of the kind that the schema may have left out.
    std::vector<Reach> reaches_;        // One for each kind.
    Reach common_reach_ = {};
    std::vector<wg_pass> passes_;
    std::vector<detail::PassMethod> methods_;
    std::vector<wg_group> groups_;
    wg_grid grid_ = {};
    bool has_grid_ = false;
    std::vector<wg_layer> layers_;
    std::vector<wg_link_type> link_types_;
    bool has_contacts_without_kinds_ = false;
    std::vector<detail::FieldList> link_fields_;  // One list for each link type.
    std::vector<std::string> total_names_;
    std::vector<std::pair<std::string, size_t>> record_types_;  // Each name and size.
    bool has_positions_ = true;
};

}  // namespace worldgate

#endif
