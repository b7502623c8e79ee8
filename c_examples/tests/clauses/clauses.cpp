// Loops with clauses, and states that derive from UserState.
#include <memory>
#include <mutex>
#include <string>

#include "../../market.h"
#include "harness.h"
#include "throws.h"

namespace {

using namespace worldgate;

// A loop uses no more workers than there are cores, unless it is told of more.
Config crowd(unsigned threads) {
    Config config(threads);
    config.cores = threads;
    return config;
}

void the_market_has_the_same_bits_on_any_threads() {
    const auto after_a_week = [](unsigned threads) {
        market::Market market(3000);
        market::Exchange exchange(crowd(threads));
        while (market.day < 7) exchange.trade_for_a_day(market);
        return market;
    };
    const market::Market one = after_a_week(1);
    CHECK(one.sales > 1000 && one.price != 100 && one.turnover.size() == 97);
    for (const unsigned threads : {2, 8, 64}) {
        const market::Market many = after_a_week(threads);
        CHECK(many.price == one.price && many.highest_belief == one.highest_belief);
        CHECK(many.sales == one.sales && many.beliefs == one.beliefs);
        CHECK(many.turnover == one.turnover);
    }
}

void clauses_agree_with_a_plain_loop() {
    World world(crowd(5));
    for (const size_t count : {0, 1, 2, 63, 64, 65, 1000, 16385, 300001}) {
        long long sum = 7, least = 5, most = -5;
        bool any = false;
        std::string digits = "x", expected = "x";
        std::vector<std::unique_ptr<size_t>> thirds(1);
        PerWorker<size_t> visits(world.threads());
        world.parallel_for(
            count,
            [](size_t index, long long& total, long long& low, long long& high, bool& found,
               std::string& text, Appender<std::unique_ptr<size_t>>& list, size_t& mine) {
                const auto value = static_cast<long long>(index);
                total += value;
                low = std::min(low, 9 - value);
                high = std::max(high, value - 9);
                found = found || index == 64;
                text += static_cast<char>('0' + index % 10);
                if (index % 3 == 0) list.emplace_back(new size_t(index));
                ++mine;
            },
            sum_into(sum), min_into(least), max_into(most),
            reduce_into(any, false, std::logical_or<bool>()),
            reduce_into(digits, "", std::plus<std::string>()), append_to(thirds), visits);

        const auto n = static_cast<long long>(count);
        CHECK(sum == 7 + n * (n - 1) / 2 && any == (count > 64));
        CHECK(least == std::min(5LL, 10 - n) && most == std::max(-5LL, n - 10));
        for (size_t at = 0; at < count; ++at) expected += static_cast<char>('0' + at % 10);
        CHECK(digits == expected && thirds.size() == 1 + (count + 2) / 3);
        for (size_t at = 1; at < thirds.size(); ++at) CHECK(*thirds[at] == 3 * (at - 1));
        size_t visited = 0;
        for (unsigned worker = 0; worker < visits.size(); ++worker) visited += visits[worker];
        CHECK(visited == count);
    }
}

// The lengths are those that docs/openmp.md promises.
void a_sum_is_grouped_by_its_length_alone() {
    World world(crowd(3));
    const auto term = [](size_t index) { return 1 / static_cast<double>(index + 1); };
    const std::pair<size_t, size_t> lengths[] = {{1000, 16}, {100000, 257}, {1000000, 977}};
    for (const auto& cut : lengths) {
        double expected = 0;
        for (size_t begin = 0; begin < cut.first; begin += cut.second) {
            double part = 0;
            for (size_t at = begin; at < std::min(cut.first, begin + cut.second); ++at)
                part += term(at);
            expected += part;
        }
        const auto check = [&] {
            double sum = 0;
            const auto add = [&](size_t index, double& part) { part += term(index); };
            world.parallel_for(cut.first, add, sum_into(sum));
            CHECK(sum == expected);
        };
        check();
        world.step([&](unsigned) { check(); }, [&](Turn&) { check(); });
    }
}

void a_loop_can_read_the_vector_that_it_appends_to() {
    World world(crowd(4));
    std::vector<int> ages = {0};
    for (int round = 0; round < 14; ++round) {
        const auto breed = [&](size_t index, Appender<int>& born) {
            born.push_back(ages[index] + 1);
        };
        world.parallel_for(ages.size(), breed, append_to(ages));
    }
    CHECK(ages.size() == 1 << 14);
    for (unsigned at = 0; at < ages.size(); ++at) CHECK(ages[at] == __builtin_popcount(at));
}

void a_failed_loop_changes_no_target() {
    World world(crowd(4));
    int sum = 3;
    std::vector<int> list = {1};
    const auto body = [](size_t index, int& part, Appender<int>& items) {
        if (index == 900) throw Token{5};
        ++part;
        items.push_back(2);
    };
    const auto loop = [&] { world.parallel_for(1000, body, sum_into(sum), append_to(list)); };
    CHECK(token_from(loop) == 5);
    CHECK(sum == 3 && list.size() == 1);
}

void wrong_loops_are_refused_and_the_world_goes_on() {
    World world(2);
    PerWorker<int> one(1), two(2, 5);
    const auto count = [](size_t, int& mine) { ++mine; };
    CHECK(throws_error(WG_INVALID_ARGUMENT, "too few workers",
                       [&] { world.parallel_for(10, count, one); }));
    CHECK(
        throws_error(WG_INVALID_ARGUMENT, "negative", [&] { world.parallel_for(-1, count, two); }));
    CHECK(throws_error(WG_INVALID_ARGUMENT, "negative",
                       [&] { world.parallel_for(-1, [](size_t) {}); }));
    world.parallel_for(10, count, two);
    CHECK(two[0] + two[1] == 20);
}

void the_lock_works_with_the_standard_guards() {
    World world(crowd(4));
    Lock a, b;
    long count = 0;
    world.run_for(200, [&](unsigned worker) {
        const std::scoped_lock both(worker % 2 ? a : b, worker % 2 ? b : a);
        ++count;
    });
    const std::unique_lock<Lock> held(a);
    CHECK(count == 800 && !std::unique_lock<Lock>(a, std::try_to_lock));
}

struct Derived : UserState {
    bool ready = false;
    void initialise_cell(const CellInfo&) override { ready = true; }
    void cell_tick(Cell& cell) const { cell.add_to_total(0, ready ? 1 : -1); }
};

void a_derived_state_gets_its_callbacks() {
    World world(1);
    octree_params params;
    params.cell_size = 10;
    CellSpace<Derived> space(world, params, Schema());
    space.spawn(1, {0, 0, 0});
    space.run(1);
    CHECK(space.total(0).sum == 1 && space.cells().at(0).load == 1);
}

}  // namespace

HARNESS_MAIN(CASE(the_market_has_the_same_bits_on_any_threads),
             CASE(clauses_agree_with_a_plain_loop), CASE(a_sum_is_grouped_by_its_length_alone),
             CASE(a_loop_can_read_the_vector_that_it_appends_to),
             CASE(a_failed_loop_changes_no_target),
             CASE(wrong_loops_are_refused_and_the_world_goes_on),
             CASE(the_lock_works_with_the_standard_guards),
             CASE(a_derived_state_gets_its_callbacks))
