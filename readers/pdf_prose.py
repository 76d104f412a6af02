"""Lines to paragraphs and headings, in the order in which the file draws them."""

import re
from collections import Counter
from itertools import groupby, islice, pairwise, takewhile

from msgspec.structs import replace

from docsluice.readers.exponents import RAISED, lowered
from docsluice.readers.pdf_text import HYPHEN, WORD_BREAK, Line, join_wrapped, tidy
from docsluice.schemas.document import Block, Grid, Heading, Paragraph, Part

MAX_HEADING_CHARACTERS = 120
HEADING_SCALE = 1.15  # of the body's size
MAX_HEADING_LEVEL = 4
MIN_TABULAR_LINES = 2

_ITEM = re.compile(
    r"[•·∙◦▪‣※*ㅇ\u25a0-\u25ff\u2460-\u24ff\u2700-\u27bf\ue000-\uf8ff]|[-–]\s"
    r"|\(?(?:\d{1,2}|[a-z가나다라마바사아자차카타파하])[.)]\s|제\s?\d+\s?조\s?\("
)
_ENDS_IN_FIGURES = re.compile(rf"(?: [-+(]?\d[\d.,%){RAISED}]*){{3}} ?$")
_DIGITS = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d_]{2}")
_BREAKS_JUDGED, _CHARACTERS_SEARCHED = 12, 100_000
_NUMBERING = re.compile(r"^[\d.]+|\s+")


