// The command line.
#pragma once

#include <thread>

#include "text_table.h"
#include "tntp.h"

namespace traffic {

constexpr const char* kUsage = R"(Usage: traffic [--net FILE --trips FILE [--node FILE]] [options]

Drives every trip along its shortest path. With no files it generates a grid city.

  --net FILE      the links, in TNTP format
  --trips FILE    the origin-destination table
  --node FILE     the nodes' coordinates
  --time-unit S   seconds in one unit of free-flow time (default 60)
  --threads N     worker threads (default: one for each core, at most 4)
  --no-cells      run without a cell space
  --init-ms MS    each cell takes this long to initialise (default 0)
  --help          print this text
)";

struct UsageError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

struct Options {
    TntpFiles files;
    // One second of traffic is too little work to share among many.
    int threads = static_cast<int>(std::clamp(std::thread::hardware_concurrency(), 1U, 4U));
    bool cells = true;
    double init_ms = 0;
    bool help = false;
};

inline Options parse_options(int argc, char** argv) {
    Options options;
    for (int at = 1; at < argc; ++at) {
        const std::string name = argv[at];
        const auto value = [&] {
            if (++at == argc || *argv[at] == 0) throw UsageError(name + " needs a value");
            return argv[at];
        };
        const auto number = [&](double low, double high, bool whole) {
            const std::optional<double> given = to_number(value());
            if (given && *given >= low && *given <= high &&
                (!whole || *given == std::floor(*given)))
                return *given;
            throw UsageError(name + " takes a " + (whole ? "whole " : "") + "number from " +
                             to_text(low) + " to " + to_text(high) + ", not " +
                             in_quotes(argv[at]));
        };
        if (name == "--net") {
            options.files.net = value();
        } else if (name == "--trips") {
            options.files.trips = value();
        } else if (name == "--node") {
            options.files.node = value();
        } else if (name == "--time-unit") {
            options.files.time_unit = number(0.001, 86400, false);
        } else if (name == "--threads") {
            options.threads = static_cast<int>(number(1, 1024, true));
        } else if (name == "--no-cells") {
            options.cells = false;
        } else if (name == "--init-ms") {
            options.init_ms = number(0, 60000, false);
        } else if (name == "--help" || name == "-h") {
            options.help = true;
        } else {
            throw UsageError("unknown option " + in_quotes(name));
        }
    }
    const TntpFiles& files = options.files;
    if (!(files.net + files.trips + files.node).empty()) {
        if (files.net.empty()) throw UsageError("--net is missing");
        if (files.trips.empty()) throw UsageError("--trips is missing");
    }
    return options;
}

}  // namespace traffic
