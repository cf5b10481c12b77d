#!/bin/sh
# Runs the C tests, then lists the cases that were skipped: ctest counts programs, and would show those as passed.
#
#     tools/ctest.sh BUILD
set -eu
cd "$1"
ctest --output-on-failure --no-tests=error --parallel "$(nproc)" --timeout 1800

awk '
    /^[0-9]+\/[0-9]+ Test: / { program = $3 }
    /^\[ RUN +\]/            { running = 1; reason = ""; next }
    /^\[ +SKIPPED +\]/       { if (running) { print "SKIPPED " program ":" substr($0, 13) reason; skipped++ } }
    /^\[ +OK +\]/            { passed++ }
    /^\[/                    { running = 0; next }
    running                  { reason = reason " (" $0 ")" }
    END                      { print "C cases: " passed + 0 " passed, " skipped + 0 " skipped" }
' Testing/Temporary/LastTest.log
