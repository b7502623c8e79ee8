// Turns statuses into exceptions, and exceptions into failures of a World.
#ifndef WORLDGATE_ERROR_HPP
#define WORLDGATE_ERROR_HPP

// A missing file stops the compiler, whereas an error directive is followed by one at each `try`.
#if !defined(__cpp_exceptions) && !defined(__EXCEPTIONS) && !defined(_CPPUNWIND)
#include "Worldgate's C++ headers need exceptions. Enable them, or use the C header worldgate.h"
#endif

#include <algorithm>
#include <cstring>
#include <exception>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

#include "../worldgate.h"

namespace worldgate {

// An error of the library's own. What a callback throws comes back as itself.
class Error : public std::runtime_error {
public:
    // Makes an error with a status, and with the message that `what()` gives.
    Error(wg_status status, const std::string& message)
        : std::runtime_error(message), status_(status) {}
    // Gives the status of the C interface, such as WG_NOT_FOUND.
    wg_status status() const noexcept { return status_; }

private:
    wg_status status_;
};

// One failure of a World.
struct Failure {
    // The object that was thrown, or else an Error.
    std::exception_ptr exception;
    // Text that names the origin, the revision and the cause.
    std::string message;
    // The worker's number, or one of the `WG_ORIGIN_` constants.
    int origin;
    // The World's clock at the time.
    wg_revision revision;
};

namespace detail {

inline void throw_on_error(wg_status status) {
    if (status != WG_OK) throw Error(status, wg_last_error());
}

inline std::vector<Failure> failures_of(const wg_world* world) {
    std::vector<Failure> failures;
    size_t count = 0;
    throw_on_error(wg_world_failure_count(world, &count));
    for (size_t index = 0; index < count; ++index) {
        wg_failure found;
        throw_on_error(wg_world_failure(world, index, &found));
        const std::exception_ptr exception =
            found.payload.kind == WG_PAYLOAD_CPP
                ? *static_cast<std::exception_ptr*>(found.payload.object)
                : std::make_exception_ptr(Error(found.status, found.message));
        // An exception that was kept and then rethrown on its way out is still one failure.
        const auto repeats = [&](const Failure& kept) { return kept.exception == exception; };
        if (std::any_of(failures.begin(), failures.end(), repeats)) continue;
        failures.push_back({exception, found.message, found.origin, found.revision});
    }
    return failures;
}

// For calls that run callbacks: rethrows the original exception, if one is what ended them.
inline void rethrow_on_error(const wg_world* world, wg_status status) {
    wg_failure first;
    if (status == WG_FAILED && wg_world_failure(world, 0, &first) == WG_OK &&
        first.payload.kind == WG_PAYLOAD_CPP) {
        std::rethrow_exception(*static_cast<std::exception_ptr*>(first.payload.object));
    }
    throw_on_error(status);
}

inline void destroy_exception(void* object) { delete static_cast<std::exception_ptr*>(object); }

inline bool is_failing(const wg_world* world) noexcept {
    uint32_t answer = 0;
    return wg_world_is_failing(world, &answer) == WG_OK && answer != 0;
}

// Whether `error` only passes on the World's first failure, as after a loop in a callback.
inline bool passes_on_failure(const wg_world* world, const Error& error) noexcept {
    wg_failure first;
    return is_failing(world) && wg_world_failure(world, 0, &first) == WG_OK &&
           std::strcmp(first.message, error.what()) == 0;
}

// Fails the World with the exception that is being handled.
inline wg_status keep_current_exception(const wg_world* world) noexcept {
    const std::exception_ptr exception = std::current_exception();
    const char* message = "an exception that is not a std::exception";
    try {
        throw;
    } catch (const Error& error) {
        if (error.status() == WG_GAVE_UP && is_failing(world)) return WG_GAVE_UP;
        if (passes_on_failure(world, error)) return WG_FAILED;
        message = error.what();
    } catch (const std::exception& error) {
        message = error.what();
    } catch (...) {
    }
    const wg_payload payload = {WG_PAYLOAD_CPP, new (std::nothrow) std::exception_ptr(exception),
                                destroy_exception};
    wg_world_fail(world, message, payload.object ? &payload : nullptr);
    return WG_FAILED;
}

// Runs a callback, so that nothing unwinds into the library.
template <class Body>
wg_status guarded(const wg_world* world, Body&& body) noexcept {
    try {
        body();
        return WG_OK;
    } catch (...) {
        return keep_current_exception(world);
    }
}

}  // namespace detail
}  // namespace worldgate

#endif
