"""Histograms of gradients of a time-frequency image, after Rakotomamonjy and Gasso.

Their image is a constant-Q transform resized to 512 x 512; ours is the log-mel spectrogram.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from domact_edge.core.ndarrays import Floats

ORIENTATIONS = 8
CELL_BANDS, CELL_FRAMES = 4, 16


def gradient_histograms(images: Floats) -> Floats:
    """(batch, bands, frames) to (batch, features): each cell's histogram, averaged over time."""
    over_bands, over_time = np.gradient(uniform_filter(images, (1, 3, 3)), axis=(1, 2))
    turns = np.arctan2(over_bands, over_time) / (2 * np.pi)
    bins = np.round(ORIENTATIONS * turns).astype(int) % ORIENTATIONS
    votes = np.hypot(over_bands, over_time)[..., None] * np.eye(ORIENTATIONS, dtype="f4")[bins]
    rows, columns = images.shape[1] // CELL_BANDS, images.shape[2] // CELL_FRAMES
    whole = votes[:, : rows * CELL_BANDS, : columns * CELL_FRAMES]
    cells = whole.reshape(-1, rows, CELL_BANDS, columns, CELL_FRAMES, ORIENTATIONS).sum(axis=(2, 4))
    cells /= np.linalg.norm(cells, axis=-1, keepdims=True) + 1e-6
    return np.asarray(cells.mean(axis=2).reshape(len(images), -1), np.float32)
