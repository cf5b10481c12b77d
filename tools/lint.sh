#!/bin/sh
# Checks all code, tests too, and reports every finding before it fails; or lays the code out.
#
#     tools/lint.sh check PYTHON BUILD
#     tools/lint.sh format PYTHON
#
# Each release of clang's tools judges differently, so one is named. CLANG_FORMAT and CLANG_TIDY choose another.
#
# The static analyzer leaves a function after ANALYZER_NODES steps. Its own 225000 take five times as long as ours, and
# reach hardly more of the code.
set -eu
python=$2
clang_format=${CLANG_FORMAT:-clang-format-14}
clang_tidy=${CLANG_TIDY:-clang-tidy-14}
nodes=${ANALYZER_NODES:-40000}
firmware=src/devices/blackhole/firmware

# The files that git has or would add, and that still exist.
sources() {
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [ ! -e "$file" ] || echo "$file"
    done
}
git rev-parse --git-dir >/dev/null # Without git there would be no files, and so no findings.

c_layout() { sources '*.c' '*.h' '*.cu' '*.cuh' '*.cpp' | xargs "$clang_format" "$@"; }

# Kernels are analysed as the emulator compiles them. Without the CUDA toolkit, the code that needs it is not built.
analysed() {
    if grep -q cuda/emulator "$1/compile_commands.json"; then
        sources '*.c' '*.cpp' ":!$firmware"
        sources '*.cu' | sed "s|.*/\\(.*\\)\\.cu|$1/generated/emulated_\\1.cpp|"
    else
        echo "SKIPPED: the CUDA module and its emulator, which need nvcc and cuDNN" >&2
        sources '*.c' ':!src/devices/cuda' ':!tests/devices/cuda' ":!$firmware"
    fi
}

# Runs clang-tidy on each file that the input names, with these arguments after it, and keeps a file's findings together.
tidy() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    xargs -I FILE -P "$(nproc)" sh -c 'findings=$("$@" 2>&1) || { echo "$findings"; exit 1; }' sh \
        "$clang_tidy" --config-file=.clang-tidy --quiet --extra-arg=-Xclang --extra-arg=-analyzer-config \
        --extra-arg=-Xclang --extra-arg="max-nodes=$nodes" FILE "$@"
}

# Nor is the code that needs Cyclone DDS or Fast DDS, without them.
built() {
    if grep -q live/peer.cpp "$1/compile_commands.json"; then exec cat; fi
    echo "SKIPPED: the DDS module and its peer, which need Cyclone DDS 0.10 and Fast DDS" >&2
    grep -v -e ^src/live/dds/ -e ^tools/live/
}

c_analysis() { analysed "$1" | built "$1" | tidy -p "$1"; }
firmware_analysis() { sources "$firmware/*.c" | tidy -- --target=riscv32 -march=rv32imf -ffreestanding -Isrc; }
shell_analysis() { sources '*.sh' '*.bash' .ci/run | xargs shellcheck; }

if [ "$1" = format ]; then
    c_layout -i
    exec "$python" -m ruff format
fi

failed=
check() {
    name=$1
    shift
    echo "== $name"
    "$@" || failed="$failed $name"
}
check clang-format c_layout --dry-run --Werror
check ruff-check "$python" -m ruff check
check ruff-format "$python" -m ruff format --check
check mypy "$python" -m mypy
check shellcheck shell_analysis
check clang-tidy c_analysis "$3"
check clang-tidy-firmware firmware_analysis
[ -z "$failed" ] || { echo "Failed:$failed" >&2 && exit 1; }
