// The core of POLARIS includes this file by name.
#ifndef WORLDGATE_POLARIS_EVENT_COMPONENT_MANAGER_H
#define WORLDGATE_POLARIS_EVENT_COMPONENT_MANAGER_H

#include "Execution_Component_Manager.h"

#endif
