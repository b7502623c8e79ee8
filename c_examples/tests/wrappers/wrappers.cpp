// What the C++ classes must get right beyond the C calls that they wrap. It is built with
// AddressSanitizer.
#include <atomic>
#include <memory>
#include <vector>
#include <worldgate.hpp>

#include "../cells/passes.h"

namespace {

using passes::Ids;
using passes::refused;
using passes::Rig;
using namespace worldgate;

struct Brittle {
    // NOLINTNEXTLINE(bugprone-exception-escape): that is what is tested.
    ~Brittle() noexcept(false) { throw Token{7}; }
};

void an_agents_destructor_that_throws_fails_the_world() {
    for (const bool is_freed_by_host : {false, true}) {
        World world(2);
        Events events(world);
        events.define<Brittle>("brittle", [](Brittle&, Event&) { return freed(); });
        const Agent<Brittle> agent = events.allocate<Brittle>(at(0));
        events.allocate<Brittle>(asleep());
        if (is_freed_by_host) events.free(agent);
        CHECK(token_from([&] { events.run(); }) == 7);
    }
}

void after_tick_can_replace_itself() {
    Rig rig((Schema()));
    Ids ticks;
    const auto first = std::make_shared<uint64_t>(100);
    rig.space.after_tick([&rig, &ticks, first] {
        rig.space.after_tick([&] {
            ticks.push_back(rig.space.get_tick());
            rig.space.after_tick(nullptr);
        });
        ticks.push_back(*first);
    });
    rig.space.run(4);
    CHECK(ticks == Ids({100, 2}) && first.use_count() == 1);
}

}  // namespace

HARNESS_MAIN(CASE(an_agents_destructor_that_throws_fails_the_world),
             CASE(after_tick_can_replace_itself))
