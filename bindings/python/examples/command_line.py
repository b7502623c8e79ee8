"""The command line of `schelling`, `wolves`, `fire`, `opinions` and `sugarscape`."""

import argparse
import inspect
import os
from collections.abc import Callable

from worldgate import CellSpace, World

# Open MPI, MPICH and Slurm set one of these in each process that they start.
RANK_VARIABLES = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK"}


def main(simulate: Callable[..., tuple[CellSpace, float]], result_name: str) -> None:
    """Each parameter of `simulate` that has a default is an option."""
    parser = argparse.ArgumentParser(description=inspect.getmodule(simulate).__doc__)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--split-at", type=float, default=4096)
    for name, parameter in inspect.signature(simulate).parameters.items():
        if (default := parameter.default) is not parameter.empty:
            option = f"--{name.replace('_', '-')}"
            parser.add_argument(option, type=type(default), default=default)
    options = vars(parser.parse_args())
    comm = None
    if RANK_VARIABLES & os.environ.keys():
        from mpi4py import MPI

        comm = MPI.COMM_WORLD
    with World(options.pop("threads"), comm=comm) as world:
        space, result = simulate(world, **options, merge_at=options["split_at"] / 4)
        space.once(print, f"{result_name} {result:.6g}")
        space.once(print, f"state hash {space.state_hash():016x}")
