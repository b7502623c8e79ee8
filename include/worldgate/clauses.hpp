// What a loop can be given after its body: reductions, lists to append to, and scratch space.
//
// Such a loop is cut into parts that depend only on its length. Each part has its own partial
// results, which are joined in order at the end, so the threads do not show in the outcome.
//
// A clause has a `Value`, which the body gets by reference, and these members:
//
//     void prepare(threads, parts);
//     Local open(worker, part);    // has `value`, and close() for the end of the part
//     void finish();               // once all parts have succeeded
#ifndef WORLDGATE_CLAUSES_HPP
#define WORLDGATE_CLAUSES_HPP

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include "error.hpp"

namespace worldgate {

// One T for each worker of a World, on cache lines of its own. As a clause of World::parallel_for,
// it gives the body the T of the worker that runs it.
template <class T>
class PerWorker {
public:
    // Makes a T for each of this many workers, such as World::threads.
    explicit PerWorker(unsigned workers = 0) : slots_(workers) {}
    // Makes a copy of `value` for each of this many workers.
    PerWorker(unsigned workers, const T& value) : slots_(workers, Slot{value, {}}) {}

    // Gives the number of workers.
    unsigned size() const noexcept { return static_cast<unsigned>(slots_.size()); }
    // Gives a worker's T.
    T& operator[](size_t worker) noexcept { return slots_[worker].value; }
    // Gives a worker's T, to read.
    const T& operator[](size_t worker) const noexcept { return slots_[worker].value; }

    // \cond
    // These make it a clause.
    using Value = T;
    struct Local {
        T& value;
        void close() {}
    };
    void prepare(unsigned threads, size_t) const {
        if (size() < threads) throw Error(WG_INVALID_ARGUMENT, "a PerWorker has too few workers");
    }
    Local open(unsigned worker, size_t) { return {(*this)[worker]}; }
    void finish() const {}
    // \endcond

private:
    struct Slot {
        T value;
        char gap[128];  // Before C++17 a vector ignores alignas.
    };
    std::vector<Slot> slots_;
};

namespace detail {
template <class T>
class Append;
}

// What the body of a loop gets for append_to().
template <class T>
class Appender {
public:
    // \private Only a loop makes one.
    Appender() = default;
    // \private A body must take it by reference, and so it has no copies.
    Appender(Appender&&) noexcept = default;

    // Appends an item.
    void push_back(T item) { items_.push_back(std::move(item)); }
    // Appends an item that is made from these arguments.
    template <class... Arguments>
    void emplace_back(Arguments&&... arguments) {
        items_.emplace_back(std::forward<Arguments>(arguments)...);
    }

private:
    friend class detail::Append<T>;
    std::vector<T> items_;
};

namespace detail {

template <class T, class Join>
class Reduce {
public:
    using Value = T;

    Reduce(T& target, T identity, Join join)
        : target_(target), identity_{std::move(identity)}, join_(std::move(join)) {}

    // The value is on the worker's stack, where the compiler can keep it in a register.
    struct Local {
        T value;
        T& result;
        void close() { result = std::move(value); }
    };
    void prepare(unsigned, size_t parts) { results_.assign(parts, identity_); }
    Local open(unsigned, size_t part) {
        return {std::move(results_[part].value), results_[part].value};
    }
    void finish() {
        T total = std::move(target_);
        for (Box& result : results_) total = join_(std::move(total), std::move(result.value));
        target_ = std::move(total);
    }

private:
    struct Box {
        T value;  // In a std::vector<bool>, parts would share a word.
    };
    T& target_;
    Box identity_;
    Join join_;
    std::vector<Box> results_;
};

template <class T>
class Append {
    struct Stretch {
        std::vector<T>* items;
        std::ptrdiff_t begin, end;
        std::ptrdiff_t so_far() const { return items->end() - items->begin(); }
    };

public:
    using Value = Appender<T>;

    explicit Append(std::vector<T>& target) : target_(target) {}

    struct Local {
        Appender<T>& value;
        Stretch& stretch;
        void close() { stretch.end = stretch.so_far(); }
    };
    void prepare(unsigned threads, size_t parts) {
        lists_ = PerWorker<Appender<T>>(threads);
        stretches_.resize(parts);
    }
    Local open(unsigned worker, size_t part) {
        Stretch& stretch = stretches_[part];
        stretch.items = &lists_[worker].items_;
        stretch.begin = stretch.so_far();
        return {lists_[worker], stretch};
    }
    void finish() {
        for (const Stretch& stretch : stretches_) {
            const auto items = std::make_move_iterator(stretch.items->begin());
            target_.insert(target_.end(), items + stretch.begin, items + stretch.end);
        }
    }

private:
    std::vector<T>& target_;
    PerWorker<Appender<T>> lists_;
    std::vector<Stretch> stretches_;
};

struct Add {
    template <class T>
    T operator()(T a, T b) const {
        a += b;
        return a;
    }
};
struct Least {
    template <class T>
    T operator()(T a, T b) const {
        return b < a ? b : a;
    }
};
struct Most {
    template <class T>
    T operator()(T a, T b) const {
        return a < b ? b : a;
    }
};

// Items in a part: 64 parts for a short loop, and up to 1,024 for a long one. Changing this would
// change the last bits of users' sums.
inline size_t part_length(size_t count) noexcept {
    const size_t parts = (std::min<size_t>)((std::max<size_t>)(count / 256, 64), 1024);
    return count == 0 ? 1 : (count - 1) / parts + 1;
}

template <class Clause>
using ValueOf = typename std::decay<Clause>::type::Value;

// Making one evaluates a pack from left to right. nvcc garbles a braced pack in a function call.
struct InTurn {
    InTurn(std::initializer_list<int>) noexcept {}
};

template <class Body, class... Locals>
void run_part(Body& body, size_t begin, size_t end, Locals... locals) {
    for (size_t index = begin; index < end; ++index) body(index, locals.value...);
    InTurn{0, (locals.close(), 0)...};
}

}  // namespace detail

// Gives a clause for World::parallel_for that reduces with any function. Each part of the loop
// starts from `identity`. At the end, `target = join(target, part)` is done for each part in order.
template <class T, class Join>
detail::Reduce<T, Join> reduce_into(T& target, typename std::decay<T>::type identity, Join join) {
    return {target, std::move(identity), std::move(join)};
}

// Gives a clause whose parameter the body adds to. The sum is then added to the target.
template <class T>
detail::Reduce<T, detail::Add> sum_into(T& target) {
    return {target, T(), {}};
}

// Gives a clause whose parameter the body lowers. The target's earlier value counts too.
template <class T>
detail::Reduce<T, detail::Least> min_into(T& target) {
    return {target, target, {}};
}

// Gives a clause whose parameter the body raises. The target's earlier value counts too.
template <class T>
detail::Reduce<T, detail::Most> max_into(T& target) {
    return {target, target, {}};
}

// Gives a clause for which the body gets an Appender. The target grows after the loop, in the order
// of a plain loop.
template <class T>
detail::Append<T> append_to(std::vector<T>& target) {
    return detail::Append<T>(target);
}

}  // namespace worldgate

#endif
