"""Text beside the cells of a sheet, which xlsx and xlsb keep in the same XML parts."""

from docsluice.readers import exponents
from docsluice.readers.drawingml import run_text
from docsluice.readers.package import NAME, Element, Package


def text_boxes(package: Package, sheet_path: str) -> list[str]:
    texts = []
    for path in package.linked(sheet_path, "drawing"):
        drawing = package.xml(path)
        for fallback in drawing.findall(".//{*}Fallback"):  # says again what stands beside it
            fallback.clear()
        texts += ["\n".join(map(_drawn_line, box.iterchildren("{*}p"))) for box in drawing.iter("{*}txBody")]
    return texts


def threaded_comments(package: Package, sheet_path: str) -> dict[str, str]:
    """By cell reference. The sheet's plain comments repeat these behind a notice for older programs."""
    threads: dict[str, list[str]] = {}
    for path in package.linked(sheet_path, "threadedComment"):
        for comment in package.xml(path).iterfind("{*}threadedComment[@ref]"):
            threads.setdefault(comment.attrib["ref"], []).append(comment.findtext("{*}text", ""))
    return {reference: "\n".join(texts) for reference, texts in threads.items()}


def _drawn_line(paragraph: Element) -> str:
    runs = ("\n" if NAME[run.tag] == "br" else run_text(run) for run in paragraph.iter("{*}br", "{*}t"))
    return exponents.settle("".join(runs))
