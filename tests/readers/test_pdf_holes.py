import zlib

import pytest

from docsluice.readers import pdf as reader
from docsluice.schemas.document import Condition, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.pdf_files import PROSE, lines, pdf, pixels_of, stream

SECTOR = 512
SHIPMENTS = lines([f"Shipment {number * 7919} was received." for number in range(50)])
NOISE = zlib.compress(" ".join(str(number**3) for number in range(3000)).encode()).decode("latin-1")
INLINE = f"BI /W 64 /H 1 /BPC 8 /CS /G ID {'x' * 64} EI\n"
PICTURE = "/Type /XObject /Subtype /Image /Width 1 /Height 1"


def plain(content, entries="", length=None):
    return f"<< {entries} /Length {length or len(content)} >>\nstream\n{content}\nendstream"


def with_form(form):
    """The second half of the page is drawn by object 6."""
    return pdf(lines(y=30) + "/Extra Do", extra=[form])


def zeroed(data, at, size=SECTOR):
    return data[:at] + bytes(size) + data[at + size :]


def hole_in_form(form, offset):
    data = with_form(form)
    return zeroed(data, data.index(b"stream\n", data.index(b"/BBox")) + offset)


FORM = "/Subtype /Form /BBox [0 0 595 842]"
PLAIN_FORM, PACKED_FORM = (
    with_form(plain(SHIPMENTS, FORM)),
    with_form(stream(SHIPMENTS + f"%{NOISE.encode().hex()}", FORM)),
)
AFTER_PICTURE = pdf(lines(), extra=[plain(NOISE, PICTURE), "<< /Lost true >>", plain(NOISE, PICTURE)])


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(zeroed(PLAIN_FORM, PLAIN_FORM.index(b"/BBox") + 900), id="content-that-is-not-compressed"),
        pytest.param(zeroed(PACKED_FORM, PACKED_FORM.index(b"/BBox") + 200), id="content-of-a-form"),
        pytest.param(zeroed(PLAIN_FORM, PLAIN_FORM.index(b"/BBox")), id="a-dictionary"),
        pytest.param(zeroed(AFTER_PICTURE, AFTER_PICTURE.index(b"/Lost") - 200), id="from-one-picture-into-the-next"),
        pytest.param(hole_in_form(plain(f"/P <</MCID 0>> BDC {SHIPMENTS}", FORM), 600), id="tagged-content"),
        pytest.param(hole_in_form(plain(f"(USER ID 7) Tj {SHIPMENTS}", FORM), 600), id="after-the-word-ID"),
        pytest.param(hole_in_form(plain(f"BI /W 1 /H 1 /BPC 8 /CS /G ID x EI {SHIPMENTS}", FORM), 600), id="after-EI"),
        pytest.param(hole_in_form(plain(SHIPMENTS, FORM), 17), id="the-first-bytes-of-content"),
        pytest.param(hole_in_form(plain(SHIPMENTS, f"{FORM} /Metadata 5 0 R"), 600), id="a-form-with-metadata"),
        pytest.param(hole_in_form(plain(SHIPMENTS, f"{FORM} /Name /Image-7"), 600), id="a-form-named-image"),
        *(
            pytest.param(hole_in_form(plain(f"{INLINE}{SHIPMENTS}{INLINE}", FORM), at), id=f"between-pictures-{at}")
            for at in (len(INLINE) - 2, len(INLINE) + 10)
        ),
    ],
)
def test_a_file_that_lost_a_sector_is_not_published(data):
    with pytest.raises(Unreadable, match="zeros") as refusal:
        reader.read(data, ReadOptions())
    assert refusal.value.reason is Reason.CORRUPT


@pytest.mark.parametrize("data", [PLAIN_FORM, PACKED_FORM], ids=["plain", "compressed"])
def test_the_same_files_are_read_whole_when_they_are_sound(data):
    assert reader.read(data, ReadOptions()).parts[0].text().count("Shipment") == 50


