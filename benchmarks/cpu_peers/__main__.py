"""Checks that the peers agree with cullkit, and prints its lead over the quickest in each case."""

import argparse
import time
from statistics import geometric_mean

from run import describe
from table import Row, print_table
from timing import call_us

from .cases import FAMILIES, Case


def measure(case: Case) -> tuple[float, str, float]:
    """Gives our time, and the quickest peer with its time."""
    expected, second_calls = case.ours(), {}
    for name, call in case.peers.items():
        if not case.agrees(expected, call()):
            raise SystemExit(f"{case.name}: {name} gives another result")
        start = time.perf_counter()
        call()
        second_calls[name] = time.perf_counter() - start
    close = [name for name, own in second_calls.items() if own < 10 * min(second_calls.values())]
    calls = [case.ours, *(case.peers[name] for name in close)]
    ours, *theirs = call_us(calls, "cpu", burst_seconds=0.05, turns=5)
    best, peer = min(zip(theirs, close, strict=True))
    return ours, peer, best


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev cpu-peers", description=__doc__)
    parser.add_argument("families", nargs="*", help=f"of {', '.join(FAMILIES)}; by default all")
    chosen = parser.parse_args().families or list(FAMILIES)
    print(f"{describe('cpu')}; times in microseconds")
    rows: list[Row] = []
    means: list[Row] = []
    for family in chosen:
        leads = []
        for case in FAMILIES[family]():
            ours, peer, theirs = measure(case)
            leads.append(theirs / ours)
            row = {"workload": case.name, "speed-up": f"{leads[-1]:.2f}x", "cullkit": f"{ours:.0f}"}
            rows.append(row | {"quickest peer": peer, "its time": f"{theirs:.0f}"})
        mean, least = f"{geometric_mean(leads):.1f}x", f"{min(leads):.2f}x"
        means.append({"family": family, "mean speed-up": mean, "least": least})
    print_table(means)
    print_table(rows)


main()
