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
        case("powers-are-values", "a,10²,10³;b,10⁴,10⁻⁵;c,7,8", ["a | 10² | 10³", "b | 10⁴ | 10⁻⁵", "c | 7 | 8"]),
        case(
            "powers-over-counts",
            "Sample,10⁻¹,10⁻²;A,250,31;B,180,17",
            ["Sample: A | 10⁻¹: 250 | 10⁻²: 31", "Sample: B | 10⁻¹: 180 | 10⁻²: 17"],
        ),
        case(
            "years-over-powers",
            "Site,2019,2020;A,10⁵,350;B,40,30",
            ["Site: A | 2019: 10⁵ | 2020: 350", "Site: B | 2019: 40 | 2020: 30"],
        ),
        case(
            "powers-over-powers",
            "a,10⁻¹,10⁻²;b,2×10⁵,3×10³;c,7,8",
            ["a | 10⁻¹ | 10⁻²", "b | 2×10⁵ | 3×10³", "c | 7 | 8"],
        ),
        case("two-limits", "a,10²,10³;b,20,30;c,7,8", ["a | 10² | 10³", "b | 20 | 30", "c | 7 | 8"]),
        case("powers-in-no-series", "a,10⁵,10²,10³;b,2,9,4", ["a | 10⁵ | 10² | 10³", "b | 2 | 9 | 4"]),
        case(
            "noted-values",
            "서울,518¹),97²);부산,33,34;대구,23,24",
            ["서울 | 518¹) | 97²)", "부산 | 33 | 34", "대구 | 23 | 24"],
        ),
        case("noted-years", "지역,2019¹),2020;서울,5,6", ["지역: 서울 | 2019¹): 5 | 2020: 6"]),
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
        case(
            "marked-header-of-one-name", ",Sales;2000,5;2001,6", ["2000 | Sales: 5", "2001 | Sales: 6"], header_rows=1
        ),
        case(
            "times-head-columns",
            "Room,09:00,10:00;A,Kim,Lee;B,Han,Yoo",
            ["Room: A | 09:00: Kim | 10:00: Lee", "Room: B | 09:00: Han | 10:00: Yoo"],
        ),
        case(
            "shares-head-columns",
            "Plan,10%,25%;A,100,250;B,200,500",
            ["Plan: A | 10%: 100 | 25%: 250", "Plan: B | 10%: 200 | 25%: 500"],
        ),
        case("bold-sizes-head-columns", "Model,16,64;A,15,25", ["Model: A | 16: 15 | 64: 25"], bold_rows={0}),
        case("rising-figures-are-data", "bolt,5,9;nut,6,7;pin,1,2", ["bolt | 5 | 9", "nut | 6 | 7", "pin | 1 | 2"]),
        case(
            "a-question-names-a-column",
            f"Who,{'How was it ' * 12}?;Ann,Good;Bob,Slow",
            [f"Who: Ann | {'How was it ' * 12}?: Good", f"Who: Bob | {'How was it ' * 12}?: Slow"],
        ),
        case(
            "first-row-has-no-figures",
            "Part,Stock,Price;bolt,unknown,ask;nut,5,3",
            ["Part: bolt | Stock: unknown | Price: ask", "Part: nut | Stock: 5 | Price: 3"],
        ),
        case(
            "cells-that-name-themselves",
            "Pay: low,Open: today;Grade: seven,Place: Ulm",
            ["Pay: low | Open: today", "Grade: seven | Place: Ulm"],
        ),
        case(
            "a-list-of-fields",
            "컬럼,타입;name,text;phone,int",
            ["컬럼: name | 타입: text", "컬럼: phone | 타입: int"],
        ),
        case(
            "a-data-dictionary",
            "한글명,영문명;고객번호,CUST_NO;고객주소,ADDR",
            ["한글명: 고객번호 | 영문명: CUST_NO", "한글명: 고객주소 | 영문명: ADDR"],
        ),
        case(
            "title-and-units-on-one-row",
            "예산,(단위: 원);부서,금액;기획,5;총무,6",
            ["예산 | (단위: 원)", "부서: 기획 | 금액: 5", "부서: 총무 | 금액: 6"],
        ),
        case(
            "totals-above-the-header",
            "Total,11,7;Who,Plan,Done;Ann,5,3;Bob,6,4",
            ["Total | 11 | 7", "Who: Ann | Plan: 5 | Done: 3", "Who: Bob | Plan: 6 | Done: 4"],
        ),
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


def test_an_instruction_across_a_form_is_not_repeated_as_a_name():
    advice = "※ 아래 종류와 기간을 골라 해당란에 표시하시기 바랍니다. " * 8
    rows = [
        ["선택란", "", advice],
        ["종류", "", "일반", "", "면수", "", "26면"],
        ["기간", "", "10년", "문의", "", "5년"],
    ]
    rows += [["기재란", "", "아래를 채우십시오"], ["", "", "성명", "홍길동"], ["", "", "관계", "본인"]]
    merges = [Merge(row, 0, row, 1) for row in range(4)] + [Merge(0, 2, 0, 6), Merge(1, 2, 1, 3), Merge(1, 4, 1, 5)]
    found = shape(Grid(rows, merges))
    text = " ".join(" ".join(item.lines()) if isinstance(item, Table) else item.text for item in found)
    assert text.count("※") == 8
