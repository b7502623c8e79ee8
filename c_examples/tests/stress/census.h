// Counts the threads, heap blocks and files of the process, and makes thread creation a site of
// faults. It stands in for functions of glibc, so one source of a program includes it.
#ifndef CENSUS_H
#define CENSUS_H

#include <dlfcn.h>
#include <malloc.h>

#include <cerrno>
#include <thread>
#include <utility>

#include "fault.h"

inline Site thread_site{"pthread_create", Reach::system};
inline std::atomic<long> unjoined_threads{0}, heap_blocks{0}, heap_bytes{0};
// glibc keeps a block with each stack that it caches.
inline thread_local bool managing_stacks = false;
inline thread_local bool starting_own_thread = false;

// A thread of the host, which no fault prevents.
template <class Body>
std::thread own_thread(Body body) {
    starting_own_thread = true;
    return std::thread(std::move(body));
}

inline int open_files() {
    DIR* files = opendir("/proc/self/fd");
    EXPECT(files);
    int count = 0;
    while (readdir(files)) ++count;
    closedir(files);
    return count;
}

inline void* count_block(void* block, long change) {
    if (block && !managing_stacks) {
        heap_blocks += change;
        heap_bytes += change * static_cast<long>(malloc_usable_size(block));
    }
    return block;
}

template <class Function, class... Arguments>
int manage_stacks(Function* function, const char* name, Arguments... arguments) {
    managing_stacks = true;
    const int error = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name))(arguments...);
    managing_stacks = false;
    return error;
}

inline int count_join(int error) {
    unjoined_threads -= error == 0;
    return error;
}

extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*main)(void*),
                   void* argument) noexcept {
    if (!std::exchange(starting_own_thread, false) && strike_at(thread_site)) return EAGAIN;
    // The new thread may read the count before this call has returned.
    ++unjoined_threads;
    const int error = manage_stacks(pthread_create, __func__, thread, attr, main, argument);
    unjoined_threads -= error != 0;
    return error;
}

int pthread_join(pthread_t thread, void** result) {
    return count_join(manage_stacks(pthread_join, __func__, thread, result));
}

int pthread_tryjoin_np(pthread_t thread, void** result) noexcept {
    return count_join(manage_stacks(pthread_tryjoin_np, __func__, thread, result));
}

// A sanitizer brings its own allocator.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
void __libc_free(void* block);

void* malloc(size_t size) noexcept { return count_block(__libc_malloc(size), 1); }
void* calloc(size_t count, size_t size) noexcept {
    return count_block(__libc_calloc(count, size), 1);
}
void* realloc(void* block, size_t size) noexcept {
    return count_block(__libc_realloc(count_block(block, -1), size), 1);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
    return count_block(__libc_memalign(alignment, size), 1);
}
int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
    *block = aligned_alloc(alignment, size);
    return *block ? 0 : ENOMEM;
}
void free(void* block) noexcept { __libc_free(count_block(block, -1)); }
#endif
}

#endif
