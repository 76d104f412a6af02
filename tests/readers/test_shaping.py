import pytest

from docsluice.readers.shaping import shape
from docsluice.readers.tables import Table
from docsluice.schemas.document import Grid, Merge


def case(name, picture, expected, merges=(), **marks):
    """Rows are divided by `;` and cells by `,`. A table's title is expected as `# title`."""
    grid = Grid([row.split(",") for row in picture.split(";")], [Merge(*merge) for merge in merges], **marks)
    return pytest.param(grid, expected, id=name)


@pytest.mark.parametrize(
    ("grid", "expected"),
    [
        case(
            "title-units-and-notes",
            "예산;작성: 총무팀;,(단위: 원);;부서,금액;기획,5;;※ 잠정치",
            ["작성: 총무팀", "# 예산 (단위: 원)", "부서: 기획 | 금액: 5", "※ 잠정치"],
        ),
        case(
            "author-above-the-header",
            "Author,Kim;Part,Size,Stock,Price;bolt,5,1,2",
            ["Author | Kim", "Part: bolt | Size: 5 | Stock: 1 | Price: 2"],
        ),
        case("gap-under-the-header", "Part,Size;;bolt,5;nut,6", ["Part: bolt | Size: 5", "Part: nut | Size: 6"]),
        case(
            "merged-levels",
            "Region,Sales,;,Plan,Actual;West,1,2",
            ["Region: West | Sales / Plan: 1 | Sales / Actual: 2"],
            merges=[(0, 0, 1, 0), (0, 1, 0, 2)],
        ),
        case(
            "levels-without-merges",
            ",2024,,2025,;Region,Plan,Actual,Plan,Actual;West,1,2,3,4",
            ["Region: West | 2024 / Plan: 1 | 2024 / Actual: 2 | 2025 / Plan: 3 | 2025 / Actual: 4"],
        ),
        case(
            "a-wide-name-is-no-level",
            "구분,,내용;가,하나,첫째;나,둘,둘째",
            ["구분: 가 | 구분: 하나 | 내용: 첫째", "구분: 나 | 구분: 둘 | 내용: 둘째"],
            merges=[(0, 0, 0, 1)],
        ),
        case(
            "levels-in-a-csv",
            "Who,,What,;Name,Town,Sum,Day;Ann,Ulm,1,2",
            ["Who / Name: Ann | Who / Town: Ulm | What / Sum: 1 | What / Day: 2"],
        ),
        case("cross-tab", ",2020,2021;West,1,2;East,3,4", ["West | 2020: 1 | 2021: 2", "East | 2020: 3 | 2021: 4"]),
        case("one-year", "Land,2020;Peru,5;Mali,7", ["Land: Peru | 2020: 5", "Land: Mali | 2020: 7"]),
        case("no-header", "bolt,1990,2001;nut,1985,2003", ["bolt | 1990 | 2001", "nut | 1985 | 2003"]),
        case("no-header-codes", "K001,bolt,red;K002,nut,blue", ["K001 | bolt | red", "K002 | nut | blue"]),
        case(
            "stacked",
            "Part,Size;bolt,5;;Town,Code;Ulm,7",
            ["Part: bolt | Size: 5", "Town: Ulm | Code: 7"],
        ),
        case(
            "stacked-words-alone",
            "부품,업체;나사,대한;;연락망;성명,부서;김철수,총무",
            ["부품: 나사 | 업체: 대한", "# 연락망", "성명: 김철수 | 부서: 총무"],
        ),
        case(
            "stacked-in-bold",
            "부품,업체;나사,대한;;행사,계절;추수,가을",
            ["부품: 나사 | 업체: 대한", "행사: 추수 | 계절: 가을"],
            bold_rows={0, 3},
        ),
        case(
            "groups-of-one-table",
            "Who,Team;Ann,Sales;;Bob,Legal;Cy,Legal",
            ["Who: Ann | Team: Sales", "Who: Bob | Team: Legal", "Who: Cy | Team: Legal"],
        ),
        case(
            "side-by-side",
            "Part,Size,,Town,Code;bolt,5,,Ulm,7;nut,6",
            ["Part: bolt | Size: 5", "Part: nut | Size: 6", "Town: Ulm | Code: 7"],
        ),
        case(
            "side-by-side-words-alone",
            "Part,Maker,,Town,Land;bolt,Acme,,Ulm,DE;nut,Zed,,Pau,FR;pin,Orb",
            [
                *("Part: bolt | Maker: Acme", "Part: nut | Maker: Zed", "Part: pin | Maker: Orb"),
                *("Town: Ulm | Land: DE", "Town: Pau | Land: FR"),
            ],
        ),
        case("spacer-column", "Part,Size,,Plan,Actual;bolt,5,,1,2", ["Part: bolt | Size: 5 | Plan: 1 | Actual: 2"]),
        case(
            "section-labels",
            "Part,In,Out;Metal;bolt,1,2;;Wood;peg,3,4",
            ["Metal", "Part: bolt | In: 1 | Out: 2", "Wood", "Part: peg | In: 3 | Out: 4"],
        ),
        case("last-row-half-empty", "Part,Maker;bolt,Acme;nut,", ["Part: bolt | Maker: Acme", "Part: nut"]),
        case("form", "Invoice,A-1042;Customer,Acme;Total,50", ["Invoice: A-1042", "Customer: Acme", "Total: 50"]),
        case("form-with-colons", "Made by:,Acme;Colour:,red", ["Made by: Acme", "Colour: red"]),
        case(
            "form-of-four-columns",
            "성명,홍길동,소속,총무팀;주소,,연락처,02-123-4567",
            ["성명: 홍길동 | 소속: 총무팀", "주소 | 연락처: 02-123-4567"],
        ),
        case(
            "form-with-a-group",
            "고유번호,,SFR-18;명칭,,조회;상세,정의,결과 조회;,내용,목록",
            ["고유번호: SFR-18", "명칭: 조회", "상세 / 정의: 결과 조회", "상세 / 내용: 목록"],
            merges=[(0, 0, 0, 1), (1, 0, 1, 1), (2, 0, 3, 0)],
        ),
        case(
            "form-above-a-table",
            "Order:,A7;Buyer:,Acme;Note:,rush;Part,Size,Stock;bolt,5,1",
            ["Order: A7", "Buyer: Acme", "Note: rush", "Part: bolt | Size: 5 | Stock: 1"],
        ),
        case(
            "two-columns-with-a-header",
            "항목,내용;장소,본관;일시,2025-04-14",
            ["항목: 장소 | 내용: 본관", "항목: 일시 | 내용: 2025-04-14"],
        ),
        case("marked-header", "1,2;3,4", ["1: 3 | 2: 4"], header_rows=1),
        case("one-cell", "first line\nsecond line", ["first line\nsecond line"]),
        case("one-row", "left,right", ["left | right"]),
        case("one-column", "Weight;5;7", ["Weight: 5", "Weight: 7"]),
    ],
)
def test_shape(grid, expected):
    found = []
    for item in shape(grid):
        found += [f"# {item.title}"] * bool(item.title) + item.lines() if isinstance(item, Table) else [item.text]
    assert found == expected
