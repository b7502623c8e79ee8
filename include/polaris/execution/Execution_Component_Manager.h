// What the host's Allocate, Free and Lazy_Free call for an agent. See docs/polaris-engine.md.
#ifndef WORLDGATE_POLARIS_EXECUTION_COMPONENT_MANAGER_H
#define WORLDGATE_POLARIS_EXECUTION_COMPONENT_MANAGER_H

#include <cstdlib>
#include <memory>
#include <new>
#include <string>
#include <typeinfo>
#include <unordered_map>
#include <vector>

#include "Execution_Object.h"

#ifndef _MSC_VER
#include <cxxabi.h>
#endif

namespace polaris {

// The part of a manager that does not depend on its type.
class Execution_Component_Manager_Base : public Component_Manager_Base {
public:
    // Lets go of the engine. No agent is destroyed.
    void Terminate() override { _objects = nullptr; }
    // Tells the host's core that it manages agents.
    Component_Manager_Types Component_Manager_Type() override { return EXECUTION_MANAGER; }

protected:
    // \cond
    void define(const std::type_info& type, size_t size, size_t align,
                wg_object_destroy_fn destroy) {
        // The host's Object_Lookup reads these.
        _pids.assign(_world->num_sim_threads() + 1, {});
        _object_repository = _pids.data();
        _objects = execution::objects();
        const std::string name = readable_name(type);
        const wg_object_type definition = {sizeof definition, name.c_str(), size, align, this,
                                           destroy,           forget};
        worldgate::detail::throw_on_error(wg_objects_define(_objects, &definition, &_number));
    }

    void* take_memory(int pid) {
        if (!_objects) {
            throw worldgate::Error(WG_WRONG_STATE, "Allocate needs INITIALIZE_SIMULATION first");
        }
        void* object = nullptr;
        worldgate::detail::throw_on_error(wg_objects_allocate(_objects, _number, pid, &object));
        return object;
    }

    void remember(void* object, int pid) {
        if (pid != -1) _pids.at(__thread_id)[pid] = object;
    }

    bool has_engine() const { return _objects != nullptr; }

    void free_now(void* object, bool was_made) {
        fail_on_error(wg_objects_free(_objects, object, was_made));
    }

    void free_later(void* object) {
        const wg_object_time next = execution::time_of(-1, -1);  // This is FREE.
        fail_on_error(wg_objects_schedule(_objects, object, nullptr, &next));
    }
    // \endcond

private:
    // Destructors free agents, and an exception there would end the process.
    static void fail_on_error(wg_status status) {
        if (status == WG_OK || status == WG_FAILED || !_world) return;
        wg_world_fail(_world->workers().handle(), wg_last_error(), nullptr);
    }

    static void forget(void* manager, void* object, int32_t pid) {
        for (auto& pids : static_cast<Execution_Component_Manager_Base*>(manager)->_pids) {
            const auto found = pids.find(pid);
            if (found != pids.end() && found->second == object) pids.erase(found);
        }
    }

    static std::string readable_name(const std::type_info& type) {
#ifndef _MSC_VER
        const std::unique_ptr<char, void (*)(void*)> name(
            abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), std::free);
        if (name) return name.get();
#endif
        return type.name();
    }

    wg_objects* _objects = nullptr;
    uint32_t _number = 0;
    // For each thread, the agents that it allocated with a pid.
    std::vector<std::unordered_map<int, void*>> _pids;
};

// Makes and frees the agents of one type, for the host's own `Allocate`, `Free` and `Lazy_Free`.
template <class DataType>
class Execution_Component_Manager : public Execution_Component_Manager_Base {
public:
    // The type of the agents.
    using managed_type = DataType;

    // Makes the type known to the engine.
    void Initialize() override {
        define(typeid(DataType), sizeof(DataType), alignof(DataType), destroy);
    }

    // Gives zeroed memory that never moves, and constructs an agent there unless `construct` is
    // false. The host's `Object_Lookup` finds the agent by any `pid` but -1.
    DataType* Allocate(int pid = -1, bool construct = true) {
        DataType* const object = static_cast<DataType*>(take_memory(pid));
        if (construct) {
            try {
                ::new (static_cast<void*>(object)) DataType();
            } catch (...) {
                free_now(object, false);
                throw;
            }
            object->_pid = pid;
        }
        remember(object, pid);
        return object;
    }

    // Destroys an agent at once. If it is another agent that is due in the running revision, it has
    // its event, and is destroyed when the revision ends.
    void Free(DataType* object) {
        // An agent that has outlived its simulation can only be destroyed.
        if (!has_engine()) return object->~DataType();
        free_now(object, true);
    }

    // Destroys an agent when the revision ends.
    void Lazy_Free(DataType* object) {
        if (has_engine()) free_later(object);
    }

private:
    static wg_status destroy(void*, void* object) {
        return worldgate::detail::guarded(
            _world->workers().handle(), [object] { static_cast<DataType*>(object)->~DataType(); });
    }
};

// The manager of a type that derives from Event_Object.
template <class DataType>
class Event_Component_Manager : public Execution_Component_Manager<DataType> {};

// Does nothing. POLARIS sizes its blocks by this, since a block is its unit of work. This engine
// shares out the agents that are due, however many there are, and so needs no hint.
template <class DataType>
void Average_Execution_Objects_Hint(unsigned int) {}

}  // namespace polaris

#endif
