// Runs the model of market.h. WORLDGATE_THREADS sets the number of threads.
#include "market.h"

#include <cinttypes>
#include <cstdio>

int main() try {
    market::Market market(20000);
    market::Exchange exchange{worldgate::Config()};
    while (market.day < 30) exchange.trade_for_a_day(market);
    std::printf("price %.17g\nhighest belief %.17g\nsales %" PRIu64 "\nturnover of good 0 %.17g\n",
                market.price, market.highest_belief, market.sales, market.turnover[0]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "market: %s\n", error.what());
    return 1;
}
