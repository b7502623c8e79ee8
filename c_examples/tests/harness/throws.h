// Checks of what C++ code throws.
#ifndef THROWS_H
#define THROWS_H

#include <exception>
#include <string>
#include <worldgate/error.hpp>

#include "probes.h"

// Not a std::exception, so only the original object can carry its number.
struct Token {
    int number;
};

// The number of the Token that `body` throws.
template <class Body>
int token_from(Body body) {
    try {
        body();
    } catch (const Token& token) {
        return token.number;
    }
    return -1;
}

inline int token_in(const worldgate::Failure& failure) {
    return token_from([&] { std::rethrow_exception(failure.exception); });
}

// Whether `body` throws an error of the library with this status, whose message holds `cause`.
template <class Body>
bool throws_error(wg_status status, const char* cause, Body body) {
    try {
        body();
    } catch (const worldgate::Error& error) {
        fprintf(stderr, "caught: %s\n", error.what());
        return error.status() == status && strstr(error.what(), cause);
    }
    return false;
}

#endif
