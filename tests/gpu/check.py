"""Runs everything that needs a GPU, from the binaries that `./dev gpu-check --pack` gathers.

Needs compute-sanitizer, cuobjdump and nvdisasm on the PATH, and a Python with the lists python.txt and gpu.txt
of tools/requirements. CULLKIT_DATA must be set for the tests of real data to run.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SKIPPED = 77
SANITIZERS = ("memcheck", "racecheck", "initcheck", "synccheck")
SANITIZER_FOUND = 9
PYTHON_SHARES = 12
FROM_PTX = {"CUDA_FORCE_PTX_JIT": "1"}

# Compute capability, multiprocessors, and the most shared memory that a block may ask for.
CARDS = {
    "T4": (7, 5, 40, 64 << 10),
    "L4": (8, 9, 58, 99 << 10),
    "Orin-NX": (8, 7, 8, 163 << 10),
    "B200": (10, 0, 148, 227 << 10),
}


@dataclass
class Job:
    name: str
    command: list[str | Path]
    folder: Path = ROOT / "tests/vectors"
    environment: dict[str, str] = field(default_factory=dict)
    status: int = 0  # that it must exit with
    says: str = ""  # a pattern that its output must hold, and that is reported


def shortened(output: str) -> str:
    """A sanitizer's first finding is the cause, and a test runner sums up last."""
    return output if len(output) <= 8000 else f"{output[:4000]}\n[...]\n{output[-4000:]}"


