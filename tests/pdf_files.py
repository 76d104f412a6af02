"""Writes small PDF files. Positions are in points from the top left of an A4 page."""

import zlib

import numpy as np
import pypdfium2

HEIGHT = 842
PROSE = [
    "The warehouse keeps a record of each shipment for seven years.",
    "Damaged goods are collected and replaced at no cost to the buyer.",
    "Either party may end this agreement by giving written notice.",
    "Prices stay fixed for the first year and are then reviewed together.",
    "Invoices fall due thirty days after the goods have been received.",
]
LIGATURE = "\ue000"  # one glyph of the wide font, which maps to the two letters lam and alef


def text(x, y, words, size=10, font=None, mode=0):
    """Fonts: Latin is Helvetica; Wide has any character, one em wide; Unmapped is Wide with no Unicode map."""
    font = font or ("Latin" if words.isascii() else "Wide")
    codes = words.encode("ascii" if font == "Latin" else "utf-16-be").hex()
    return f"BT /{font} {size} Tf {mode} Tr {x} {HEIGHT - y} Td <{codes}> Tj ET\n"


def lines(texts=PROSE, x=60, y=100, step=13, **style):
    return "".join(text(x, y + step * index, words, **style) for index, words in enumerate(texts))


def rule(x0, y0, x1, y1):
    return f"0.5 w {x0} {HEIGHT - y0} m {x1} {HEIGHT - y1} l S\n"


def cells(rows, x=60, y=100, width=100, height=20):
    return "".join(
        text(x + width * column + 4, y + height * row + 14, words)
        for row, values in enumerate(rows)
        for column, words in enumerate(values)
        if words
    )


def table(rows, x=60, y=100, width=100, height=20, draw=rule, sides=True):
    columns = len(rows[0])
    right, bottom = x + width * columns, y + height * len(rows)
    level = [draw(x, at, right, at) for at in range(y, bottom + 1, height)]
    plumb = [draw(at, y, at, bottom) for at in range(x, right + 1, width)]
    return "".join(level + (plumb if sides else plumb[1:-1])) + cells(rows, x, y, width, height)


def picture(pixels):
    """An inline image that fills the page."""
    height, width = pixels.shape
    data = zlib.compress(pixels.astype(np.uint8).tobytes(), 1).hex()
    return f"q 595 0 0 {HEIGHT} 0 0 cm BI /W {width} /H {height} /BPC 8 /CS /G /F [/AHx /Fl] ID {data}> EI Q\n"


def pixels_of(data, dpi=110):
    """The first page of a PDF, as a scanner would see it."""
    bitmap = pypdfium2.PdfDocument(data)[0].render(scale=dpi / 72, grayscale=True)
    return bitmap.to_numpy().reshape(bitmap.height, bitmap.width).copy()


def scan(content):
    return picture(pixels_of(pdf(content)))


def stream(content, entries=""):
    packed = zlib.compress(content.encode("latin-1"), 1).decode("latin-1")
    return f"<< {entries} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n{packed}\nendstream"


def pdf(*pages, catalog="", page="", extra=()):
    """`extra` objects are numbered from 6. The pages follow them, each before its content."""
    ranges = [f"<{high:02x}00> <{high:02x}ff> <{high:02x}00>" for high in range(0xD8)]
    unicode_map = (
        "begincmap 1 begincodespacerange <0000> <ffff> endcodespacerange "
        + "".join(f"1 beginbfrange {entry} endbfrange " for entry in ranges)
        + "1 beginbfchar <e000> <06440627> endbfchar endcmap"
    )
    wide = "/Type /Font /Subtype /Type0 /BaseFont /Wide /Encoding /Identity-H /DescendantFonts [4 0 R]"
    first = 6 + len(extra)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {catalog} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 {HEIGHT}] >>",
        "<< /Font << /Latin << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"
        f" /Wide << {wide} /ToUnicode 5 0 R >> /Unmapped << {wide} >> >> /XObject << /Extra 6 0 R >> >>",
        "<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Wide /DW 1000 /CIDToGIDMap /Identity"
        " /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >>"
        " /FontDescriptor << /FontName /Wide /Flags 4 /Ascent 800 /Descent -200 /FontBBox [0 -200 1000 800] >> >>",
        stream(unicode_map),
        *extra,
    ]
    for content in pages:
        objects.append(f"<< /Type /Page /Parent 2 0 R /Resources 3 0 R /Contents {len(objects) + 2} 0 R {page} >>")
        objects.append(stream(content))
    body = bytearray(b"%PDF-1.7\n")
    offsets = ""
    for number, content in enumerate(objects, 1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n".encode("latin-1")
    size = len(objects) + 1
    end = f"xref\n0 {size}\n0000000000 65535 f \n{offsets}trailer\n<< /Size {size} /Root 1 0 R >>\n"
    return bytes(body) + f"{end}startxref\n{len(body)}\n%%EOF\n".encode()
