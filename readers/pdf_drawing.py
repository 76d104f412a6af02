"""What a page draws besides text: ruling lines, pictures, and shapes that might be letters."""

from dataclasses import dataclass, field
from itertools import compress, repeat

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import NDArray

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_native import Floats, Handle

RULE_WIDTH = 3.6  # points; the bounds of a stroke are twice as wide as the stroke
_MIN_FRAME = 8.0  # a smaller shape is no cell
_MAX_FRAME_SEGMENTS = 20_000
_SELECTORS = [bytes(kind) + b"\1" + bytes(255 - kind) for kind in range(raw.FPDF_PAGEOBJ_FORM + 1)]
_IDENTITY = np.array((1.0, 0, 0, 1, 0, 0))


@dataclass(slots=True)
class Drawing:
    """Boxes are left, bottom, right and top in the page's space."""

    rules: list[Floats] = field(default_factory=list)
    pictures: list[Floats] = field(default_factory=list)
    fills: list[Floats] = field(default_factory=list)  # plain rectangles, such as a cell's shading
    texts: list[Handle] = field(default_factory=list)
    shape_segments: int = 0  # of filled paths that are neither rules nor boxes
    objects: int = 0


def survey(page: Handle) -> Drawing:
    drawing = Drawing()
    objects = list(map(native.page_object, repeat(page), range(native.page_object_count(page))))
    pending = [(objects, _IDENTITY)]
    while pending:
        objects, matrix = pending.pop()
        drawing.objects += len(objects)
        types = bytes(map(native.object_type, objects))
        drawing.texts += _of_type(objects, types, raw.FPDF_PAGEOBJ_TEXT)
        if paths := _of_type(objects, types, raw.FPDF_PAGEOBJ_PATH):
            _add_paths(drawing, paths, matrix)
        if pictures := _of_type(objects, types, raw.FPDF_PAGEOBJ_IMAGE):
            boxes = _place(native.object_boxes(pictures), matrix)
            _add_thin(drawing, boxes)  # some drivers draw rules as pictures
            drawing.pictures.append(boxes)
        if forms := _of_type(objects, types, raw.FPDF_PAGEOBJ_FORM):
            for form, inner in zip(forms, _compose(native.object_matrices(forms), matrix), strict=True):
                inside = map(native.form_object, repeat(form), range(native.form_object_count(form)))
                pending.append((list(inside), inner))
    return drawing


def _of_type(objects: list[Handle], types: bytes, wanted: int) -> list[Handle]:
    return list(compress(objects, types.translate(_SELECTORS[wanted]))) if wanted in types else []


def _add_thin(drawing: Drawing, boxes: Floats) -> NDArray[np.bool_]:
    thin: NDArray[np.bool_] = np.minimum(*_sides(boxes).T) <= RULE_WIDTH
    if thin.any():
        drawing.rules.append(boxes[thin])
    return thin


def _add_paths(drawing: Drawing, paths: list[Handle], matrix: Floats) -> None:
    boxes = _place(native.object_boxes(paths), matrix)
    thin = _add_thin(drawing, boxes)
    if thin.all():
        return
    others = list(compress(paths, (~thin).tolist()))
    counts = np.array(list(map(native.segment_count, others)))
    stroked = native.are_stroked(others)
    drawing.shape_segments += int(counts[~stroked & (counts > 5)].sum())
    drawing.fills.append(boxes[~thin][~stroked & (counts <= 5)])
    # A stroked path may be a cell or a whole grid. A large filled one may hold many thin bars.
    extent = np.maximum(*_sides(boxes[~thin]).T)
    framing = np.where(stroked, extent >= _MIN_FRAME, (counts > 5) & (extent >= 4 * _MIN_FRAME))
    framing &= (counts > 1) & (counts <= _MAX_FRAME_SEGMENTS)
    if framing.any():
        frames = list(compress(others, framing.tolist()))
        drawing.rules.append(_edges(frames, counts[framing].tolist(), stroked[framing].tolist(), matrix))


def _edges(paths: list[Handle], counts: list[int], stroked: list[bool], matrix: Floats) -> Floats:
    """The level and plumb edges of stroked paths, and the thin bars of filled ones."""
    segments: list[Handle] = []
    types = bytearray()
    taken = []
    for path, count in zip(paths, counts, strict=True):
        own = list(map(native.segment, repeat(path), range(min(count, 6))))
        kinds = bytes(map(native.segment_type, own))
        if raw.FPDF_SEGMENT_BEZIERTO in kinds:  # a drawing or a letter
            taken.append(0)
            continue
        rest = list(map(native.segment, repeat(path), range(6, count)))
        segments += own + rest
        types += kinds + bytes(map(native.segment_type, rest))
        taken.append(count)
    if not segments:
        return np.empty((0, 4))
    a, b, c, d, e, f = np.repeat(_compose(native.object_matrices(paths), matrix), taken, axis=0).T
    x, y = native.segment_points(segments).T
    points = np.column_stack((a * x + c * y + e, b * x + d * y + f))
    steps, is_stroked = np.frombuffer(types, np.uint8), np.repeat(stroked, taken)
    edges = np.hstack((np.minimum(points[:-1], points[1:]), np.maximum(points[:-1], points[1:])))
    straight = (steps[1:] == raw.FPDF_SEGMENT_LINETO) & is_stroked[1:] & (_sides(edges).min(axis=1) <= 1)
    starts = np.flatnonzero(steps == raw.FPDF_SEGMENT_MOVETO)
    bars = np.hstack((np.minimum.reduceat(points, starts), np.maximum.reduceat(points, starts)))
    return np.vstack((edges[straight], bars[~is_stroked[starts] & (_sides(bars).min(axis=1) <= RULE_WIDTH)]))


def _sides(boxes: Floats) -> Floats:
    return boxes[:, 2:] - boxes[:, :2]


def _compose(inner: Floats, outer: Floats) -> Floats:
    if outer is _IDENTITY:
        return inner
    composed = inner.reshape(-1, 3, 2) @ outer[:4].reshape(2, 2)
    composed[:, 2] += outer[4:]
    return composed.reshape(-1, 6)


def _place(boxes: Floats, matrix: Floats) -> Floats:
    if matrix is _IDENTITY:
        return boxes
    corners = boxes.reshape(-1, 2, 2) @ matrix[:4].reshape(2, 2) + matrix[4:]
    return np.hstack((corners.min(axis=1), corners.max(axis=1)))
