#!/bin/sh
# Makes full-size stand-ins, each in FOLDER/NAME, unless it is there and current. BEVDet's frame.txt names its frame.
#
#     tools/standin.sh PYTHON FOLDER bevdet|meteor|meteor_nan_guard|sam3|sam3_tracker|networks...
set -eu
python=$1
root=$2
shift 2

frame=${TIERCEL_TEST_DATA:-}/nuscenes_sample0/frame.json
[ -f "$frame" ] || frame=demo/drive/000.json
frame=$(realpath "$frame")

ingredients() {
    case $1 in bevdet | sam3*) echo "$frame" && cat "$frame" ;; esac
    [ "$1" != sam3_tracker ] || cat tools/sam3/tracker/*.py
    cat "tools/${1%%_*}"/*.py requirements/pins.txt
}

for name in "$@"; do
    folder=$root/$name
    recipe=$(ingredients "$name" | cksum)
    [ "$(cat "$folder/recipe.txt" 2>/dev/null)" != "$recipe" ] || continue

    echo "Making the full-size stand-in in $folder"
    rm -f "$folder/recipe.txt" # It comes last, so that a run that is cut off counts for nothing.
    case $name in
    bevdet)
        "$python" -m tools.bevdet.standin "$frame" "$folder"
        printf '%s\n' "$frame" >"$folder/frame.txt"
        ;;
    meteor) "$python" -m tools.meteor.standin "$folder" ;;
    meteor_nan_guard) "$python" -m tools.meteor.standin "$folder" --nan-guard ;;
    sam3) "$python" -m tools.sam3.standin "$frame" "$folder" ;;
    networks) "$python" -m tools.networks.export "$folder" ;; # some of them from the hub
    sam3_tracker) "$python" -m tools.sam3.tracker.standin "$frame" "$folder" ;;
    *) echo "There is no stand-in named $name" >&2 && exit 2 ;;
    esac
    printf '%s\n' "$recipe" >"$folder/recipe.txt"
done
