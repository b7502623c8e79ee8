// Usage: market TRADERS THREADS SIDE. Times a day of the example, or of its OpenMP original.
#include "../../c_examples/market.h"

#include <string>

#include "../meter.h"

namespace {

using market::Market;
using market::Order;

void post(Market& market, const Order& order) {
    market.book.push_back(order);
    market.turnover[order.good] += std::abs(order.amount);
}

// The original takes a lock for each order. `batched` takes one for each thread.
template <bool batched>
void with_openmp(Market& market, int threads, bench::Meter& meter) {
    const size_t traders = market.traders();
    double total = 0, highest = 0;
    bool more = true;
#pragma omp parallel num_threads(threads)
    {
        std::vector<double> heard;
        std::vector<Order> batch;
        while (more) {
#pragma omp for reduction(+ : total) reduction(max : highest)
            for (size_t trader = 0; trader < traders; ++trader) {
                const double belief = market.reconsider(trader, heard);
                total += belief;
                highest = std::max(highest, belief);
            }

            const double mean = total / static_cast<double>(traders);
            uint64_t sales = 0;
#pragma omp for nowait
            for (size_t trader = 0; trader < traders; ++trader) {
                Order order;
                if (!market.wants_to_trade(trader, mean, order)) continue;
                sales += order.amount < 0;
                if (batched) {
                    batch.push_back(order);
                } else {
#pragma omp critical
                    post(market, order);
                }
            }
            if (batched) {
#pragma omp critical
                for (const Order& order : batch) post(market, order);
                batch.clear();
            }
#pragma omp atomic
            market.sales += sales;
#pragma omp barrier
#pragma omp single
            {
                market.highest_belief = highest;
                market.close_day();
                total = 0;
                more = meter.more();
            }
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 4) return 2;
    Market market(std::stoul(argv[1]));
    const int threads = std::stoi(argv[2]);
    const std::string side = argv[3];
    // OpenMP's last bits vary from run to run.
    bench::Meter meter([&] { return market.sales << 32 ^ std::llround(market.price * 1e4); });
    if (side == "worldgate") {
        market::Exchange exchange{worldgate::Config(threads)};
        do exchange.trade_for_a_day(market);
        while (meter.more());
    } else {
        (side == "batched" ? with_openmp<true> : with_openmp<false>)(market, threads, meter);
    }
    meter.print();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
