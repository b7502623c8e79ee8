// Reads a network in the TNTP text format.
#pragma once

#include <string>

#include "network.h"

namespace traffic {

struct TntpFiles {
    std::string net, trips;
    std::string node;       // may be empty
    double time_unit = 60;  // seconds in one unit of free-flow time
};

// Throws std::runtime_error, naming the file, the line and the value.
Network read_tntp(const TntpFiles& files);

}  // namespace traffic
