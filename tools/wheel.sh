#!/bin/sh
# Leaves in BUILD a manylinux wheel that carries its libraries and their licences. CMAKE_ARGS holds CMake's flags.
#
#     tools/wheel.sh VENV BUILD
set -eu
PATH=$(realpath "$1")/bin:$PATH # auditwheel looks for patchelf there.
build=$2
work=$build/wheel/packing
rm -rf "$work" "$build"/tiercel-*.whl

python -m pip wheel . --no-deps --no-build-isolation --disable-pip-version-check --wheel-dir "$work/plain" \
    --config-settings build-dir="$build/wheel" --config-settings cmake.define.TIERCEL_MANYLINUX=ON

# It takes the oldest tag that the libraries allow.
auditwheel repair "$work"/plain/*.whl --wheel-dir "$work/repaired" --zip-compression-level 0 \
    --exclude 'libcudart.so.*' --exclude 'libcudnn.so.*' --exclude 'libcublasLt.so.*' --exclude 'libnvrtc.so.*'

wheel unpack "$work"/repaired/*.whl --dest "$work"
contents=$(echo "$work"/tiercel-*)
xargs --arg-file "$build/wheel/carried.txt" python -m tools.licences "$(echo "$contents"/*.dist-info)/licenses/carried" \
    "$contents"/tiercel.libs/* "$contents/tiercel/native/share/tiercel/cacert.pem"
wheel pack "$contents" --dest-dir "$build"
rm -rf "$work"
