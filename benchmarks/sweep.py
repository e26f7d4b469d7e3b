"""Seeded random shapes, dtypes, layouts and options, to find slow corners.

Operators are held to PyTorch or torchvision, and the options and forms of NMS to a plain NMS of the
same candidates.
"""

import argparse
import random
from collections.abc import Iterator
from statistics import geometric_mean

import sweep_options
import sweep_peers
import torch
from sweep_case import Case
from table import Row, print_table
from timing import call_us, gpu_us

RANDOM_CASES = 300
MAKERS = sweep_peers.MAKERS | sweep_options.MAKERS


def is_option(family: str) -> bool:
    return family.startswith(sweep_options.FAMILY)


def allowed_ratio(family: str) -> float:
    """Of cullkit's time to that of the call that it is held to."""
    return 3 if is_option(family) else 1.1


def cases(seed: int) -> Iterator[Case]:
    yield from sweep_peers.layer_cases()
    yield from sweep_options.hard_cases()
    rng = random.Random(seed)
    for maker in rng.choices(list(MAKERS), list(MAKERS.values()), k=RANDOM_CASES):
        yield maker(rng)


def measure(case: Case, device: str) -> tuple[float, float]:
    """GPU time, unless the peer has to wait for the GPU."""
    family, text, make = case
    ours, theirs = make(device)
    if not is_option(family):
        sweep_peers.check(family, text, ours(), theirs())
    if device == "cuda" and family not in sweep_peers.WAITING:
        return gpu_us(ours), gpu_us(theirs, capturable=is_option(family))
    # PyTorch's threads keep their cores for some milliseconds after a call, so bursts are longer.
    seconds = 0.04 if device == "cpu" else 0.01
    own, peer = call_us([ours, theirs], device, burst_seconds=seconds, turns=2)
    return own, peer


def tables(device: str, seed: int, words: list[str], worst: int) -> Iterator[list[Row]]:
    torch.manual_seed(seed)
    chosen = [
        case for case in cases(seed) if all(word in f"{case[0]}: {case[1]}" for word in words)
    ]
    timed = [(*case[:2], *measure(case, device)) for case in chosen]
    leads: dict[str, list[float]] = {}
    for family, _, own, peer in timed:
        leads.setdefault(family, []).append(peer / own)
    yield [
        {
            "family": family,
            "cases": str(len(own)),
            "mean speed-up": f"{geometric_mean(own):.2f}x",
            "least": f"{min(own):.2f}x",
            "least allowed": f"{1 / allowed_ratio(family):.2f}x",
            "under it": str(sum(lead * allowed_ratio(family) < 1 for lead in own)),
        }
        for family, own in sorted(leads.items(), key=lambda item: (is_option(item[0]), item[0]))
    ]
    timed.sort(key=lambda row: row[3] / row[2])
    for options, column in (False, "PyTorch"), (True, "plain NMS"):
        yield [
            {"case": f"{family}: {text}", "cullkit": f"{own:.0f}", column: f"{peer:.0f}"}
            | {"speed-up": f"{peer / own:.2f}x"}
            for family, text, own, peer in timed
            if is_option(family) == options
        ][:worst]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=("cuda", "cpu"), default=best)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--worst", type=int, default=10, help="how many cases to print")
    parser.add_argument("words", nargs="*", help="run only the cases that have all of these")
    arguments = parser.parse_args()
    for rows in tables(arguments.device, arguments.seed, arguments.words, arguments.worst):
        print_table(rows)


if __name__ == "__main__":
    main()
