import ctypes
import gc
import platform

_M_ARENA_MAX = -8


def collect_seldom() -> None:
    """An import, a page or an audit makes thousands of objects. This trades a little memory for time."""
    gc.set_threshold(10_000)


def settle() -> None:
    """Call it once everything is imported, and before workers are forked.

    What exists by then lives as long as they do. Unwatched, it stays shared and no collection walks it again.
    """
    gc.collect()
    gc.freeze()
    collect_seldom()
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each thread keeps a heap of its own, as large as its largest request.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
