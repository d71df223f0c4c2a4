#!/usr/bin/env bash
# zig-cc.sh TARGET ARGUMENT...: clang for another system, from the package ziglang of $PYTHON.
target=$1
shift
# Zig has its own spelling for the version of an Arm processor.
exec "$PYTHON" -m ziglang cc -target "$target" "${@/#-march=armv8.2-a/-mcpu=generic+v8_2a}"
