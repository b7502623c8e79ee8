// What the three TNTP files share: metadata, comments, titles and column headers.
#pragma once

#include <cctype>
#include <cstdint>
#include <utility>

#include "text_table.h"

namespace traffic {

// Lower-case letters and digits only, without anything in brackets: "Init node (id)" gives
// "initnode".
inline std::string plain_name(std::string_view text) {
    std::string name;
    for (const unsigned char c : text.substr(0, text.find_first_of("(["))) {
        if (std::isalnum(c)) name += static_cast<char>(std::tolower(c));
    }
    return name;
}

// A column that the reader needs.
struct Column {
    const char* what;
    std::size_t index;  // the standard one, until a header gives another
    std::vector<std::string_view> names;
    bool is_optional = false;  // a header that lacks it moves it past every row's end
};

class TntpFile : public TextTable {
public:
    using TextTable::TextTable;

    bool is_comment() const { return values()[0][0] == '~' || values()[0][0] == '#'; }
    bool is_metadata() const { return values()[0][0] == '<'; }

    // Whether this line is `<tag> value`. If so, the value becomes column 0.
    bool take_tag(std::string_view tag) {
        const std::size_t close = line().find('>');
        if (close == std::string_view::npos || plain_name(line().substr(0, close)) != tag) {
            return false;
        }
        skip(close + 1);
        return true;
    }

    // Calls `on_metadata` for each line of metadata and `on_row` for each row. Any text may stand
    // above the first row, and a header there moves `columns`.
    template <class OnMetadata, class OnRow>
    void read_rows(std::vector<Column>& columns, OnMetadata on_metadata, OnRow on_row) {
        std::size_t width = 0, header_width = 0;
        while (next_line()) {
            if (is_metadata()) {
                on_metadata();
            } else if (width == 0 && (is_comment() || !is_mostly_numbers())) {
                header_width = read_header(columns).value_or(header_width);
            } else if (!is_comment()) {
                // Runs of separators count as one, so an empty value would shift the rest.
                if (width == 0) width = std::max(values().size(), has_hole() ? header_width : 0);
                if (values().size() != width) {
                    fail("expected " + std::to_string(width) + " values but found " +
                         std::to_string(values().size()) + " in " + in_quotes(line()));
                }
                on_row();
            }
        }
    }

private:
    bool is_mostly_numbers() const {
        const std::size_t numbers = std::count_if(values().begin(), values().end(), [](auto value) {
            return to_number(value.substr(0, value.find(','))).has_value();
        });
        return numbers >= 2 && numbers * 2 > values().size();
    }

    bool has_hole() const {
        const std::string_view row = span(values().front(), values().back());
        const auto has = [&](const char* hole) { return row.find(hole) != std::string_view::npos; };
        return has(",,") || has(";;") || has("\t\t");
    }

    // The names on this line. A space may also stand inside one, as in "Free Flow Time (min)".
    std::vector<std::string> header_names() const {
        const std::string_view words = span(values().front(), values().back());
        const bool only_spaces = words.find_first_of("\t,;|") == std::string_view::npos;
        std::vector<std::string> names;
        const char* last_end = nullptr;
        for (const std::string_view word : values()) {
            const std::string name = plain_name(word);
            const bool continues = name == "node" || name == "id" || name == "flow" ||
                                   name == "time" || name == "limit" || name == "type" ||
                                   word[0] == '(' || word.back() == ')';
            const bool after_space =
                !names.empty() && last_end + 1 == word.data() && *last_end == ' ';
            if (after_space && (continues || !only_spaces)) {
                names.back() += word;
            } else if (!name.empty()) {
                names.emplace_back(word);
            }
            last_end = word.data() + word.size();
        }
        for (std::string& name : names) name = plain_name(name);
        return names;
    }

    // If this line is a header, moves `columns` to where it has them and returns its width.
    std::optional<std::size_t> read_header(std::vector<Column>& columns) const {
        const std::vector<std::string> names = header_names();
        std::vector<Column> found = columns;
        std::vector<const char*> missing;
        bool moved = false;
        for (Column& column : found) {
            const auto name = std::find_first_of(names.begin(), names.end(), column.names.begin(),
                                                 column.names.end());
            if (name == names.end() && column.is_optional) {
                column.index = SIZE_MAX;
            } else if (name == names.end()) {
                missing.push_back(column.what);
                moved |= column.index >= names.size();
            } else {
                const auto index = static_cast<std::size_t>(name - names.begin());
                moved |= std::exchange(column.index, index) != index;
            }
        }
        if (missing.size() > 1) return std::nullopt;
        if (!missing.empty() && moved)
            fail(std::string("the header has no column for ") + missing[0]);
        columns = found;
        return names.size();
    }
};

}  // namespace traffic
