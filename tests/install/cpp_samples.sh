#!/usr/bin/env bash
# Compiles the samples of docs/cpp.md as C++17 against an installed cullkit, and runs them.
# A sample with a main is one translation unit, and the others make a second. One that starts by
# including another library is only compiled, and only if that header is found.
# Usage: cpp_samples.sh [COMPILER_FLAG ...], with PKG_CONFIG_PATH and LD_LIBRARY_PATH set
set -euo pipefail
manual=$(dirname "$0")/../../docs/cpp.md
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
read -ra cflags < <(pkg-config --cflags cullkit)
read -ra libs < <(pkg-config --libs cullkit)

printf '#include <%s>\n' cullkit/cullkit.hpp cassert cstdio >"$work/others.cpp"
awk -v main="$work/main.cpp" -v others="$work/others.cpp" '
  /^```cpp$/ { inside = 1; text = "#line " NR + 1 " \"cpp.md\"\n"; first = ""; next }
  inside && /^```$/ {
    inside = 0
    if (text ~ /int main/) print text >main
    else if (sub(/^#include /, "", first)) print "#if __has_include(" first ")\n" text "#endif" >>others
    else print "[[maybe_unused]] static const bool ran" NR " = [] {\n" text "return true;\n}();" >>others
  }
  inside { text = text $0 "\n"; if (first == "") first = $0 }' "$manual"
grep -q 'static const bool ran' "$work/others.cpp"

strict=(-std=c++17 -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "${cflags[@]}" "$@")
c++ "${strict[@]}" "$work"/{main,others}.cpp "${libs[@]}" -o "$work/samples"
"$work/samples" | sort | diff - <(sed -n 's|.*// Prints: ||p' "$manual" | sort)

if clang=$(command -v clang++ || command -v clang++-19); then
  "$clang" "${strict[@]}" -fsyntax-only "$work/others.cpp"
else
  echo "Skipped the samples under clang, which is not installed."
fi
