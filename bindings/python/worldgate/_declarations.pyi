# The build makes this module from include/worldgate.h.
from typing import Any

ffi: Any
