"""Steps from a site, as columns of the neighbourhoods that the library reads."""

import numpy as np

from ._c import Array

# In place of a column, for the step that stays. No neighbourhood has that site.
OWN = -1


def columns_of(steps: Array, most: int) -> tuple[int, bool, Array]:
    """The reach of a neighbourhood that has all `steps`, whether it is a cross, and the
    column of each step in it. Compiled code uses this function too.
    """
    count, axes = steps.shape
    reach = longest = 0
    for step in range(count):
        length = 0
        for along in steps[step]:
            if not -most <= along <= most:
                raise IndexError("a step is beyond the grid's reach")
            reach, length = max(reach, abs(along)), length + abs(along)
        longest = max(longest, length)
    is_cross, side = longest == reach, 2 * reach + 1

    column_at, found = np.empty(side**axes, np.intp), 0
    for place in range(len(column_at)):
        length, rest = 0, place
        for _ in range(axes):
            length, rest = length + abs(rest % side - reach), rest // side
        column_at[place] = found if length else OWN
        found += length > 0 and (length <= reach or not is_cross)

    columns = np.empty(count, np.intp)
    for step in range(count):
        place = 0
        for axis in range(axes - 1, -1, -1):
            place = place * side + steps[step, axis] + reach
        columns[step] = column_at[place]
    return reach, is_cross, columns
