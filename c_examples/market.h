// A market in which traders take their idea of a fair price from those they know. Each day has
// two loops with shared results, and gives the same bits on any number of threads.
#pragma once

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <vector>
#include <worldgate.hpp>

namespace market {

struct Order {
    unsigned good;
    double amount;  // negative for a sale
};

struct Market {
    std::vector<std::vector<uint32_t>> contacts;
    std::vector<double> beliefs, next_beliefs;
    std::vector<Order> book;
    std::unordered_map<unsigned, double> turnover;  // of each good, over all days
    double price = 100, highest_belief = 0;
    uint64_t day = 0, sales = 0;

    explicit Market(uint32_t traders) : contacts(traders), beliefs(traders), next_beliefs(traders) {
        for (uint32_t trader = 0; trader < traders; ++trader) {
            worldgate::Random random(1, trader, 0);
            beliefs[trader] = 50 + 100 * random.uniform();
            contacts[trader].resize(3 + random() % 12);
            for (uint32_t& other : contacts[trader]) other = random() % traders;
        }
    }

    size_t traders() const { return beliefs.size(); }

    // A trader moves toward the median of its contacts. `heard` is scratch space.
    double reconsider(size_t trader, std::vector<double>& heard) {
        heard.clear();
        for (const uint32_t other : contacts[trader]) heard.push_back(beliefs[other]);
        const auto median = heard.begin() + (heard.end() - heard.begin()) / 2;
        std::nth_element(heard.begin(), median, heard.end());
        const double whim = 20 * (worldgate::Random(2, trader, day).uniform() - 0.5);
        return next_beliefs[trader] = 0.5 * beliefs[trader] + 0.4 * *median + 0.1 * price + whim;
    }

    // Only those who are far from the mean belief trade.
    bool wants_to_trade(size_t trader, double mean, Order& order) const {
        order = {static_cast<unsigned>(trader % 97), next_beliefs[trader] - mean};
        return std::abs(order.amount) > 8;
    }

    // Each order moves the price.
    void close_day() {
        const double impact = 1 / static_cast<double>(traders());
        for (const Order& order : book) price += impact * order.amount;
        book.clear();
        beliefs.swap(next_beliefs);
        ++day;
    }
};

class Exchange {
public:
    explicit Exchange(const worldgate::Config& config) : world_(config), heard_(world_.threads()) {}

    void trade_for_a_day(Market& market) {
        double total = 0;
        world_.parallel_for(
            market.traders(),
            [&](size_t trader, double& sum, double& highest, std::vector<double>& heard) {
                const double belief = market.reconsider(trader, heard);
                sum += belief;
                highest = std::max(highest, belief);
            },
            worldgate::sum_into(total), worldgate::max_into(market.highest_belief), heard_);

        const double mean = total / static_cast<double>(market.traders());
        world_.parallel_for(
            market.traders(),
            [&](size_t trader, worldgate::Appender<Order>& book, uint64_t& sales) {
                Order order;
                if (!market.wants_to_trade(trader, mean, order)) return;
                book.push_back(order);
                sales += order.amount < 0;
            },
            worldgate::append_to(market.book), worldgate::sum_into(market.sales));

        for (const Order& order : market.book)
            market.turnover[order.good] += std::abs(order.amount);
        market.close_day();
    }

private:
    worldgate::World world_;
    worldgate::PerWorker<std::vector<double>> heard_;
};

}  // namespace market
