#!/bin/sh
# Checks all code, tests too, and reports every finding before it fails; or lays the code out.
#
#     tools/lint.sh check PYTHON BUILD
#     tools/lint.sh format PYTHON
#
# Each release of clang's tools judges differently, so one is named. CLANG_FORMAT and CLANG_TIDY choose another.
set -eu
python=$2
clang_format=${CLANG_FORMAT:-clang-format-14}
clang_tidy=${CLANG_TIDY:-clang-tidy-14}

# The files that git has or would add, and that still exist.
sources() {
    git ls-files --cached --others --exclude-standard -- "$@" | while read -r file; do
        [ ! -e "$file" ] || echo "$file"
    done
}
git rev-parse --git-dir >/dev/null # Without git there would be no files, and so no findings.

c_layout() { sources '*.c' '*.h' '*.cu' '*.cuh' | xargs "$clang_format" "$@"; }

c_analysis() {
    # shellcheck disable=SC2016 # The inner shell expands them. It keeps each file's findings together.
    sources '*.c' | xargs -n 1 -P "$(nproc)" \
        sh -c 'findings=$("$0" -p "$1" --quiet "$2" 2>&1) || { echo "$findings"; exit 1; }' "$clang_tidy" "$1"
}

shell_analysis() { sources '*.sh' .ci/run | xargs shellcheck; }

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
[ -z "$failed" ] || { echo "Failed:$failed" >&2 && exit 1; }
