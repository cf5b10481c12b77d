"""The clicks and the clips that the goldens are of."""

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

from tools.sam3.frame import write_picture

Frame = dict[str, Any]
STREAM = {"id": "clip"}
CLICKED_FRAMES = 20
THINNED = np.s_[:, ::3, ::3]  # the logits that a small clip's golden keeps


def clicks_on(image: Path) -> list[dict[str, Any]]:
    size = np.array(PIL.Image.open(image).size)

    def pixels(*shares: list[float]) -> list[list[float]]:
        return (size * shares).tolist()

    box = np.ravel(pixels([0.2, 0.3], [0.7, 0.9])).tolist()
    return [
        {"points": pixels([0.4, 0.6]), "point_labels": [1]},
        {"points": pixels([0.4, 0.6], [0, 0], [0.95, 0.5]), "point_labels": [1, 0, 1]},
        {"box": box},
        {"points": pixels([0.3, 0.8]), "point_labels": [0], "box": box},
    ]


def write_clip(folder: Path, background: Path, count: int) -> list[Path]:
    """Slabs of colour cross the background, each at its own time."""
    still = np.array(PIL.Image.open(background).convert("RGB"))
    height, width = still.shape[:2]
    paths = [folder / f"{number:03}.png" for number in range(count)]
    for number, path in enumerate(paths):
        picture = still.copy()
        for slab, colour in enumerate([(255, 30, 30), (20, 240, 60), (250, 250, 250)]):
            left = round(width * ((number + 9 * slab) % 27 / 12 - 0.6))
            picture[slab * height // 4 : (slab + 2) * height // 4, max(left, 0) : max(left + width // 2, 0)] = colour
        PIL.Image.fromarray(picture).save(path)
    return paths


def write_small_clip(folder: Path) -> list[Path]:
    return write_clip(folder, write_picture(folder / "background.png"), 32)


def phrase_clip(images: list[Path]) -> list[Frame]:
    """The second phrase joins on the second frame."""
    return [
        {"image": str(image), "stream": STREAM, "prompts": ["car", "road"][: number + 1]}
        for number, image in enumerate(images)
    ]


def one_phrase_clip(images: list[Path]) -> list[Frame]:
    return [frame | {"prompts": ["car"]} for frame in phrase_clip(images)]


def click_clip(images: list[Path]) -> list[Frame]:
    """Two objects are clicked on the first frame and one later, and then the first is corrected."""
    clicks = clicks_on(images[0])
    prompts = {0: [clicks[0], clicks[2]], 3: [clicks[1]], 9: [clicks[3] | {"track_id": 0}]}
    return [
        {"image": str(image), "stream": STREAM, "prompts": prompts.get(number, [])}
        for number, image in enumerate(images)
    ]
