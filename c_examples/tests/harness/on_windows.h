/* The POSIX calls that the harnesses use and MinGW lacks, and the probes of probes.h. */
#ifndef ON_WINDOWS_H
#define ON_WINDOWS_H

#define WIN32_LEAN_AND_MEAN
#include <stdbool.h>
#include <unistd.h>
#include <windows.h>
/* These need windows.h first. */
#include <psapi.h>
#include <tlhelp32.h>

/* The harnesses use these as names. */
#undef near
#undef far

/* MinGW's own rounds down, to no sleep at all. */
#define usleep(microseconds) Sleep(((microseconds) + 999) / 1000)

enum { RTLD_NOW = 0, RTLD_LOCAL = 0, RTLD_NOLOAD = 1 };

static inline void* dlopen(const char* path, int flags) {
    return flags & RTLD_NOLOAD ? GetModuleHandleA(path) : LoadLibraryA(path);
}

static inline void* dlsym(void* library, const char* name) {
    return (void*)GetProcAddress((HMODULE)library, name);
}

static inline int dlclose(void* library) { return !FreeLibrary((HMODULE)library); }

static inline long own_task(void) { return (long)GetCurrentThreadId(); }

static inline int task_count(void) {
    const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
    THREADENTRY32 thread;
    thread.dwSize = sizeof thread;
    int count = 0;
    for (BOOL found = Thread32First(snapshot, &thread); found;
         found = Thread32Next(snapshot, &thread)) {
        count += thread.th32OwnerProcessID == GetCurrentProcessId();
    }
    CloseHandle(snapshot);
    return count;
}

/* Wine does not report a thread's state, so this looks for the thread in a call that sleeps. */
static inline bool is_asleep(long task) {
    static const char* const calls[] = {"NtWaitForAlertByThreadId", "NtWaitForSingleObject",
                                        "NtWaitForMultipleObjects", "NtDelayExecution"};
    const uintptr_t length_of_a_call = 32;
    const HANDLE thread = OpenThread(THREAD_ALL_ACCESS, FALSE, (DWORD)task);
    CONTEXT context;
    context.ContextFlags = CONTEXT_CONTROL;
    SuspendThread(thread);
    const bool is_known = GetThreadContext(thread, &context);
    ResumeThread(thread);
    CloseHandle(thread);
    for (size_t index = 0; is_known && index < sizeof calls / sizeof *calls; ++index) {
        const uintptr_t start = (uintptr_t)dlsym(GetModuleHandleA("ntdll"), calls[index]);
        if (context.Rip - start < length_of_a_call) return true;
    }
    return false;
}

static inline long long resident_bytes(void) {
    PROCESS_MEMORY_COUNTERS memory;
    K32GetProcessMemoryInfo(GetCurrentProcess(), &memory, sizeof memory);
    return (long long)memory.WorkingSetSize;
}

#endif
