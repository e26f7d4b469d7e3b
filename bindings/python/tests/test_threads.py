"""The CPU back end's threads: who sets their count, how long they live, and the results."""

import os
import subprocess
import sys
import textwrap

import cullkit
import numpy as np
import pytest

PRELUDE = """
import os, pathlib, time
import cullkit, numpy as np

x = np.random.default_rng(0).random((64, 20_000), "float32")

def workers():
    stats = []
    for task in pathlib.Path("/proc/self/task").iterdir():
        try:
            stats.append((task / "stat").read_text().split())
        except OSError:
            pass
    return [stat[2] for stat in stats if stat[1] == "(cullkit)"]

def settles_on(states):
    for _ in range(3000):
        if workers() == states:
            return True
        time.sleep(0.01)
"""


def run(program, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    done = subprocess.run(
        command, env=inherited | variables, capture_output=True, timeout=200, check=False
    )
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


@pytest.fixture
def restores_count():
    before = cullkit.get_num_threads()
    yield
    cullkit.set_num_threads(before)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 1),
        ({"OMP_NUM_THREADS": "5,2"}, 5),
        ({"OMP_NUM_THREADS": "5", "CULLKIT_NUM_THREADS": "3"}, 3),
        ({"OMP_NUM_THREADS": "5", "CULLKIT_NUM_THREADS": "0"}, 1),
        ({"OMP_NUM_THREADS": "many", "CULLKIT_NUM_THREADS": ""}, 1),
    ],
)
def test_the_default_follows_the_environment_and_then_the_affinity(variables, expected):
    program = """
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    print(cullkit.get_num_threads())
    """
    assert run(program, **variables) == str(expected)


def test_bad_counts_are_refused():
    program = """
    try:
        cullkit.argsort(x)
    except cullkit.ArgumentError as error:
        print(error)
    """
    assert "CULLKIT_NUM_THREADS: expected" in run(program, CULLKIT_NUM_THREADS="-2")
    with pytest.raises(cullkit.ArgumentError, match="count: expected 0 or more, got -1"):
        cullkit.set_num_threads(-1)
    with pytest.raises(cullkit.ArgumentTypeError, match="count: expected an integer"):
        cullkit.set_num_threads(2.0)


def test_workers_start_on_need_sleep_and_end_with_their_count():
    run("""
    cullkit.set_num_threads(np.int32(4))
    cullkit.nms(x[:20, :4], x[:20, 4], 0.5)
    assert workers() == []
    for _ in range(3):
        cullkit.argsort(x)
        assert settles_on(["S"] * 3)
    cullkit.set_num_threads(1)
    cullkit.argsort(x)
    assert cullkit.get_num_threads() == 1 and settles_on([])
    """)


def test_a_child_forked_during_a_call_gets_workers_of_its_own():
    run("""
    import signal, threading
    cullkit.set_num_threads(3)
    expected = cullkit.argsort(x)
    threading.Thread(target=lambda: [cullkit.argsort(x) for _ in range(30)]).start()
    for turn in range(6):
        if os.fork() == 0:
            signal.alarm(100)
            good = turn % 2 or ((cullkit.argsort(x) == expected).all() and settles_on(["S"] * 2))
            cullkit.set_num_threads(1)
            os._exit(not good)
        assert os.wait()[1] == 0
    """)


def large_calls():
    rng = np.random.default_rng(0)
    row = rng.integers(0, 5000, 700_000).astype("float32")
    head = rng.random((1, 84, 8400), "float32") ** 300
    head[:, :4] = rng.uniform(20, 300, (4, 8400))
    boxes = np.ascontiguousarray(head[:, :4].transpose(0, 2, 1))
    planes = rng.standard_normal((1, 3, 301, 333), "float32")
    pooled, at = cullkit.max_pool(planes, 5, stride=2, return_indices=True)

    def detect(**options):
        found = cullkit.detect(head, **options)
        return found.boxes, found.scores, found.classes, found.counts

    return {
        "sort": lambda: cullkit.sort(row),
        "topk": lambda: cullkit.topk(row, 300),
        "nms": lambda: [cullkit.nms(np.resize(boxes, (len(row), 4)), row, 0.5, max_output=50)],
        "detect": lambda: detect(score_threshold=0.99),
        "detect, capped": lambda: detect(multi_label=True, max_candidates=500),
        "onnx": lambda: [cullkit.onnx.non_max_suppression(boxes, head[:, 4:], 9, 0.5, 0.1)],
        "average": lambda: [cullkit.avg_pool(planes, 5, stride=2), cullkit.global_avg_pool(planes)],
        "backward": lambda: [
            cullkit.max_pool_backward(pooled, at, planes.shape, 5, stride=2),
            cullkit.avg_pool_backward(pooled, planes.shape, 5, stride=2),
        ],
    }


@pytest.mark.usefixtures("restores_count")
def test_results_do_not_depend_on_the_count():
    for name, call in large_calls().items():
        results = []
        for count in 1, 2, 3, 16:
            cullkit.set_num_threads(count)
            results.append([array.tobytes() for array in call()])
        assert all(own == results[0] for own in results), name
