// A host in two parts with hidden visibility. With -DPART it is the shared library.
#include <worldgate.hpp>

#include "../harness/harness.h"

struct Car {
    int seats;
};

EXPORTED worldgate::Agent<Car> add_car(worldgate::Events& events);

#ifdef PART
worldgate::Agent<Car> add_car(worldgate::Events& events) {
    return events.allocate<Car>(worldgate::at(1), 4);
}
#else
static void both_parts_know_a_type() {
    worldgate::World world(1);
    worldgate::Events events(world);
    events.define<Car>("car", [](Car&, worldgate::Event&) { return worldgate::asleep(); });
    CHECK(events[add_car(events)].seats == 4);
}

HARNESS_MAIN(CASE(both_parts_know_a_type))
#endif
