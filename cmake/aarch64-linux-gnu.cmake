# A toolchain file that builds for 64-bit Arm on Debian, and lets ctest run the tests under QEMU.
# Needs g++-aarch64-linux-gnu. The tests also need qemu-user-static, libcmocka-dev:arm64 and
# libstdc++6:arm64. QEMU_CPU chooses the processor, such as cortex-a72 or max,sve256=on.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64-static)
