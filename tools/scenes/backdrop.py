"""The two textures: a sky with clouds, and the grain of the ground."""

from functools import cache

import cv2
import numpy as np

from tools.scenes.world import Light

NOISE_SIZE = 512
GRAIN_TEXELS_PER_METRE = 24


@cache
def _noise(falloff: float) -> np.ndarray:
    """Tiling noise of unit variance whose amplitude falls with frequency to the power `falloff`."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(NOISE_SIZE), np.fft.fftfreq(NOISE_SIZE)))
    white = np.random.default_rng(0).standard_normal((NOISE_SIZE, NOISE_SIZE))
    noise = np.fft.irfft2(np.fft.rfft2(white) * (frequency > 0) / (frequency + 0.008) ** falloff)
    return (noise / noise.std()).astype(np.float32)


@cache
def _grain() -> np.ndarray:
    return np.clip(243 + 4.5 * _noise(0.8), 0, 255).astype(np.uint8)


def sky(light: Light, rays: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """B, G, R and a zero channel. `rays` takes a pixel (u, v, 1) to its direction in the world."""
    step = 8  # the sky is smooth, so it is worked out coarsely and enlarged
    columns, rows = max(size[0] // step, 1), max(size[1] // step, 1)
    u, v = np.meshgrid((np.arange(columns) + 0.5) * size[0] / columns, (np.arange(rows) + 0.5) * size[1] / rows)
    x, y, z = np.tensordot(rays, [u, v, np.ones_like(u)], 1).astype(np.float32)
    length = np.sqrt(x * x + y * y + z * z)
    up = np.maximum(z / length, 0)
    reach = 60 / (length * (up + 0.18))
    density = cv2.remap(_noise(2.2), x * reach, y * reach, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    cloud = np.clip(0.6 * density + 2 * light.cloud_cover - 0.8, 0, 0.9) * np.minimum(6 * up, 1)
    blue = np.minimum(2.2 * up, 1) ** 0.7
    planes = [
        (low + (high - low) * blue) * (1 - cloud) + 250 * cloud
        for low, high in zip(light.horizon, light.zenith, strict=True)
    ]
    return cv2.resize(np.dstack([*planes[::-1], np.zeros_like(up)]).astype(np.uint8), size)


def ground_grain(rays: np.ndarray, eye: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A brightness factor in 255ths for each pixel, fixed to the ground."""
    period = NOISE_SIZE / GRAIN_TEXELS_PER_METRE
    to_ground = np.array(
        [[-eye[2], 0, eye[0] % period], [0, -eye[2], eye[1] % period], [0, 0, 1 / GRAIN_TEXELS_PER_METRE]]
    )
    return cv2.warpPerspective(
        _grain(), to_ground @ rays, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderMode=cv2.BORDER_WRAP
    )
