#!/usr/bin/env bash
# Builds and runs a user's program, from a copy of this module alone and an installed library.
set -euo pipefail
prefix=$(cd "${1:?usage: check_install.sh PREFIX}" && pwd)
module=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

pc_file=$(find "$prefix/" -name cullkit.pc -print -quit)
export PKG_CONFIG_PATH
PKG_CONFIG_PATH=$(dirname "${pc_file:?no cullkit.pc under $prefix}")

cp -R "$module" "$work/cullkit"
mkdir "$work/app"
cd "$work/app"
cat >main.go <<'GO'
package main

import (
	"fmt"
	"log"

	"cullkit"
)

func main() {
	cpu, err := cullkit.NewContext(cullkit.ContextOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer cpu.Close()
	nms, err := cullkit.NewNMS(cpu, cullkit.NMSOptions{})
	if err != nil {
		log.Fatal(err)
	}
	defer nms.Close()
	kept, count := make([]int, 3), make([]int32, 1)
	err = nms.Run(cullkit.NMSTensors{
		Boxes:   cullkit.FromSlice([]float32{0, 0, 10, 10, 1, 1, 11, 11, 20, 20, 30, 30}, 3, 4),
		Scores:  cullkit.FromSlice([]float32{0.9, 0.8, 0.7}, 3),
		Indices: cullkit.FromSlice(kept, 3),
		Counts:  cullkit.FromSlice(count, 1),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(kept[:count[0]])
}
GO
go mod init app
go mod edit -require=cullkit@v0.0.0 -replace=cullkit="$work/cullkit"
go build -o app .
LD_LIBRARY_PATH=$(pkg-config --variable=libdir cullkit) ./app | grep -Fx '[0 2]'
