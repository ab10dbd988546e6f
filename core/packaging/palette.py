"""A picture in 256 colours. As PNG it is a third of the size, and Qt's own reduction would change a map's colours."""

import numpy as np

_SIZE = 256


def with_palette(pixels: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """Of colours as 0xAARRGGBB: the number of each pixel's colour in the palette, and the palette.

    Each next colour is the one that the palette so far serves worst, so even a class of one small mark keeps its own.
    """
    cells = (pixels >> 9 & 0x7C00 | pixels >> 6 & 0x3E0 | pixels >> 3 & 0x1F).ravel()  # five bits of each channel
    counts = np.bincount(cells)
    used = np.flatnonzero(counts)
    channels = (np.bincount(cells, (pixels >> shift & 0xFF).ravel())[used] for shift in (16, 8, 0))
    colours, weights = np.column_stack(list(channels)) / counts[used, None], np.sqrt(counts[used])
    errors, nearest, palette = np.full(len(used), 1e9), np.zeros(len(counts), np.uint8), []
    for number in range(min(_SIZE, len(used))):
        chosen = colours[np.argmax(errors * weights)]
        distances = ((colours - chosen) ** 2).sum(axis=1)
        nearest[used[distances < errors]] = number
        errors = np.minimum(errors, distances)
        palette.append(int.from_bytes(bytes([0xFF, *chosen.round().astype(np.uint8)]), "big"))
    return nearest[cells].reshape(pixels.shape), palette
