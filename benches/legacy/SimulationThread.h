// The `legacy` benchmark peer keeps its worker loop in World; hosts include it by this name.
#pragma once

#include "World.h"
