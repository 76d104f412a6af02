import csv
import io

import pytest

from docsluice.readers.decoding import decode
from docsluice.readers.delimited import read
from docsluice.schemas.document import Condition, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.readers.workbooks import text_of

ROWS = [["품목", "단가", "비고"], ["사과", "1,200", "a; b"], ["배", "3,50", 'two\nlines, "quoted"']]
LINES = ["품목: 사과 | 단가: 1,200 | 비고: a; b", '품목: 배 | 단가: 3,50 | 비고: two lines, "quoted"']


def lines_of(data):
    return text_of(read(data, ReadOptions())).splitlines()[1:]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp949"])
@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(("above", "ending"), [("", "\r\n"), ("sep={}\n", "\n"), ("Prices, 2025\n\n", "\r\r\n")])
def test_however_it_is_saved(encoding, separator, above, ending):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(ROWS)
    assert lines_of((above.format(separator) + text.getvalue()).encode(encoding))[-2:] == LINES


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("이름,a\n", "cp949"),
        ("성명,나이\n홍길동,3\n", "cp949"),
        ("품목,설명\n똠얌꿍,희귀 음절\n", "cp949"),
        ("名前,住所\n山田,東京都\n", "cp932"),
        ("姓名,城市\n张三,北京\n", "gbk"),
        ("Имя,Город\nИван,Москва\n", "cp1251"),
        ("Part,Price (£)\nbolt,£5.00\n", "cp1252"),
        ("Part,Size\nfoil,5 µm\npipe,½ inch\n", "cp1252"),
        ("Imię,Miasto\nŁukasz,Łódź\n", "cp1250"),
        ("성명,부서\n홍길동,총무\n", "iso2022_kr"),
        ("Name,Größe\nJosé,5 €\n", "cp1252"),
    ],
)
def test_short_files_in_old_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_a_stray_byte_costs_one_character():
    assert decode("계약 금액".encode()[:-1]) == "계약 금\ufffd"


def test_commas_in_a_single_column_of_numbers():
    assert lines_of(b"Preis\n3,75\n4,10\n12\n") == ["Preis: 3,75", "Preis: 4,10", "Preis: 12"]


def test_a_quote_that_is_never_closed_swallows_no_rows():
    assert lines_of(b'Part,Size\n"bolt,5\nnut,6\n') == ['Part: "bolt | Size: 5', "Part: nut | Size: 6"]


def test_text_that_a_spreadsheet_would_take_for_a_number():
    assert lines_of(b'Town,Code\nUlm,="04521"\n') == ["Town: Ulm | Code: 04521"]


def test_an_empty_file_is_blank():
    assert read(b",,\r\n", ReadOptions()).parts[0].condition is Condition.BLANK


def test_quotes_that_never_pair_up_are_refused():
    with pytest.raises(Unreadable) as refusal:
        read(b"sep=,\n" + b'a","b\n' * 100, ReadOptions())
    assert refusal.value.reason is Reason.CORRUPT


def test_a_comma_in_a_single_column_of_names():
    assert text_of(read(b"Name\nKim, John\nLee\nPark\n", ReadOptions())) == "Name\nKim, John\nLee\nPark"
