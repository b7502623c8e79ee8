// Results as tables. See docs/results.md.
#ifndef WORLDGATE_TABLE_HPP
#define WORLDGATE_TABLE_HPP

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "fields.hpp"

namespace worldgate {

namespace detail {

// Some names as the C interface takes them, which is null if there is no list.
class OptionalNames {
public:
    OptionalNames() = default;
    explicit OptionalNames(std::vector<std::string> names)
        : names_(std::move(names)), is_given_(true) {}

    size_t size() const noexcept { return names_.size(); }

    // They point into this object. An empty list has a null entry, so that its own address is not.
    std::vector<const char*> pointers() const {
        std::vector<const char*> pointers(is_given_ ? size() + 1 : 0);
        for (size_t index = 0; index < size(); ++index) pointers[index] = names_[index].c_str();
        return pointers;
    }

private:
    std::vector<std::string> names_;
    bool is_given_ = false;
};

}  // namespace detail

// The rows and the columns of a table. By default those are all entities and all plain fields.
class Selection {
public:
    // Selects all entities, in order of id.
    Selection() = default;
    // Selects the entities of the kind with this name, with only its fields.
    static Selection kind(const std::string& name) { return {WG_TABLE_ENTITIES, &name}; }
    // Selects the links of the type with this name, in order of both ids.
    static Selection links(const std::string& type) { return {WG_TABLE_LINKS, &type}; }
    // Selects the sites of the grid.
    static Selection sites() { return {WG_TABLE_SITES, nullptr}; }
    // Selects the totals that have names, with a row for each tick so far.
    static Selection totals() { return {WG_TABLE_TOTALS, nullptr}; }

    // Selects the same rows, with only these fields, layers or totals.
    Selection only(std::vector<std::string> names) const {
        Selection narrower = *this;
        narrower.fields_ = detail::OptionalNames(std::move(names));
        return narrower;
    }

    // \private It gives what `call(const wg_selection*)` gives.
    template <class Call>
    wg_status lend(Call&& call) const {
        const std::vector<const char*> fields = fields_.pointers();
        const wg_selection raw = {subject_, has_name_ ? name_.c_str() : nullptr,
                                  fields.empty() ? nullptr : fields.data(), fields_.size()};
        return call(&raw);
    }

private:
    Selection(uint32_t subject, const std::string* name)
        : subject_(subject), name_(name ? *name : ""), has_name_(name != nullptr) {}

    uint32_t subject_ = WG_TABLE_ENTITIES;
    std::string name_;
    bool has_name_ = false;
    detail::OptionalNames fields_;
};

// A copy of some results, in named columns. It never changes, and copies of it share its memory.
class Table {
public:
    // Takes over a handle of the C interface.
    explicit Table(wg_table* table) : table_(table, wg_table_destroy) {
        size_t count = 0;
        detail::throw_on_error(wg_table_size(table, &rows_, &count));
        columns_.resize(count);
        for (size_t index = 0; index < count; ++index) {
            detail::throw_on_error(wg_table_column(table, index, &columns_[index]));
        }
    }

    // Gives the number of rows.
    size_t rows() const noexcept { return rows_; }
    // Lists the columns, with their names, types and values.
    const std::vector<wg_column>& columns() const noexcept { return columns_; }

    // Gives a column's numbers, row after row. T must be its type, and those that are absent are 0.
    // They are valid for as long as the table, which must therefore have a name.
    template <class T>
    Span<const T> values(const std::string& name) const& {
        static_assert(std::is_arithmetic<T>::value, "a column holds numbers");
        const wg_column& column = columns_[index_of(name)];
        if (!holds<T>(column)) {
            throw Error(WG_INVALID_ARGUMENT, "column \"" + name + "\" has another type");
        }
        const size_t length = column.list_length > 0 ? column.list_length : 1;
        return {static_cast<const T*>(column.values), rows_ * length};
    }

    // \private The numbers of a temporary table would be gone at once.
    template <class T>
    void values(const std::string& name) const&& = delete;

    // Tells what one row of a column such as "kind" stands for.
    std::string label(const std::string& name, size_t row) const {
        if (row >= rows_) throw Error(WG_INVALID_ARGUMENT, "the table has no such row");
        const auto number = static_cast<size_t>(values<int16_t>(name)[row]);
        const char* text = nullptr;
        detail::throw_on_error(wg_table_label(handle(), index_of(name), number, &text));
        return text;
    }

    // Writes the table to one Parquet file.
    void write_parquet(const std::string& path) const {
        detail::throw_on_error(wg_table_write_parquet(handle(), path.c_str()));
    }

    // Writes the table to one CSV file, as wg_table_write_csv describes.
    void write_csv(const std::string& path) const {
        detail::throw_on_error(wg_table_write_csv(handle(), path.c_str()));
    }

    // Fills in a `struct ArrowArrayStream`, which the caller must release.
    void export_to(void* arrow_array_stream) const {
        detail::throw_on_error(wg_table_export(handle(), arrow_array_stream));
    }

    // Gives the handle for the C interface. This object still owns it.
    wg_table* handle() const noexcept { return table_.get(); }

private:
    // A bool and a long double both have the scalar WG_U8, but not every byte can be read as one.
    template <class T>
    static bool holds(const wg_column& column) noexcept {
        if (std::is_same<T, bool>::value) return column.is_bool != 0;
        return !std::is_same<T, long double>::value && column.scalar == detail::scalar_of<T>();
    }

    size_t index_of(const std::string& name) const {
        for (size_t index = 0; index < columns_.size(); ++index) {
            if (name == columns_[index].name) return index;
        }
        throw Error(WG_INVALID_ARGUMENT, "the table has no column \"" + name + '"');
    }

    std::shared_ptr<wg_table> table_;
    size_t rows_ = 0;
    std::vector<wg_column> columns_;
};

}  // namespace worldgate

#endif
