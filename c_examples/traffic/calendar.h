// Items filed by the second at which they are due. Filing and taking cost constant time.
#pragma once

#include <algorithm>
#include <climits>
#include <map>
#include <utility>
#include <vector>

namespace traffic {

template <class Item>
class Calendar {
public:
    // `second` is later than any that has been taken.
    void add(int second, const Item& item) {
        if (second / kPage != page_) {
            later_pages_[second / kPage].emplace_back(second, item);
            return;
        }
        slots_[second % kPage].push_back(item);
        first_ = std::min(first_, second % kPage);
    }

    // The next second to take, or INT_MAX if there is none. It may be earlier than any item.
    int next() {
        while (first_ < kPage && slots_[first_].empty()) ++first_;
        if (first_ < kPage) return page_ * kPage + first_;
        return later_pages_.empty() ? INT_MAX : later_pages_.begin()->first * kPage;
    }

    // `second` is no later than next().
    std::vector<Item> take(int second) {
        if (second / kPage != page_) {
            page_ = second / kPage;
            if (const auto page = later_pages_.extract(page_)) {
                for (const auto& [due, item] : page.mapped()) add(due, item);
            }
        }
        return std::exchange(slots_[second % kPage], {});
    }

private:
    // Only the current page has a slot for each second, so a long queue needs no long array.
    static constexpr int kPage = 2048;

    std::vector<std::vector<Item>> slots_ = std::vector<std::vector<Item>>(kPage);
    std::map<int, std::vector<std::pair<int, Item>>> later_pages_;
    int page_ = 0;
    int first_ = kPage;  // the slots before it are empty
};

}  // namespace traffic
