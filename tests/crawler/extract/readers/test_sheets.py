import pytest

from crawler.extract.readers.sheets.number_formats import shown
from tests.support.files import read, rezipped

FEES = """Harbour fees

| Berth | Fee | Rise | From | Code | Open |
| --- | --- | --- | --- | --- | --- |
| Quai d'été | $1,234.50 | 7.5% | 1 May 2026 | 00042 | TRUE |
| A\\|B | -$20.00 |  | 24 Dec 2026 | 00007 | FALSE |"""
BOOK = f"## Fees\n\n{FEES}\n\n## Crew\n\n| Shift | Hands |\n| --- | --- |\n| Night | 3 |"
MOMENT = 46143 + (14 * 3600 + 5 * 60 + 9.25) / 86400


@pytest.mark.parametrize("name", ["fees.xlsx", "fees-libreoffice.xlsx", "fees.ods"])
def test_a_workbook_reads_as_it_is_shown_whoever_saved_it(name):
    assert read(name).markdown == BOOK


def test_a_sheet_saved_as_csv_reads_the_same():
    assert read("fees.csv").markdown == FEES


def test_a_sheet_that_declares_the_wrong_size_is_read_whole():
    body = rezipped(
        "fees.xlsx", "xl/worksheets/sheet1.xml", lambda x: x.replace(b"A1:F5", b"A1:A1")
    )
    assert read("fees.xlsx", body).markdown == BOOK


@pytest.mark.parametrize(
    "body",
    [
        'Name,Note\nCafé,"1,5; *x*"\n',
        '\ufeffName;Note\r\nCafé;"1,5; *x*"\r\n',
        'sep=;\nName;Note\nCafé;"1,5; *x*"',
        'Name, Note\rCafé, "1,5; *x*"\r',
        ',,\n,Name,Note,\n\n,Café,"1,5; *x*",\n,,\n',
        'Name,Note\nCafé,"1,5; *x*"\n'.encode("cp1252"),
        "Name\tNote\nCafé\t1,5; *x*\n".encode("utf-16"),
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(body):
    table = "| Name | Note |\n| --- | --- |\n| Café | 1,5; \\*x\\* |"
    assert read("a.csv", body, "application/vnd.ms-excel").markdown == table


@pytest.mark.parametrize(
    ("body", "markdown"),
    [
        ("Name\nOne; two\nThree", "| Name |\n| --- |\n| One; two |\n| Three |"),
        ('a,b\n"1\n2",3,4', "| a | b |  |\n| --- | --- | --- |\n| 1<br>2 | 3 | 4 |"),
        (",total\nx,3", "|  | total |\n| --- | --- |\n| x | 3 |"),
        ("# Fees\nMay\n\na;b\n1,5;2", "\\# Fees\n\nMay\n\n| a | b |\n| --- | --- |\n| 1,5 | 2 |"),
    ],
)
def test_odd_shapes_of_csv(body, markdown):
    assert read("a.csv", body).markdown == markdown


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (0.1 + 0.2, "General", "0.3"),
        (2.675, "0.00", "2.68"),
        (-0.001, "0.0", "0.0"),
        (0.5, "#.##", ".5"),
        (-1234, "#,##0_);[Red](#,##0)", "(1,234)"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (2_500_000, '0.0,," M"', "2.5 M"),
        (12345.678, "0.00E+00", "1.23E+04"),
        (12345.678, "##0.0E+0", "12.3E+3"),
        (1.75, "# ?/?", "1 3/4"),
        (2025550123, "[<=9999999]###-####;(###) ###-####", "(202) 555-0123"),
        (1, '"Yes";;"No"', "Yes"),
        (3, 'General" kg"', "3 kg"),
        (1, "yyyy-mm-dd", "1900-01-01"),
        (-1, "yyyy-mm-dd", "-1"),
        (MOMENT, "[$-409]dddd, mmmm d, yyyy;@", "Friday, May 1, 2026"),
        (MOMENT, "dd/mm/yy h:mm AM/PM", "01/05/26 2:05 PM"),
        (MOMENT, "mm:ss.00", "05:09.25"),
        (1 / 48, "h:mm", "0:30"),
        (37.5 / 24, "[h]:mm:ss", "37:30:00"),
    ],
)
def test_number_formats(value, code, text):
    assert shown(value, code).strip() == text


def test_cells_as_other_programs_write_them():
    cells = (
        '<c t="inlineStr"><is><r><t>Bold </t></r><r><t>run_x000A_two</t></r>'
        "<rPh><t>x</t></rPh></is></c>"
        '<c><f>1+1</f><v>2</v></c><c><f>1+2</f></c><c t="e"><v>#DIV/0!</v></c>'
        '<c r="XFD9" t="str"><v>Far</v></c>'
    )
    sheet = f'<worksheet xmlns="urn:any"><sheetData><row>{cells}</row></sheetData></worksheet>'
    body = rezipped("fees.xlsx", "xl/worksheets/sheet1.xml", lambda _: sheet)
    assert "| Bold run<br>two | 2 | #DIV/0! | Far |" in read("a.xlsx", body).markdown


def test_a_workbook_may_count_its_days_from_1904():
    setting = b'<workbookPr date1904="1"'
    body = rezipped("fees.xlsx", "xl/workbook.xml", lambda x: x.replace(b"<workbookPr", setting, 1))
    assert "| 2 May 2030 |" in read("a.xlsx", body).markdown
