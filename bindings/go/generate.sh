#!/usr/bin/env bash
# Rewrites raw.go and raw_wrap.c in internal/raw/ from the header, with the pinned SWIG.
# A step of ./dev generate, which first writes generated.i.
set -euo pipefail
cd "$(dirname "$0")/internal/raw"
root=../../../..
generators=$root/.toolchain/generators

# SWIG remembers its library by the path that it was installed to, which may be relative.
SWIG_LIB=$(echo "$generators"/share/swig/*) \
  "$generators/bin/swig" -go -intgosize 64 -Werror -I"$root/include" raw.i
sed -i '1i // Code generated from cullkit.h by ./dev generate. DO NOT EDIT.\n' raw.go raw_wrap.c
gofmt -w raw.go
