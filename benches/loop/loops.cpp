// Usage: loops SHAPE COUNT THREADS SIDE. Times one parallel loop, called again and again.
#include <bit>
#include <string>
#include <vector>

#include <omp.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>
#include <worldgate.hpp>

#include "../meter.h"
#include "../rust_peers.h"

namespace {

using std::size_t;

// No side is told what an item costs, except that OpenMP gets the schedule that suits it.
struct alignas(128) Items {
    enum class Shape { cheap, uneven, erratic };

    Shape shape;
    std::vector<std::uint64_t> values;
    // Of an erratic loop: every 64th call has items that are a thousand times as dear.
    std::uint64_t calls = 0;

    // One compiled copy, so that the sides differ only in how they share it out.
    [[gnu::noinline]] void run(size_t begin, size_t end) {
        std::uint64_t* const value = values.data();
        if (shape == Shape::uneven) {
            // The cost rises with the index, from nothing to about 2.5 us.
            for (size_t at = begin; at < end; ++at) {
                value[at] = bench::churn(value[at] + at, 2000 * at / values.size());
            }
        } else if (shape == Shape::erratic && calls % 64 == 1) {
            for (size_t at = begin; at < end; ++at) value[at] = bench::churn(value[at] + at, 400);
        } else {
            for (size_t at = begin; at < end; ++at) value[at] = value[at] * 3 + at;
        }
    }

    std::uint64_t checksum() const {
        std::uint64_t sum = 0;
        for (const std::uint64_t value : values) sum = std::rotl(sum, 1) + value;
        return sum;
    }
};

void openmp_loop(Items& items, int threads) {
    const size_t count = items.values.size();
    if (items.shape == Items::Shape::uneven) {
#pragma omp parallel for num_threads(threads) schedule(dynamic)
        for (size_t at = 0; at < count; at += 4) items.run(at, std::min(at + 4, count));
    } else {
        // The ranges of schedule(static).
#pragma omp parallel num_threads(threads)
        {
            const size_t part = omp_get_thread_num();
            items.run(count * part / threads, count * (part + 1) / threads);
        }
    }
}

void run(Items& items, int threads, const std::string& side) {
    const size_t count = items.values.size();
    bench::Meter meter([&] { return items.checksum(); }, std::chrono::milliseconds(30));
    const auto repeat = [&](auto loop) {
        do {
            loop();
            if (items.shape == Items::Shape::erratic) ++items.calls;
        } while (meter.more());
    };
    auto body = [&](size_t begin, size_t end) { items.run(begin, end); };

    if (side == "between-runs" || side == "serial-phase") {
        worldgate::World world(threads);
        const auto loops = [&] {
            const auto ranges = [&](unsigned, size_t begin, size_t end) { items.run(begin, end); };
            repeat([&] { world.parallel_for_ranges(count, ranges); });
        };
        if (side == "between-runs") {
            loops();
        } else {
            world.step([](unsigned) {}, [&](worldgate::Turn&) { loops(); });
        }
    } else if (side == "tbb") {
        tbb::task_arena(threads).execute([&] {
            const auto ranges = [&](const auto& range) { items.run(range.begin(), range.end()); };
            repeat([&] { tbb::parallel_for(tbb::blocked_range<size_t>(0, count), ranges); });
        });
    } else if (side == "openmp") {
        repeat([&] { openmp_loop(items, threads); });
    } else if (side == "rayon") {
        bench::in_rayon(threads, [&] {
            repeat([&] { rayon_for(count, bench::call_lambda<decltype(body)>, &body); });
        });
    } else {
        repeat([&] { body(0, count); });
    }
    meter.print();
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) return 2;
    const std::string shape = argv[1];
    Items items{shape == "cheap"    ? Items::Shape::cheap
                : shape == "uneven" ? Items::Shape::uneven
                                    : Items::Shape::erratic,
                std::vector<std::uint64_t>(std::stoul(argv[2]))};
    run(items, std::stoi(argv[3]), argv[4]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
