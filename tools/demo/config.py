"""The demo model's sizes."""

from tools.bevdet.config import Axis, Config

TRAINING_RIG = "demo6"
DEMO = Config(
    source_size=(396, 704),
    input_size=(128, 352),
    crop=(70, 0),
    stride=8,
    depth=Axis(1.0, 43.0, 0.75),
    grid=Axis(-32.0, 32.0, 0.8),
    z=Axis(-5.0, 3.0, 8.0),
    channels=16,
    nms_factors=(1.0, 1.0, 0.7, 1.0, 0.55, 1.1, 1.0, 1.0, 3.0, 4.5),
)
# Scenes from this seed up are for training. Tests, the shipped drive and all published figures use lower ones.
FIRST_TRAINING_SEED = 1_000_000
