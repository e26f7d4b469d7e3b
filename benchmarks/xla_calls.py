"""cullkit.jax under jit, beside JAX's own sorts and beside the plain functions, which wait."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cullkit
import numpy as np
import scenes
from table import Row
from timing import call_us

SHAPES = {"jax-topk-8x672k": (8, 672_000), "jax-argsort-240x8400": (240, 8400)}
HEADS = {"jax-yolo-b1": 1, "jax-yolo-b32": 32}
K = 300


def rows(device: str, prefixes: tuple[str, ...]) -> Iterator[Row]:
    names = [name for name in (*HEADS, *SHAPES) if name.startswith(prefixes)]
    if not names:
        return
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # PyTorch needs memory too
    import jax
    from cullkit import jax as staged

    def finished(function: Callable[[Any], Any], x: Any) -> Any:
        return jax.tree.leaves(jax.block_until_ready(function(x)))

    for name in names:
        calls: dict[str, Callable[[Any], Any]]
        if name in HEADS:
            values = scenes.yolo_head(HEADS[name])
            calls = {"under jit": jax.jit(staged.detect), "plain": cullkit.detect}
        else:
            values = np.random.default_rng(0).random(SHAPES[name], "float32")
            forms: list[Any] = [staged.argsort, cullkit.argsort, jax.numpy.argsort]
            if "topk" in name:
                forms = [partial(each, k=K) for each in (staged.topk, cullkit.topk, jax.lax.top_k)]
            ours, plain, own = forms
            calls = {"under jit": jax.jit(ours), "plain": plain, "JAX's own": jax.jit(own)}
        x = jax.device_put(values, jax.devices(device)[0])
        timed = [partial(finished, call, x) for call in calls.values()]
        if not all(all(map(np.array_equal, timed[0](), other())) for other in timed[1:]):
            raise SystemExit(f"{name}: the results differ")
        times = zip(calls, call_us(timed, device), strict=True)
        yield {"workload": name} | {label: f"{time:.0f}" for label, time in times}


SUITES = (rows,)
