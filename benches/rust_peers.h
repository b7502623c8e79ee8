// rayon and parking_lot, from benches/rust_peers. Every peer then runs the same compiled work.
#pragma once

#include <cstddef>

extern "C" {
// Runs `body` on a thread of a new pool, which is where rayon is fastest.
void rayon_install(std::size_t threads, void (*body)(void*), void* user);
void rayon_broadcast(void (*body)(void*, std::size_t worker), void* user);
void rayon_for(std::size_t count, void (*body)(void*, std::size_t, std::size_t), void* user);
// The mutex is one byte, and 0 is unlocked.
void parking_lot_lock(unsigned char* mutex);
void parking_lot_unlock(unsigned char* mutex);
}

namespace bench {

template <class Body, class... Arguments>
void call_lambda(void* body, Arguments... arguments) {
    (*static_cast<Body*>(body))(arguments...);
}

template <class Body>
void in_rayon(std::size_t threads, Body body) {
    rayon_install(threads, call_lambda<Body>, &body);
}

}  // namespace bench
