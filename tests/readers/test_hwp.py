"""HWP 5, HWPX and HWP 3."""

import gzip
import struct
import zlib

import pytest

from docsluice.readers import hwp
from tests.containers import compound, zipped
from tests.readers.prose import outline, read, refusal

# Row, column, height and text.
CELLS = [(0, 0, 1, "부두"), (0, 1, 1, "선석"), (1, 0, 2, "북항"), (1, 1, 1, "N1"), (2, 1, 1, "N2")]
GRID = ([["부두", "선석"], ["북항", "N1"], ["", "N2"]], [(1, 0, 2, 0)])
NOTICE = ["# 1. 정박 안내", "요금은\t4만 원이다.", "글상자", "세금 포함", GRID]


def record(tag, level, payload=b""):
    return struct.pack("<I", tag | level << 10 | len(payload) << 20) + payload


def paragraph(level, text, shape=0):
    return record(66, level, struct.pack("<8xH12x", shape)) + record(67, level + 1, f"{text}\r".encode("utf-16-le"))


def anchor(code):
    return f"{code:c}abcdef{code:c}"


def control(name):
    return record(71, 1, name[::-1] + bytes(40))


def hwp5(*sections, declared=None, shapes=b""):
    numbering = struct.pack("<12xH", 3) + "^1.".encode("utf-16-le")
    information = record(16, 0, struct.pack("<H", declared or len(sections))) + record(17, 0) + record(23, 1, numbering)
    information += record(25, 1, bytes(54)) + record(25, 1, struct.pack("<I50x", 1 << 23)) + shapes
    streams = {"DocInfo": information} | {f"BodyText/Section{n}": body for n, body in enumerate(sections)}
    packed = {name: zlib.compress(body, wbits=-15) for name, body in streams.items()}
    return compound({"FileHeader": b"HWP Document File".ljust(36, b"\0") + b"\1", **packed})


def test_hwp5():
    body = paragraph(0, anchor(2) + "정박 안내", 1) + record(71, 1, b"dces" + struct.pack("<14xH", 1))
    body += paragraph(0, f"요금은{anchor(9)}4만{anchor(17)} 원{anchor(11)}이다.{anchor(15)}")
    body += control(b"fn  ") + record(72, 2) + paragraph(2, "세금 포함")
    body += control(b"gso ") + record(76, 2) + record(72, 3) + paragraph(3, "글상자")
    body += control(b"tcmt") + record(72, 2) + paragraph(2, "숨은 설명")
    body += paragraph(0, anchor(11)) + control(b"tbl ") + record(77, 2)
    for row, column, height, text in CELLS:
        body += record(72, 2, struct.pack("<8x4H", column, row, 1, height)) + paragraph(2, text)
    assert outline(*read(hwp5(body), "a.hwp").parts) == NOTICE


@pytest.mark.parametrize(
    "data",
    [
        hwp5(paragraph(0, "가"), paragraph(0, "나다")[:-3]),
        hwp5(paragraph(0, "가"), paragraph(0, "나") + bytes(8) + paragraph(0, "다")),
        hwp5(paragraph(0, "가"), declared=2),
    ],
    ids=["cut-short", "hole", "missing"],
)
def test_an_hwp5_section_that_cannot_be_read_has_failed(data):
    document = read(data, "a.hwp")
    assert ([part.condition for part in document.parts], document.parts_in_source) == (["read", "failed"], 2)


def test_hwp5_sections_share_one_limit(monkeypatch):
    monkeypatch.setattr(hwp, "MAX_BODY_BYTES", 3000)
    section = paragraph(0, "가" * 1000)
    assert read(hwp5(section), "a.hwp").parts
    assert refusal(hwp5(section, section), "a.hwp").reason == "too_large"


def hwpx_paragraph(text, controls="", shape=0):
    return f'<hp:p paraPrIDRef="{shape}"><hp:run>{controls}<hp:t>{text}</hp:t></hp:run></hp:p>'


def hwpx(body, listed=1):
    items = "".join(f'<item href="Contents/section{number}.xml"/>' for number in range(listed))
    return zipped(
        {
            "Contents/content.hpf": f"<package>{items}</package>",
            "Contents/header.xml": '<head><numbering id="1"><paraHead level="1">^1.</paraHead></numbering>'
            '<paraPr id="1"><heading type="OUTLINE" level="0"/></paraPr></head>',
            "Contents/section0.xml": f'<sec xmlns:hp="urn:hp">{body}</sec>',
        }
    )


