#!/usr/bin/env bash
# Fails if the library or the header has lost or changed anything of a release. Additions pass.
# Usage: check.sh LIBRARY, which is built with -g
set -euo pipefail
here=$(dirname "$0")
include=$here/../../include

# A line for each constant, and for each field with its struct and its place there.
facts() {
  cc -x c -fpreprocessed -E -P -w "$1" | tr -s ' \n' ' ' | sed 's/[{};,]/&\n/g' | awk '
    /CULL_[A-Z0-9_]+ =/ && !/CULL_VERSION_(MINOR|PATCH)/ { sub(/ *[,}]$/, ""); print }
    /}/ { name = "" }
    name { print name, ++place, $0 }
    /typedef struct .* {/ { name = $(NF - 1); place = 0 }' | sort
}

for release in "$here"/*/cullkit.abi; do
  abidiff --fail-no-debug-info --exported-interfaces-only --no-added-syms --no-architecture \
    --headers-dir2 "$include" --drop-private-types --suppressions "$here/allowed.suppr" "$release" "$1"
  if comm -23 <(facts "${release%/*}/cullkit/cullkit.h") <(facts "$include/cullkit/cullkit.h") | grep .; then
    echo "The header has lost or changed those lines of ${release%/*}." >&2
    exit 1
  fi
done
