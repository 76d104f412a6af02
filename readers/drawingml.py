"""DrawingML, which Word and PowerPoint share: the text of shapes, tables, charts and SmartArt."""

from docsluice.readers import exponents
from docsluice.readers.layout import BULLET, Cell, table
from docsluice.readers.numbering import LOWER, UPPER, numeral
from docsluice.readers.package import NAME, Element, Link, Package, attribute, whole_number
from docsluice.schemas.document import Block, Paragraph

AUTO_NUMBERS = {"alphaLc": LOWER, "alphaUc": UPPER, "romanLc": "i", "romanUc": "I"}


def paragraphs(body: Element) -> list[str]:
    lines = []
    counts: dict[str, int] = {}
    for paragraph in body.iterchildren("{*}p"):
        pieces = []
        depth, marker, numbered = "0", "", None
        for element in paragraph.iter("{*}t", "{*}br", "{*}pPr", "{*}buChar", "{*}buAutoNum"):
            match NAME[element.tag]:
                case "t":
                    pieces.append(run_text(element))
                case "br":
                    pieces.append("\n")
                case "pPr":
                    depth = element.get("lvl", "0")
                case "buChar":
                    marker = BULLET
                case _:
                    numbered = element
        if text := exponents.settle("".join(pieces)).replace("_x000B_", "\n").strip():
            count = counts.get(depth, 0)
            counts = {outer: value for outer, value in counts.items() if outer < depth}
            if numbered is not None:
                counts[depth] = count + 1
                style = AUTO_NUMBERS.get(numbered.get("type", "")[:7], "1")
                marker = f"{numeral(count + whole_number(numbered.get('startAt'), 1), style)}. "
            lines.append(marker + text)
    return lines


def run_text(words: Element) -> str:
    """The text of a `t` element, marked if it is raised."""
    text = words.text or ""
    if (properties := words.getprevious()) is None or not (rise := properties.get("baseline")):
        return text
    percent = whole_number(rise[:-1] if rise.endswith("%") else rise[:-3], 0)  # without the sign, in thousandths
    return exponents.mark(text) if percent >= exponents.MIN_PERCENT else text


def shown_branch(alternatives: Element) -> Element:
    """Newer content is stored twice, the second time for older programs."""
    return next((branch for branch in alternatives if branch.find(".//{*}t") is not None), alternatives[0])


def graphic(data: Element, package: Package, links: dict[str, Link]) -> list[Block]:
    """A table, chart or SmartArt diagram; nothing for any other element."""
    name = NAME[data.tag]
    if name == "tbl":
        return _table(data)
    link = links.get(attribute(data, "dm" if name == "relIds" else "id"))
    if name not in ("relIds", "chart") or link is None or link.target not in package:
        return []
    root = package.xml(link.target)
    bodies = root.iterfind(".//{*}pt/{*}t") if name == "relIds" else root.iterfind(".//{*}title//{*}rich")
    blocks: list[Block] = [Paragraph(line) for body in bodies for line in paragraphs(body)]
    return blocks + _chart_values(root)


def _table(element: Element) -> list[Block]:
    cells = []
    for row, line in enumerate(element.iterchildren("{*}tr")):
        for column, cell in enumerate(line.iterchildren("{*}tc")):
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}:
                blocks: list[Block] = [
                    Paragraph(text) for body in cell.iterchildren("{*}txBody") for text in paragraphs(body)
                ]
                height, width = whole_number(cell.get("rowSpan"), 1), whole_number(cell.get("gridSpan"), 1)
                cells.append(Cell(row, column, height, width, blocks))
    return table(cells)


def _chart_values(chart: Element) -> list[Block]:
    """The values stored with a chart: a row for each category, a column for each series."""
    cells: dict[tuple[int, int], str] = {}
    rows: dict[tuple[int, str], int] = {}
    for column, series in enumerate(chart.iter("{*}ser"), 1):
        cells[0, column] = series.findtext("{*}tx//{*}v") or ""
        categories = _points(series, "cat") or _points(series, "xVal")
        for index, value in (_points(series, "val") or _points(series, "yVal")).items():
            category = categories.get(index, "")
            row = rows.setdefault((index, category), len(rows) + 1)
            cells[row, 0], cells[row, column] = category, value
    return table([Cell(*place, 1, 1, [Paragraph(text)] if text else []) for place, text in sorted(cells.items())], 1)


def _points(series: Element, axis: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        text = point.findtext("{*}v") or ""
        if len(text) > 16 and text.lstrip("-").replace(".", "", 1).isdecimal():
            text = f"{float(text):.15g}"  # 4.4000000000000004
        points.setdefault(whole_number(point.get("idx"), 0), text)
    return points
