// The World's share of ENABLE_MEMORY_LOGGING. Part of World.h.
//
// The host's Allocate and Free count bytes in `_type_counter`, by component and thread. World.h
// includes the host's declarations of those first.
#ifndef WORLDGATE_POLARIS_MEMORY_LOG_H
#define WORLDGATE_POLARIS_MEMORY_LOG_H

#ifdef ENABLE_MEMORY_LOGGING
#include <fstream>
#endif

namespace polaris {
// \cond
namespace memory_log {

#ifdef ENABLE_MEMORY_LOGGING

inline void size_counters(unsigned int threads) {
    _type_counter.resize(__all_components ? __all_components->size() : 0, threads + 1, 0);
}

inline void write_heading() { std::ofstream("memory_logging.csv") << "Typeid,Iteration,KBytes\n"; }

// Adds a line for each component at the start of every 3,600th iteration.
inline void note(const Revision& now) {
    if (now._iteration % 3600 != 0 || now._sub_iteration != 0) return;
    std::ofstream file("memory_logging.csv", std::ios::app);
    for (unsigned int component = 0; component < _type_counter.num_rows(); ++component) {
        long long bytes = 0;
        for (unsigned int thread = 0; thread < _type_counter.num_cols(); ++thread) {
            bytes += _type_counter(component, thread);
        }
        file << component << ',' << now._iteration << ',' << static_cast<double>(bytes) / 1024
             << '\n';
    }
}

#else

inline void size_counters(unsigned int) {}
inline void write_heading() {}
template <class Revision>
void note(const Revision&) {}

#endif

}  // namespace memory_log
// \endcond
}  // namespace polaris

#endif
