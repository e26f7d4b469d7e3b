"""How many threads the CPU back end uses."""

import operator

from ._call import forget_plans
from ._context import Context, context_of, contexts
from ._dlpack import CPU
from ._errors import ArgumentError, ArgumentTypeError
from ._library import lib
from ._operator import operator_with


def get_num_threads() -> int:
    """The most threads in one call on the CPU, the caller's included.

    Until `set_num_threads`, that is `CULLKIT_NUM_THREADS`, or else `OMP_NUM_THREADS`, or else the
    cores that the affinity mask and a container's CPU quota allow.
    """
    context = context_of(CPU)
    count: int = lib.cull_context_cpu_threads(context.handle)
    return count


def set_num_threads(count: int) -> None:
    """Sets `get_num_threads` for the whole process. 1 starts no thread, and 0 is one a core.

    Results never depend on the count. A call that is under way keeps its own.
    """
    try:
        count = operator.index(count)
    except TypeError:
        raise ArgumentTypeError(f"count: expected an integer, got {count!r}") from None
    if count < 0:
        raise ArgumentError(f"count: expected 0 or more, got {count}")
    if CPU in contexts and count == get_num_threads():
        return
    contexts[CPU] = Context(CPU, count)
    operator_with.cache_clear()
    forget_plans()
