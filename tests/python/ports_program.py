"""Written as for the Tenstorrent ports, but for its import line: ports_program.py BEVDET_FRAME METEOR_FRAME"""

import sys

from tiercel import METEOR, BEVDet, load_sample

with BEVDet.from_pretrained(device_id=0) as model:
    out = model(**load_sample(sys.argv[1]))
print(*(found["label"] for found in out.to_dicts()))

with METEOR.from_pretrained(device_id=0) as model:
    out = model(**load_sample(sys.argv[2]))
print(out.to_dict()["plan"]["mode"])
print(*(found["label"] for found in out.to_dicts()))