def test_hwpx():
    def inside(text):
        return f"<hp:subList>{hwpx_paragraph(text)}</hp:subList>"

    rows = ["", "", ""]
    for row, column, height, text in CELLS:
        rows[row] += f'<hp:tc>{inside(text)}<hp:cellAddr colAddr="{column}"/><hp:cellSpan rowSpan="{height}"/></hp:tc>'
    body = hwpx_paragraph("정박 안내", '<hp:secPr outlineShapeIDRef="1"/>', 1)
    body += hwpx_paragraph(
        "요금은<hp:tab/><hp:deleteBegin/>9만<hp:deleteEnd/>4만 원이다.",
        f"<hp:ctrl><hp:footNote>{inside('세금 포함')}</hp:footNote></hp:ctrl>"
        f"<hp:rect><hp:drawText>{inside('글상자')}</hp:drawText></hp:rect>",
    )
    body += hwpx_paragraph("", "<hp:tbl>" + "".join(f"<hp:tr>{row}</hp:tr>" for row in rows) + "</hp:tbl>")
    assert outline(*read(hwpx(body), "a.hwpx").parts) == NOTICE


def test_a_missing_hwpx_section_has_failed():
    document = read(hwpx(hwpx_paragraph("가"), listed=2), "a.hwpx")
    assert [part.condition for part in document.parts] == ["read", "failed"]


def hwp3_list(text, raw=b""):
    codes = b"".join(int.from_bytes(letter.encode("johab")).to_bytes(2, "little") for letter in text)
    return struct.pack("<BH40x", 1, len(text) + 5) + codes + raw + b"\r\0" + bytes(43)


def hwp3(body):
    return b"HWP Document File V3.00 \x1a\x01\x02\x03\x04\x05" + bytes(128 + 1008 + 16) + body


def test_hwp3():
    box = struct.pack("<HIH80xH2x", 10, 0, 10, len(CELLS))
    box += b"".join(struct.pack("<4x4H15x", 90 * column, 40 * row, 90, 40 * height) for row, column, height, _ in CELLS)
    box += b"".join(hwp3_list(text) for *_, text in CELLS) + bytes(43)
    note = struct.pack("<HIH14x", 17, 0, 17) + hwp3_list("세금 포함")
    data = hwp3(hwp3_list("안내 A", struct.pack("<2H", 0x4000, 0x3438) + note + box))
    assert outline(*read(data, "a.hwp").parts) == ["안내 A伽※", GRID, "세금 포함"]
    assert refusal(data[:-60], "a.hwp").reason == "corrupt"


def test_hwp3_text_that_fails_its_checksum_is_corrupt():
    body = bytes(16) + hwp3_list("안내 A", b"A\0" * 4)
    head = bytearray(hwp3(b"")[:-16])
    head[30 + 124] = 1
    sound = bytes(head) + gzip.compress(body, 0)[10:]
    assert outline(*read(sound, "a.hwp").parts) == ["안내 AAAAA"]
    assert refusal(sound.replace(b"A\0A\0", b"B\0B\0"), "a.hwp").reason == "corrupt"


@pytest.mark.parametrize("offset", [0, 53], ids=["between-paragraphs", "inside-one"])
def test_hwp3_that_is_not_compressed_and_lost_a_block_is_corrupt(offset):
    one = hwp3_list("가" * 1000)[:-43]
    sound = hwp3(one * 4 + bytes(43))
    assert len(read(sound + bytes(1024), "a.hwp").parts[0].blocks) == 4
    at = len(hwp3(one)) + offset
    assert refusal(sound[:at] + bytes(512) + sound[at + 512 :], "a.hwp").reason == "corrupt"
    assert refusal(sound[:at].ljust(len(sound), b"\0"), "a.hwp").reason == "corrupt"


def test_zeros_in_what_hwp3_skips_are_a_hole_too():
    field = struct.pack("<HIH", 5, 4096, 5)
    assert outline(*read(hwp3(hwp3_list("가", field + b"x" * 4096)), "a.hwp").parts) == ["가"]
    assert refusal(hwp3(hwp3_list("가", field + bytes(4096))), "a.hwp").reason == "corrupt"


def test_typed_numbers_make_the_headings_of_a_file_that_marks_none():
    typed = ["Ⅰ. 사업 개요\t3", "Ⅰ. 사업 개요", "제1절 목적", "제2장 제3조에 따라 정한다.", "[별지 제1호] 신청서"]
    body = b"".join(paragraph(0, text.replace("\t", anchor(9))) for text in typed)
    body += paragraph(0, anchor(11)) + control(b"tbl ") + record(77, 2)
    for column, text in enumerate(["Ⅱ", "", "추진 체계"]):
        body += record(72, 2, struct.pack("<8x4H", column, 0, 1, 1)) + paragraph(2, text)
    assert outline(*read(hwp5(body), "a.hwp").parts) == [
        *(typed[0], "## Ⅰ. 사업 개요", "### 제1절 목적", typed[3], "## [별지 제1호] 신청서", "## Ⅱ 추진 체계")
    ]
