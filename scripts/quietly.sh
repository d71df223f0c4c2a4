#!/usr/bin/env bash
# quietly.sh LABEL COMMAND...: show how long a command takes, and its output only if it fails.
label=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT

printf '%s' "$label"
if [ -t 1 ]; then
    while sleep 1 && kill -0 $$ 2>/dev/null; do printf '\r%s %d s' "$label" "$SECONDS"; done &
    clock=$!
fi
"$@" >"$log" 2>&1
status=$?
if [ -n "${clock-}" ]; then
    kill "$clock"
    wait "$clock" 2>/dev/null
    printf '\r%s' "$label"
fi

if [ "$status" = 0 ]; then
    echo " done in $SECONDS s."
else
    echo " failed after $SECONDS s:"
    cat "$log" >&2
fi
exit "$status"
