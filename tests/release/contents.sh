#!/usr/bin/env bash
# Checks what one processor's wheel and archive hold.
# Usage: contents.sh PROCESSOR POLICY ARCHITECTURES, in the folder that check.sh prepares
set -euo pipefail
trap 'echo "Failed: $BASH_COMMAND" >&2' ERR
root=$(cd "$(dirname "$0")/../.." && pwd)
wheel=$(echo dist/*"$2_$1"*.whl) library=$1/lib/libcullkit.so.1

auditwheel show "$wheel" | tr '\n' ' ' | grep -o 'platform tag: "[^"]*"' | grep manylinux_
bytes=$(stat -c %s "$wheel")
echo "$wheel has $(numfmt --to=si --format=%.1f "$bytes")B"
[ "$bytes" -le 45000000 ]

unzip -p "$wheel" cullkit/libcullkit.so.1 | cmp - "$library"
notices=$1/share/doc/cullkit/THIRD_PARTY_NOTICES.txt
unzip -p "$wheel" cullkit/THIRD_PARTY_NOTICES.txt | cmp - "$notices"
for part in 'The CUDA runtime' CUB 'libcu++' Highway DLPack "GCC's"; do grep -qF "$part" "$notices"; done

diff -r --exclude=deps "$root/include" "$1/include"
diff <(cd "$root" && find include -type f | sort) \
  <(tar -tf dist/cullkit-*[0-9].[0-9].tar.gz | cut -d/ -f2- | grep '^include/.*[^/]$' | sort)

# Takes elf or ptx.
architectures() { cuobjdump --list-"$1" "$library" | grep -oP 'sm_\K\d+' | sort -nu | xargs; }
[ "$(architectures elf)" = "$3" ]
[ "$(architectures ptx)" = 90 ]
python "$root/tests/gpu/barriers.py" "$library"

echo "Traces of the build machine, other exports, and dependencies other than the C runtime:"
trap - ERR
! { grep -rlF "$root" "$1"
    readelf -d "$library" | grep -E 'RPATH|RUNPATH'
    readelf --dyn-syms -W "$library" | awk '$5 ~ /GLOBAL|WEAK|UNIQUE/ && $7 != "UND" { print $8 }' |
      grep -Ev '^(cull|CULLKIT)_'
    readelf -d "$library" | grep NEEDED | grep -Ev '\[(lib(c|m|dl|rt|pthread|gcc_s)\.so|ld-linux)'
    true; } | grep .
