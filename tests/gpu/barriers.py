"""Fails if a kernel nests its branches so deeply that ptxas spills a convergence barrier.

A warp has only a few of these. With CUDA 13.0, a kernel that saves and restores them has reached
__syncthreads with its warps split, and so raced, on rare data. Flatten a branch to fix it.
Usage: barriers.py LIBRARY, with cuobjdump and nvdisasm on the PATH
"""

import re
import subprocess
import sys

if __name__ == "__main__":
    # nvdisasm warns about the format of each file that CUDA 12 made.
    dump = ["cuobjdump", "-sass", sys.argv[1]]
    code = subprocess.check_output(dump, text=True, stderr=subprocess.STDOUT)
    kernels = code.split("Function : ")[1:]
    # Every kernel for Orin opens by setting barriers to constants, which is no spill.
    spilling = [each.split()[0] for each in kernels if re.search(r"BMOV\.32 B\d+, (?!0x)", each)]
    subprocess.run(["c++filt"], input="".join(f"{n}\n" for n in spilling), text=True, check=True)
    print(f"{len(spilling)} of {len(kernels)} kernels spill a barrier")
    sys.exit(bool(spilling) or not kernels)