class Typesetter:
    """Keeps what only the whole document can tell: which size is the body's, and so which are headings."""

    def __init__(self) -> None:
        self._characters_by_size: Counter[int] = Counter()
        self._short: dict[int, int] = {}  # the size of each paragraph that could be a heading, by its id
        self._outlined = 0
        self._wraps = self._wraps_at_spaces = 0

    def study_wrapping(self, lines: list[Line]) -> None:
        """Learns whether the file has the spaces at which Korean lines wrap. Some have one only after a paragraph."""
        ends = [a.text[-1] for a, b in pairwise(lines) if a.text[-2:-1] >= "가" and abs(a.right - b.right) < 2 * a.size]
        self._wraps += len(ends)
        self._wraps_at_spaces += ends.count(" ")

    def blocks(self, lines: list[Line], titles: dict[str, int]) -> list[Block]:
        """`titles` holds the outline's entries for this page, by `title_key`. Each is used once."""
        if not lines:
            return []
        lines = _whole_lines(lines)
        steps = sorted(step for a, b in pairwise(lines) if 0.8 < (step := (b.y - a.y) / b.size) < 2.6)
        # Line spacing is the common step, and a paragraph ends at a larger one.
        spacing = 1.25 * (steps[len(steps) // 3] if len(steps) > 2 else 1.4)
        blocks: list[Block] = []
        spaces_kept = 8 * self._wraps_at_spaces > self._wraps
        for tabular, stretch in _stretches(lines):
            if tabular:
                blocks.append(Paragraph(tidy("\n".join([line.text.rstrip() for line in stretch])), tabular=True))
                continue
            for level, group in _paragraphs(stretch, spacing, titles):
                text = tidy(_flow(group, spaces_kept))
                size = round(group[0].size * 2)
                self._characters_by_size[size] += len(text)
                self._outlined += bool(level)
                blocks.append(Heading(text, level) if level else Paragraph(text))
                if len(text) <= MAX_HEADING_CHARACTERS and len(group) <= 2:
                    self._short[id(blocks[-1])] = size
        return blocks

    def mark_headings(self, parts: list[Part]) -> None:
        """Short paragraphs in large type are the headings of a document whose outline named too few."""
        if self._outlined > 1 or not self._short:
            return
        body = self._characters_by_size.most_common(1)[0][0]
        found = [
            (part.blocks, index, block.text, size)
            for part in parts
            for index, block in enumerate(part.blocks)
            if (size := self._short.get(id(block), 0)) >= HEADING_SCALE * body
            and isinstance(block, Paragraph)
            and not block.text.endswith((".", "。", ","))
            and _WORD.search(block.text.replace(" ", ""))
        ]
        repeats = Counter(_DIGITS.sub("", text) for *_, text, _ in found)
        running_heads = {text for text, count in repeats.items() if count >= max(3, 0.8 * len(parts))}
        found = [
            (blocks, index, text, size)
            for blocks, index, text, size in found
            if not (_DIGITS.sub("", text) in running_heads and index in (0, len(blocks) - 1))
        ]
        sizes = sorted({size for *_, size in found}, reverse=True)
        for blocks, index, text, size in found:
            blocks[index] = Heading(text.replace("\n", " "), min(sizes.index(size) + 1, MAX_HEADING_LEVEL))


def settle_hyphens(parts: list[Part]) -> None:
    """A document that does not hyphenate breaks only compounds, and spells those with their hyphen elsewhere too."""
    texts = [part.text() for part in parts]
    broken = [part for part, text in zip(parts, texts, strict=True) if WORD_BREAK in text]
    sample = "\n".join(texts)[:_CHARACTERS_SEARCHED] if broken else ""
    halves = [
        (_letters(before[:-40:-1])[::-1], _letters(after))
        for before, after in islice(pairwise(sample.split(WORD_BREAK)), _BREAKS_JUDGED)
    ]
    votes = sum((f"{head}-{tail}" in sample) - (head + tail in sample) for head, tail in halves)
    hyphen = "-" if votes > 0 else ""
    for part in broken:
        for block in part.blocks:
            if isinstance(block, Grid):
                block.rows = [[cell.replace(WORD_BREAK, hyphen) for cell in row] for row in block.rows]
            else:
                block.text = block.text.replace(WORD_BREAK, hyphen)


def _letters(text: str) -> str:
    return "".join(takewhile(str.isalpha, text))


def title_key(text: str) -> str:
    """An outline often leaves out the heading's number."""
    return _NUMBERING.sub("", lowered(text)).casefold()


def _whole_lines(fragments: list[Line]) -> list[Line]:
    """PDFium ends a line at each superscript and subscript."""
    if 2 * sum([line.y_end - line.y > line.right - line.left for line in fragments]) > len(fragments):
        return _vertical_lines(fragments)
    lines = fragments[:1]
    for piece in fragments[1:]:
        line = lines[-1]
        # A watermark's size says nothing of the line.
        size = piece.size if line.size < piece.size < 3 * line.size else line.size
        if abs(piece.y - line.y) < 0.7 * size and piece.left > line.left and piece.left > line.right - 1.5 * size:
            if len(piece.text) > len(line.text):
                line.size, line.y = piece.size, piece.y
            apart = piece.left - line.right > 0.2 * size and line.text[-1] != " "
            line.text += " " + piece.text if apart else piece.text
            line.right = max(line.right, piece.right)
        else:
            lines.append(piece)
    return lines


def _vertical_lines(columns: list[Line]) -> list[Line]:
    """Vertical writing runs from the right, where PDFium lists neighbouring columns from the left."""
    runs = [columns[:1]]
    for before, column in pairwise(columns):
        if column.left > before.left and abs(column.y - before.y) < 4 * column.size:
            runs[-1].append(column)
        else:
            runs.append([column])
    return [
        replace(column, left=column.y, right=column.y_end + column.size, y=-column.left)
        for run in runs
        for column in reversed(run)
    ]


def _stretches(lines: list[Line]) -> list[tuple[bool, list[Line]]]:
    """Runs of lines, and whether each is an unruled table."""
    stretches: list[tuple[bool, list[Line]]] = []
    for rowlike, group in groupby(lines, _is_rowlike):
        run = list(group)
        tabular = rowlike and len(run) >= MIN_TABULAR_LINES
        if stretches and not tabular and not stretches[-1][0]:
            stretches[-1][1].extend(run)
        else:
            stretches.append((tabular, run))
    return stretches


def _is_rowlike(line: Line) -> bool:
    """Much wider than its characters need, or ending in a row of figures."""
    text = line.text
    ems = (line.right - line.left) / line.size
    if ems > 0.7 * len(text) + 3 and ems > 0.35 * (len(text) + len(text.encode("utf-8", "replace"))):
        return " " in text.rstrip()
    if "...." in text or ". . . ." in text or "····" in text:  # leaders
        return True
    return (text[-2:-1] < ":" or text[-2] in RAISED) and bool(_ENDS_IN_FIGURES.search(text[-60:]))


def _paragraphs(lines: list[Line], spacing: float, titles: dict[str, int]) -> list[tuple[int, list[Line]]]:
    """Each with its level in the outline, or 0."""
    groups: list[tuple[int, list[Line]]] = []
    before = None
    for line in lines:
        level = titles.pop(title_key(line.text), 0) if titles else 0
        if (
            before
            and not level
            and (
                before.text[-1] == HYPHEN
                or (
                    0 < line.y - before.y < spacing * line.size
                    and 0.9 < line.size / before.size < 1.11
                    and line.left < before.right
                    and line.right > before.left
                )
            )
        ):
            groups[-1][1].append(line)
        else:
            groups.append((level, [line]))
        before = None if level else line
    return groups


def _flow(lines: list[Line], spaces_kept: bool) -> str:
    """Joins the lines that were wrapped. One that stops short, or stands before a list item, keeps its break."""
    if len(lines) == 1:
        return lines[0].text
    left, right = min([line.left for line in lines]), max([line.right for line in lines])
    size = lines[0].size
    slack = max(0.15 * (right - left), 2 * size) if right - left > 10 * size else -1
    wrapped = [
        a.text[-1] == HYPHEN
        or (right - a.right <= slack and a.left - left <= 0.5 * (right - left) and not _ITEM.match(b.text))
        for a, b in pairwise(lines)
    ]
    texts = [
        join_wrapped(a.text, b.text, spaces_kept) if wraps else a.text.rstrip() + "\n"
        for wraps, (a, b) in zip(wrapped, pairwise(lines), strict=True)
    ]
    return "".join(texts) + lines[-1].text
