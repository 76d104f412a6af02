"""Looks at a page as a picture, and tells lines of writing from photographs and drawings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

_LONG_SIDE = 1100  # pixels; body text is then about 12 high
_STRIP = 64  # narrow enough that a skewed line stays apart from its neighbours
_CONTRAST, _FAINT_CONTRAST = 36, 14  # grey levels across a stroke's edge
_PLENTY = 1000
_MIN_HEIGHT, _MAX_HEIGHT = 4, 40


def render(page: Any, scale: float, rotation: int = 0) -> Pixels:
    bitmap = page.render(scale=scale, rotation=rotation, grayscale=True, draw_annots=False, may_draw_forms=False)
    pixels: Pixels = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()
    bitmap.close()
    return pixels


def writing_on(page: Any) -> int:
    """The length of the page's lines of writing, in units of their height: one or two characters each."""
    pixels = render(page, _LONG_SIDE / max(page.get_size())).astype(np.int16)
    most = 0
    # Print, large type as on a slide, and a faded copy; each also lying on its side.
    for view, contrast in (pixels, _CONTRAST), (pixels[::3, ::3], _CONTRAST), (pixels, _FAINT_CONTRAST):
        for turned in view, view.T:
            most = max(most, _writing(turned, contrast))
            if most >= _PLENTY:
                return most
    return most


def _writing(pixels: NDArray[np.int16], contrast: int) -> int:
    """In a narrow strip, a line of writing is a band of rows full of strokes, between rows with none."""
    height, strips = pixels.shape[0], (pixels.shape[1] - 3) // _STRIP
    if not strips:
        return 0
    rising = pixels[:, 2:] - pixels[:, :-2] > contrast
    starts = (rising[:, 1:] & ~rising[:, :-1])[:, : strips * _STRIP]
    # A strip is 64 pixels wide, so its strokes are the bits of one number.
    strokes = np.bitwise_count(np.ascontiguousarray(np.packbits(starts, axis=1)).view(np.uint64)).astype(np.intp)
    strokes = np.pad(strokes.T, ((0, 0), (3, 3))).ravel()
    changes = np.diff(strokes > 2).nonzero()[0] + 1  # a table's rules may cross a quiet row
    tops, bottoms = changes[::2], changes[1::2]
    if not len(tops):
        return 0
    heights = bottoms - tops
    totals = np.concatenate(([0], strokes.cumsum()))
    density = (totals[bottoms] - totals[tops]) / heights
    outside = np.minimum(strokes[tops - 2], strokes[tops - 3]) + np.minimum(strokes[bottoms + 1], strokes[bottoms + 2])
    lines = (heights >= _MIN_HEIGHT) & (heights <= _MAX_HEIGHT) & (density >= 4) & (4 * outside <= density)
    strip_of = tops // (height + 6)
    in_lines = np.bincount(strip_of[lines], (density * heights)[lines], strips)
    # Writing carries on in the next strip, at the same height.
    marks = np.zeros(len(strokes) + 1, np.int8)
    marks[tops[lines]], marks[bottoms[lines]] = 1, -1
    covered = np.pad(marks.cumsum()[:-1] > 0, height + 6)
    middles = (tops + bottoms) // 2
    lines &= covered[middles] | covered[middles + 2 * (height + 6)]
    # Texture makes such bands by chance, but then most of its strokes lie outside them.
    lines &= in_lines[strip_of] >= 0.1 * strokes.reshape(strips, -1).sum(axis=1)[strip_of]
    return int((_STRIP / np.maximum(heights[lines], 10)).sum())
