// Reads a text file as lines of values, however they are separated, and names the place of
// any fault.
#pragma once

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace traffic {

inline std::optional<double> to_number(std::string_view text) {
    if (!text.empty() && text.front() == '+') text.remove_prefix(1);
    double value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end) return std::nullopt;
    return value;
}

inline std::string to_text(double number) {
    char text[32];
    std::snprintf(text, sizeof text, "%.15g", number);
    return text;
}

// Shortened, and without control characters that a terminal would act on.
inline std::string in_quotes(std::string_view text) {
    std::string shown(text.substr(0, 60));
    std::replace_if(
        shown.begin(), shown.end(), [](unsigned char c) { return c < ' '; }, ' ');
    return "'" + shown + (text.size() > shown.size() ? "...'" : "'");
}

// The text from the start of `first` to the end of `last`, two parts of one line.
inline std::string_view span(std::string_view first, std::string_view last) {
    return {first.data(), static_cast<std::size_t>(last.data() - first.data()) + last.size()};
}

class TextTable {
public:
    static constexpr std::size_t kMaxBytes = 1'000'000'000;

    explicit TextTable(std::string path) : path_(std::move(path)) {
        const auto close = [](std::FILE* file) { std::fclose(file); };
        const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path_.c_str(), "rb"),
                                                               close);
        if (!file) fail_file(std::strerror(errno));
        char block[1 << 16];
        while (const std::size_t size = std::fread(block, 1, sizeof block, file.get())) {
            if (std::memchr(block, 0, size)) fail_file("not plain text; save it as UTF-8");
            if (text_.size() + size > kMaxBytes) {
                fail_file("larger than the limit of " + std::to_string(kMaxBytes) + " bytes");
            }
            text_.append(block, size);
        }
        if (std::ferror(file.get())) fail_file(std::strerror(errno));
        if (text_.compare(0, 3, "\xEF\xBB\xBF") == 0) at_ = 3;
    }

    // Moves to the next line that has values. Returns false at the end of the file.
    bool next_line() {
        while (at_ < text_.size()) {
            const std::size_t begin = at_;
            while (at_ < text_.size() && text_[at_] != '\n' && text_[at_] != '\r') ++at_;
            line_ = std::string_view(text_).substr(begin, at_ - begin);
            at_ += text_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
            ++line_number_;
            split();
            if (!values_.empty()) return true;
        }
        return false;
    }

    std::string_view line() const { return line_; }
    const std::vector<std::string_view>& values() const { return values_; }

    // Drops the first `bytes` of this line.
    void skip(std::size_t bytes) {
        line_.remove_prefix(bytes);
        split();
    }

    // The value in `column`, which must be a number from `low` to `high`.
    double number(std::size_t column, const char* what, double low, double high) const {
        if (column >= values_.size())
            fail(std::string(what) + " is missing from " + in_quotes(line_));
        const std::optional<double> value = to_number(values_[column]);
        if (value && *value >= low && *value <= high) return *value;
        const std::string subject = std::string(what) + " " + in_quotes(values_[column]);
        if (value)
            fail(subject + " is outside the limits, " + to_text(low) + " to " + to_text(high));
        const std::string advice = subject + " is not a number; write it like 1234.5";
        if (values_[column].find(',') == std::string_view::npos) fail(advice);
        // The fault may be elsewhere: one space in a line of commas makes those part of a value.
        fail(advice + ", and do not mix commas with other separators in " + in_quotes(line_));
    }

    std::int64_t whole_number(std::size_t column, const char* what, double high) const {
        const double value = number(column, what, 0, high);
        if (value != std::floor(value)) {
            fail(std::string(what) + " " + in_quotes(values_[column]) + " is not a whole number");
        }
        return static_cast<std::int64_t>(value);
    }

    [[noreturn]] void fail(const std::string& cause) const {
        throw std::runtime_error(path_ + ":" + std::to_string(line_number_) + ": " + cause);
    }

    [[noreturn]] void fail_file(const std::string& cause) const {
        throw std::runtime_error(path_ + ": " + cause);
    }

private:
    static bool is_separator(char c) {
        return c == ' ' || c == '\t' || c == ';' || c == ':' || c == ',' || c == '"' || c == '|';
    }

    void split() {
        values_.clear();
        bool other_separators = false;
        for (std::size_t begin = 0, end = 0; begin < line_.size(); ++begin) {
            if (is_separator(line_[begin])) continue;
            if (!values_.empty()) {
                if (line_[begin] == '~' && to_number(values_[0])) break;  // a comment after a row
                other_separators = other_separators || line_.substr(end, begin - end).find(',') ==
                                                           std::string_view::npos;
            }
            for (end = begin; end < line_.size() && !is_separator(line_[end]);) ++end;
            values_.push_back(line_.substr(begin, end - begin));
            begin = end;
        }
        if (line_.find(',') != std::string_view::npos) join_commas(other_separators);
    }

    // A comma between digits is part of the value when that is quoted, or when the line has other
    // separators. To split "0,5" or "1,800" would shift the columns unnoticed.
    void join_commas(bool other_separators) {
        const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
        std::vector<std::string_view> joined;
        for (const std::string_view value : values_) {
            if (!joined.empty()) {
                std::string_view& last = joined.back();
                const bool quoted = last.data() != line_.data() && last.data()[-1] == '"';
                if ((other_separators || quoted) && is_digit(last.back()) && is_digit(value[0]) &&
                    span(last, value).substr(last.size(), 2) == std::string{',', value[0]}) {
                    last = span(last, value);
                    continue;
                }
            }
            joined.push_back(value);
        }
        values_ = std::move(joined);
    }

    std::string path_, text_;
    std::size_t at_ = 0, line_number_ = 0;
    std::string_view line_;
    std::vector<std::string_view> values_;
};

}  // namespace traffic
