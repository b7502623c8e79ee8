// Usage: sum COUNT THREADS SIDE. Times a reduction whose items cost almost nothing.
#include <numeric>
#include <string>
#include <vector>
#include <worldgate.hpp>

#include "../meter.h"

int main(int argc, char** argv) try {
    if (argc != 4) return 2;
    const size_t count = std::stoul(argv[1]);
    const int threads = std::stoi(argv[2]);
    // Whole numbers, so that every order gives the same sum.
    std::vector<double> values(count);
    std::iota(values.begin(), values.end(), 0);
    double total = 0;
    bench::Meter meter([&] { return static_cast<std::uint64_t>(total); });
    if (std::string(argv[3]) == "worldgate") {
        worldgate::World world(threads);
        const auto add = [&](size_t index, double& sum) { sum += values[index]; };
        do world.parallel_for(count, add, worldgate::sum_into(total));
        while (meter.more());
    } else {
        do {
#pragma omp parallel for num_threads(threads) reduction(+ : total)
            for (size_t index = 0; index < count; ++index) total += values[index];
        } while (meter.more());
    }
    meter.print();
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
