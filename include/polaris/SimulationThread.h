// One worker of a POLARIS World. World.h defines the class, because a World needs it.
#ifndef WORLDGATE_POLARIS_SIMULATION_THREAD_H
#define WORLDGATE_POLARIS_SIMULATION_THREAD_H

#include "World.h"

#endif