ZEROS = "\0" * 3000
PALETTE = "/ColorSpace[/Indexed/DeviceRGB 255(\xff\\(\\)" + "\0" * 765 + ")]"


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(pdf(lines(), extra=[plain(ZEROS, PICTURE)]), id="a-black-picture"),
        pytest.param(pdf(lines(), extra=[plain(ZEROS, PICTURE, "7 0 R"), "3000"]), id="its-length-elsewhere"),
        pytest.param(
            pdf(lines(), extra=[plain(zlib.compress(bytes(9_000_000), 9).decode("latin-1"), "/Filter /FlateDecode")]),
            id="compressed-to-zeros",
        ),
        pytest.param(pdf(lines(), extra=[plain("\0\1\0\0" + ZEROS)]), id="a-font-that-is-not-compressed"),
        pytest.param(pdf(lines(), extra=[plain(f"notes{' ' * 99}{ZEROS}", "/Type /EmbeddedFile")]), id="an-attachment"),
        pytest.param(with_form(plain(f"{SHIPMENTS}BI /W 3000 /H 1 /BPC 8 /CS /G ID {ZEROS} EI", FORM)), id="inline"),
        pytest.param(pdf(lines()) + bytes(5000), id="padding-at-the-end"),
        pytest.param(pdf(lines(), extra=[f"null\nendobj\n{ZEROS}\n99 0 obj\nnull"]), id="padding-between-objects"),
        pytest.param(zeroed(AFTER_PICTURE, AFTER_PICTURE.index(b"/Lost") - 2000), id="damage-to-a-picture-alone"),
        pytest.param(pdf(lines(), extra=[plain("x", f"{PICTURE} {PALETTE}")]), id="a-palette"),
        pytest.param(pdf(lines(), extra=[plain(" " * 40 + ZEROS, f"{PICTURE} {PALETTE}")]), id="and-its-picture"),
        *(
            pytest.param(pdf(lines(), extra=[plain(ZEROS, PICTURE, 3000 + error)]), id=f"a-length-off-by-{error}")
            for error in (-1, 2, 200)
        ),
        pytest.param(
            pdf(lines(), extra=[plain(pdf(lines()).decode("latin-1") + ZEROS, "/Type /EmbeddedFile")]),
            id="an-attached-pdf",
        ),
        pytest.param(
            with_form(plain(zlib.compress(SHIPMENTS.encode()).decode("latin-1") + ZEROS, f"{FORM} /Filter /Fl")),
            id="padding-after-compressed-content",
        ),
        pytest.param(with_form(plain(f"{SHIPMENTS}BI /W 3003 /H 1 /BPC 8 /CS /G ID\rEI {ZEROS} EI", FORM)), id="EI"),
    ],
)
def test_zeros_that_cost_no_text_hold_nothing_up(data):
    assert bytes(SECTOR) in data
    assert [part.condition for part in reader.read(data, ReadOptions()).parts] == [Condition.READ]


@pytest.mark.parametrize(("write", "zeros_beside"), [(stream, 0), (plain, 0), (plain, 2)])
def test_a_scan_that_lost_a_block_is_not_left_to_ocr(write, zeros_beside):
    pixels = pixels_of(pdf(lines(PROSE * 7, y=60, step=20, size=12)))
    pixels[-20:] = 0  # the dark edge of the scanner's glass
    height, width = pixels.shape
    entries = f"/Subtype /Image /Width {width} /Height {height} /BitsPerComponent 8 /ColorSpace /DeviceGray"
    sound = pdf("595 0 0 842 0 0 cm /Extra Do", extra=[write(pixels.tobytes().decode("latin-1"), entries)])
    assert [part.condition for part in reader.read(sound, ReadOptions()).parts] == [Condition.SCANNED]
    with pytest.raises(Unreadable, match="zeros"):
        reader.read(zeroed(sound, len(sound) // 8192 * 4096, 4096 + zeros_beside), ReadOptions())
