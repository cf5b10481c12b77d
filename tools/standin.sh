#!/bin/sh
# Makes the full-size BEVDet stand-in in FOLDER, unless it is there and current. FOLDER/frame.txt names its frame.
#
#     tools/standin.sh PYTHON FOLDER
set -eu
python=$1
folder=$2

frame=${TIERCEL_TEST_DATA:-}/nuscenes_sample0/frame.json
[ -f "$frame" ] || frame=demo/drive/000.json
frame=$(realpath "$frame")

recipe=$(cat "$frame" tools/bevdet/*.py requirements/pins.txt | cksum)
made=$(cat "$folder/frame.txt" "$folder/recipe.txt" 2>/dev/null || true)
[ "$made" != "$(printf '%s\n' "$frame" "$recipe")" ] || exit 0

echo "Making the full-size stand-in in $folder, from $frame"
rm -f "$folder/recipe.txt" # It comes last, so that a run that is cut off counts for nothing.
"$python" -m tools.bevdet.standin "$frame" "$folder"
printf '%s\n' "$frame" >"$folder/frame.txt"
printf '%s\n' "$recipe" >"$folder/recipe.txt"
