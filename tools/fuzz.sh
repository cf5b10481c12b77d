#!/bin/sh
# Runs each of the fuzzer's targets, or those named, and prints how many inputs it tried. What a target has learnt stays
# in BUILD/corpus for the next run. An input that breaks it is kept in BUILD/findings, and this repeats it:
#
#     BUILD/tests/fuzz --target=TARGET FILE
#
#     tools/fuzz.sh BUILD SECONDS [TARGET...]
set -eu
build=$(realpath "$1")
seconds=$2
shift 2

if [ $# != 1 ]; then
    if [ $# = 0 ]; then ls "$build/seeds"; else printf '%s\n' "$@"; fi | xargs -n 1 -P "$(nproc)" "$0" "$build" "$seconds"
    exit
fi

target=$1
log=$build/findings/$target.log
mkdir -p "$build/corpus/$target" "$build/findings"
if UBSAN_OPTIONS=print_stacktrace=1 "$build/tests/fuzz" --target="$target" -max_total_time="$seconds" -timeout=60 \
    -max_len=32768 -print_final_stats=1 -artifact_prefix="$build/findings/$target-" \
    "$build/corpus/$target" "$build/seeds/$target" >"$log" 2>&1; then
    echo "$target: $(sed -n 's/^stat::number_of_executed_units: *//p' "$log") inputs, no finding"
else
    tail -n 60 "$log"
    exit 1
fi