class Check:
    def __init__(self, packed: Path, launched: Path) -> None:
        self.packed, self.launched = packed, launched
        self.programs = sorted((packed / "c").iterdir())
        self.stress = packed / "c/test_stress"
        # The programs that compare random problems with an oracle.
        self.searching = [p for p in self.programs if b"each_path_once" in p.read_bytes()]
        self.searching.remove(self.stress)
        cupti = metadata.distribution("nvidia-cuda-cupti").locate_file("nvidia/cu13/lib")
        folders = (str(packed), os.environ.get("LD_LIBRARY_PATH"), str(cupti))
        self.environment = os.environ | {
            "CULLKIT_REQUIRE_GPU": "1",
            "CULLKIT_LIBRARY": str(packed / "libcullkit.so.1"),
            "LD_LIBRARY_PATH": ":".join(filter(None, folders)),
            "PYTHONPATH": ":".join(
                filter(None, (str(ROOT / "bindings/python"), os.environ.get("PYTHONPATH")))
            ),
            "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        }
        self.probe = {
            "CUDA_INJECTION64_PATH": str(packed / "libprobe.so"),
            "CULLKIT_PROBE_LOG": str(launched),
        }

    def bindings(self) -> Iterator[Job]:
        pytest: list[str | Path] = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-rfEs"]
        pytest += ["-p", "no:cacheprovider"]
        files = sorted(ROOT.glob("bindings/python/tests/test_*.py"))
        for share in range(PYTHON_SHARES):
            yield Job(
                f"python {share + 1} of {PYTHON_SHARES}",
                [*pytest, *files[share::PYTHON_SHARES]],
                ROOT,
                {"OMP_NUM_THREADS": "2"},
                says=r"\d+ passed.*",
            )
        (rust,) = (self.packed / "rust").iterdir()
        go, folder = self.packed / "go.test", ROOT / "bindings/go"
        yield Job("rust", [rust, "--include-ignored"], says=r"\d+ passed.* ignored")
        yield Job("go", [go], folder, says="PASS")
        if b"PTX for sm_" not in (self.packed / "libcullkit.so.1").read_bytes():
            print("skipped rust and go from PTX  this build has none")
            return
        yield Job(
            "rust from PTX",
            [rust, "--include-ignored", "ptx_"],
            environment=FROM_PTX,
            says="2 passed",
        )
        yield Job(
            "go from PTX", [go, "-test.v", "-test.run=PTX"], folder, FROM_PTX, says="PASS.*cuda"
        )

    def c(self) -> Iterator[Job]:
        scan: list[str | Path] = [
            sys.executable,
            ROOT / "tests/gpu/barriers.py",
            self.packed / "libcullkit.so.1",
        ]
        yield Job("barriers", scan, says=r"\d+ of .*")
        for program in self.programs:
            if program != self.stress:
                yield Job(program.name, [program, "cuda"], environment=self.probe)

    def sanitizers(self) -> Iterator[Job]:
        for tool in SANITIZERS:
            under: list[str | Path] = ["compute-sanitizer", "--tool", tool]
            under.append(f"--error-exitcode={SANITIZER_FOUND}")
            planted = [*under, self.packed / "faults", tool]
            yield Job(f"{tool} finds a planted fault", planted, status=SANITIZER_FOUND)
            for program in self.searching:
                command = [*under, program, "cuda", "each_path_once*"]
                yield Job(f"{tool} {program.name}", command, says=r"[1-9]\d* test\(s\) run")

    def cards(self) -> Iterator[Job]:
        for card, limits in CARDS.items():
            passing = self.probe | {"CULLKIT_PROBE_CARD": " ".join(map(str, (card, *limits)))}
            runs = [(program, "each_path_once*") for program in self.searching]
            for program, tests in [*runs, (self.stress, "random_cases*")]:
                yield Job(
                    f"{card} {program.name}",
                    [program, "cuda", tests],
                    environment=passing,
                    says=f"on a simulated {card}",
                )

    def passes(self, job: Job) -> bool:
        start = time.monotonic()
        done = subprocess.run(
            job.command,
            check=False,
            cwd=job.folder,
            env=self.environment | job.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
        )
        said = re.search(job.says, done.stdout)
        if done.returncode == SKIPPED:
            verdict, detail = "skipped", done.stdout.strip().splitlines()[-1]
        elif done.returncode == job.status and said:
            skips = re.findall(r"^SKIPPED .*", done.stdout, re.MULTILINE)
            verdict, detail = "passed", "\n  ".join([said[0], *skips])
        else:
            verdict, detail = "FAILED", f"exit status {done.returncode}\n{shortened(done.stdout)}"
        print(
            f"{verdict} {job.name}, {time.monotonic() - start:.0f} s  {detail}".strip(), flush=True
        )
        return verdict != "FAILED"

    def every_kernel_ran(self) -> bool:
        """CUB's own kernels are listed but excused: it compiles some that no card reaches."""
        usage = subprocess.check_output(
            ["cuobjdump", "-res-usage", self.packed / "libcullkit.so.1"], text=True
        )
        kernels = set(re.findall(r"Function (\S+):\n.*CONSTANT\[0\]", usage))
        idle = "\n".join(sorted(kernels - set(self.launched.read_text().split())))
        names = subprocess.check_output(["c++filt", "-p"], input=idle, text=True).splitlines()
        ours = [name for name in names if not name.startswith("cull::cub::")]
        for name in names:
            print("never launched:", name if name in ours else name.partition("<")[0])
        fine = bool(kernels) and not ours
        print(
            f"{'passed' if fine else 'FAILED'} kernels  {len(kernels) - len(names)} of {len(kernels)}"
            f" were launched, and {len(names) - len(ours)} others are CUB's"
        )
        return fine


def main() -> None:
    steps = ["bindings", "c", "sanitizers", "cards", "stress"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("packed", type=Path, help="the folder of binaries; ./dev passes it")
    parser.add_argument("steps", nargs="*", help=f"of {', '.join(steps)}; by default all")
    arguments = parser.parse_args()
    wanted = arguments.steps or steps
    if unknown := set(wanted) - set(steps):
        parser.error(f"no such step: {', '.join(unknown)}")

    with tempfile.NamedTemporaryFile() as launched:
        check = Check(arguments.packed.resolve(), Path(launched.name))
        jobs = [job for step in wanted if step != "stress" for job in getattr(check, step)()]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            results = list(pool.map(check.passes, jobs))
        if "stress" in wanted:  # alone, as it watches the GPU's free memory
            results.append(check.passes(Job("stress", [check.stress, "cuda"], says=r"\d+ cases")))
        if "c" in wanted:
            results.append(check.every_kernel_ran())
    print(f"{results.count(False)} of {len(results)} checks failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
