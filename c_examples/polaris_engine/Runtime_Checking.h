// What Worldgate's engine needs from a POLARIS core, under the name by which it includes that.
// A real host has all of it already.
#ifndef RUNTIME_CHECKING_H
#define RUNTIME_CHECKING_H

#include <climits>
#include <cstddef>
#include <unordered_map>
#include <vector>

namespace polaris {

struct Revision {
    Revision(int iteration, int sub_iteration)
        : _iteration(iteration), _sub_iteration(sub_iteration) {}
    bool operator==(const Revision& other) const {
        return _iteration == other._iteration && _sub_iteration == other._sub_iteration;
    }
    int _iteration;
    int _sub_iteration;
};

// An event that does not answer is not called again.
struct Event_Response {
    Revision next{INT_MAX, 0};
};

using Event = void (*)(void*, Event_Response&);

enum Component_Manager_Types { EXECUTION_MANAGER, NULL_MANAGER };

struct Component_Manager_Base {
    virtual ~Component_Manager_Base() = default;
    virtual void Initialize() = 0;
    virtual void Terminate() = 0;
    virtual Component_Manager_Types Component_Manager_Type() { return NULL_MANAGER; }

    // For each thread, the components that it allocated with a pid.
    std::unordered_map<int, void*>* _object_repository = nullptr;
};

inline std::vector<Component_Manager_Base*>& all_managers() {
    static std::vector<Component_Manager_Base*> managers;
    return managers;
}

#ifdef ENABLE_MEMORY_LOGGING
// The bytes that each thread has allocated for each type of component.
class Byte_Counts {
public:
    void resize(size_t types, size_t threads, long long bytes) {
        _rows.assign(types, std::vector<long long>(threads, bytes));
    }
    size_t num_rows() const { return _rows.size(); }
    size_t num_cols() const { return _rows.at(0).size(); }
    long long& operator()(size_t type, size_t thread) { return _rows.at(type).at(thread); }

private:
    std::vector<std::vector<long long>> _rows;
};

extern Byte_Counts _type_counter;
// NOLINTNEXTLINE(bugprone-reserved-identifier): the name is POLARIS's.
extern std::vector<Component_Manager_Base*>* __all_components;
#endif

}  // namespace polaris

#endif
