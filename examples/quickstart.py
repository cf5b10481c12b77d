"""Detects the objects of the shipped drive, and draws its last frame.

python examples/quickstart.py [PICTURE.png]
"""

import sys

from tiercel import BEVDet, demo_path, load_sample

# The demo model knows rendered scenes only. Without "demo", the released weights are downloaded once.
with BEVDet.from_pretrained("demo") as model:
    for frame in sorted(demo_path().glob("drive/*.json")):
        out = model(**load_sample(frame), score_threshold=0.3)
        print(f"{frame.name}: {len(out.scores)} objects in {out.timing_ms['total']:.0f} ms")

for found in out.to_dicts():
    x, y, _ = found["center"]
    print(f"{found['label']:12} score {found['score']:.2f} at x {x:6.1f} m, y {y:6.1f} m")

picture = sys.argv[1] if len(sys.argv) > 1 else "quickstart.png"
out.plot(picture)
print(f"the picture is in {picture}")
