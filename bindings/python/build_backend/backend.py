"""scikit-build-core's back end, with NVIDIA's compiler as a requirement only of builds that use it."""

import os
import re
import sys
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *

# Before 13.2, CUDA's declaration of rsqrt clashes with that of glibc 2.42.
_NVCC = [
    f"nvidia-{part}==13.2.*"
    for part in ("cuda-nvcc", "cuda-crt", "cuda-cccl", "cuda-runtime", "nvvm")
]
_NO_CUDA = r"CULLKIT_CUDA(:BOOL)?=(?i:OFF|FALSE|NO?|0)\b"
_OWN_NVCC = r"(CUDACXX|CMAKE_CUDA_COMPILER)(:\w+)?=\S"
_VARIABLES = ("CULLKIT_CUDA", "CUDACXX", "CMAKE_ARGS", "SKBUILD_CMAKE_ARGS", "SKBUILD_CMAKE_DEFINE")

# pip puts late requirements in a folder of their own, where CMake would not look for nvcc.
os.environ.setdefault("CMAKE_PROGRAM_PATH", os.pathsep.join(sys.path))


def _compiler(settings: dict[str, Any] | None) -> list[str]:
    choices = {name: os.environ.get(name, "") for name in _VARIABLES} | (settings or {})
    text = " ".join(f"{name}={value}" for name, value in choices.items())
    return [] if re.search(f"{_NO_CUDA}|{_OWN_NVCC}", text) else _NVCC


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_wheel(config_settings) + _compiler(config_settings)


def get_requires_for_build_editable(config_settings: dict[str, Any] | None = None) -> list[str]:  # type: ignore[no-redef]
    return build.get_requires_for_build_editable(config_settings) + _compiler(config_settings)
