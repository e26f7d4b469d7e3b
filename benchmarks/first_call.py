"""Times what a process pays once on a GPU: the context, and the first call of each operator.

Usage: first_call.py
"""

import time
from collections.abc import Callable

import cullkit
import torch
from cullkit._context import context_of


def report(name: str, call: Callable[[], object]) -> None:
    torch.cuda.synchronize()
    start = time.perf_counter()
    call()
    torch.cuda.synchronize()
    print(f"| {name} | {(time.perf_counter() - start) * 1e3:.1f} |")


def main() -> None:
    head = torch.rand(1, 84, 8400, device="cuda")
    head[:, :4] *= 640
    head[:, 4:] **= 2000  # most scores are low, as a network's are
    boxes, scores = head[0, :4, :1000].T.contiguous(), head[0, 0, :1000].contiguous()
    print(f"{torch.cuda.get_device_name()}\n| First | ms |\n|---|---|")
    report("context", lambda: context_of(0))
    report("detect", lambda: cullkit.detect(head))
    report("nms", lambda: cullkit.nms(boxes, scores, 0.5))
    report("topk", lambda: cullkit.topk(head, 100))
    report("max_pool", lambda: cullkit.max_pool(head[None], 3))


if __name__ == "__main__":
    main()
