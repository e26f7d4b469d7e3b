#!/usr/bin/env bash
# Compiles the library once for a processor, and packs it as a wheel and as an archive in dist/.
# Usage: binary.sh x86_64|aarch64, from ./dev, which installs the compilers
set -euo pipefail
cd "$(dirname "$0")/../.."
processor=$1
tools=$PWD/.toolchain/release-$processor
build=$PWD/build/release/$processor
mkdir -p "$build" dist

options=(-DCMAKE_PREFIX_PATH="$tools" -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_COMPILE_WARNING_AS_ERROR=ON
  -DCULLKIT_NOTICES="$build/THIRD_PARTY_NOTICES.txt")
case $processor in
  x86_64)
    # CUDA 12, so that drivers from 525 on work.
    platform=manylinux_2_28_x86_64
    architectures="75-real;80-real;90;100-real;120-real"
    runtime=()
    export CUDAFLAGS=
    ;;
  aarch64)
    # Thor needs CUDA 13, and Orin shares the runtime of Arm servers from CUDA 13.2 on.
    platform=auto # auditwheel takes no name for another processor, and finds manylinux_2_17
    architectures="87-real;90;100-real;110-real;120-real"
    runtime=("$PWD/.toolchain/runtime-aarch64")
    export CUDAFLAGS="-target-dir x86_64-linux -L${runtime[0]}/nvidia/cu13/lib"
    options+=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64)
    ;;
esac
python tools/release/notices.py "$tools" "${runtime[@]}" >"$build/THIRD_PARTY_NOTICES.txt"

host=$tools/bin/$processor-conda-linux-gnu
export CC=$host-gcc CXX=$host-g++ CUDAHOSTCXX=$host-g++ CUDACXX=$tools/bin/nvcc
export CFLAGS= CXXFLAGS=-ffile-prefix-map=$PWD/= CULLKIT_CUDA=ON _PYTHON_HOST_PLATFORM=linux-$processor
# conda's GCC would record its own folder as a search path in the library.
sed 's/%{!static:-rpath [^}]*}//' "$("$CC" -print-file-name=specs)" >"$build/specs"
# An old system's libstdc++ lacks parts of C++20. The export list hides this copy.
export LDFLAGS="-static-libstdc++ -s -Wl,--as-needed -specs=$build/specs"

rm -rf "$build/packed"
python -m build --wheel --no-isolation --outdir "$build/packed" -C build-dir="$build" \
  -C cmake.define.CMAKE_CUDA_ARCHITECTURES="$architectures" "${options[@]/#/-Ccmake.args=}"
auditwheel repair --plat $platform --only-plat --wheel-dir dist "$build"/packed/*.whl

name=cullkit-$(sed -n 's/^Version: //p' "$build/cullkit.pc")-linux-$processor
cmake --install "$build" --prefix "$build/packed/$name" >/dev/null
tar -C "$build/packed" --owner=0 --group=0 --numeric-owner --sort=name -czf "dist/$name.tar.gz" "$name"
