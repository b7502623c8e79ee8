// The places where something can fail, and the plan of which call will.
#ifndef FAULT_H
#define FAULT_H

#include <array>
#include <atomic>

#include "watch.h"

// Who must hear of a failure, and how soon.
enum class Reach {
    run,         // The call that runs the callback returns the World's failure.
    background,  // A later call may be the first to return it.
    if_needed,   // The same, or none at all if the call was a look-ahead that nobody followed.
    call,        // Only that call fails, and the World goes on.
    system,      // A thread or a function of the transport is refused.
};

struct Site {
    const char* name;
    Reach reach;
    std::atomic<long> calls{0};
    std::atomic<long> strikes{0};
};

// How a callback fails.
enum class Manner {
    status,   // It only returns an error, or throws what is not a std::exception.
    payload,  // It gives a message and a payload first, or throws a std::exception.
    quiet,    // It fails the World, and then goes on and returns success.
    stop,     // It asks for a stop. The host resumes, and must get the usual answer.
};
inline const char* const manner_names[] = {"status", "payload", "quiet", "stop"};

struct Fault {
    Site* site = nullptr;
    long call = 0;
    Manner manner = Manner::status;
    bool lasting = false;  // The system refuses all later calls too.
};

// A fault, and what has become of it in the running trial.
struct Strike : Fault {
    std::atomic<long> calls{0};
    std::atomic<bool> struck{false};
    std::atomic<const void*> victim{nullptr};  // The host whose World it has failed.
    std::atomic<int> payloads{0};

    void arm(const Fault& fault) {
        static_cast<Fault&>(*this) = fault;
        calls = 0;
        struck = false;
        victim = nullptr;
    }
};

// The second fault counts calls from the moment of the first, so that it hits the clean-up.
inline std::array<Strike, 2> strikes;

// Counts a call, and gives the fault that is due at it, if any.
inline Strike* strike_at(Site& site) {
    ++site.calls;
    for (Strike& strike : strikes) {
        if (strike.site == &site) {
            const long call = strike.calls++;
            const bool goes_on = strike.lasting && site.reach == Reach::system;
            if (call == strike.call || (goes_on && call > strike.call)) {
                ++site.strikes;
                strike.struck = true;
                return &strike;
            }
        }
        if (!strike.struck) break;
    }
    return nullptr;
}

template <class Predicate>
int count_struck(Predicate holds) {
    int count = 0;
    for (const Strike& strike : strikes) count += strike.struck && holds(strike);
    return count;
}

inline bool has_struck(const Site& site) {
    return count_struck([&](const Strike& strike) { return strike.site == &site; }) > 0;
}

inline bool has_struck(Reach reach) {
    return count_struck([&](const Strike& strike) { return strike.site->reach == reach; }) > 0;
}

#endif
