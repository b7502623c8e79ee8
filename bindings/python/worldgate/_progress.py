"""A progress bar that costs a run nothing: another thread reads the clock."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

INTERVAL_SECONDS = 0.1


@contextmanager
def progress_bar(
    wanted: bool, clock: Callable[[], int], total: int | None, unit: str
) -> Iterator[None]:
    if not wanted:
        yield
        return
    from tqdm.auto import tqdm

    start, over = clock(), threading.Event()
    bar = tqdm(total=total, unit=unit)

    def follow() -> None:
        last = False
        while not last:
            last = over.wait(INTERVAL_SECONDS)
            bar.update(clock() - start - bar.n)
        bar.close()

    follower = threading.Thread(target=follow, name="wg-progress", daemon=True)
    follower.start()
    try:
        yield
    finally:
        over.set()
        follower.join()
