// The core of POLARIS includes this file by name.
#ifndef WORLDGATE_POLARIS_EVENT_OBJECT_METHODS_H
#define WORLDGATE_POLARIS_EVENT_OBJECT_METHODS_H

#include "Execution_Component_Manager.h"

#endif
