#!/bin/sh
# Makes the Python environment VENV hold requirements/GROUP.txt. Uses the network only if something is missing.
#
#     tools/venv.sh VENV GROUP
set -eu
venv=$1
requirements=requirements/$2.txt

if ! "$venv/bin/python" -c 'import pip' 2>/dev/null; then
    echo "Creating the Python environment $venv"
    python3 -m venv "$venv"
fi

install() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
        --requirement "$requirements" --constraint requirements/pins.txt "$@"
}

if ! install --no-index >/dev/null 2>&1; then
    echo "Installing into $venv what $requirements lists"
    install
fi
