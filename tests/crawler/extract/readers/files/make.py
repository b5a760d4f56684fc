"""Writes the files in this folder with the programs that people use.

Needs LibreOffice, pdflatex, python-docx, python-pptx, openpyxl and msoffcrypto-tool.
"""

import datetime
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import docx
import openpyxl
import pptx
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from msoffcrypto.format.ooxml import OOXMLFile

HERE = Path(__file__).parent
VALVES = [("Valve", "Size", "Checked"), ("Intake", "40 mm", "May"), ("Bypass", "", "June")]

PAPER = r"""
\documentclass[twocolumn]{article}
\pdfinfo{/Title (Microsoft Word - Document1) /Author (Harbour Office)}
\pagestyle{myheadings}\markright{Harbour Office circular}
\begin{document}
\section*{Tide gauges}
The gauge on the north pier records the height of the water and needs regular main-\linebreak
tenance in winter. Its well-known readings go to pilots, who say that they are well-\linebreak
known abroad too. Write $<$port$>$ in the form.
\newcommand\filler[1]{The #1 crew reads the gauge at dawn and writes the height in the log, then
walks along the quay to compare it with the painted scale beside the steps. \par}
\filler{first}\filler{second}
\newpage
\filler{third}\filler{fourth}\filler{fifth}
\onecolumn
\section*{Calibration}
\filler{sixth}
\begin{verbatim}
gauge --reset *
  gauge --zero <port>
\end{verbatim}
Then wait for slack water before the next reading is taken.
\newpage
\section*{Storms}
\filler{seventh}
\end{document}
"""


def write_handbook(path):
    document = docx.Document()
    document.core_properties.title = "Pump handbook"
    document.core_properties.author = "Harbour Office"
    document.core_properties.created = datetime.datetime(2026, 5, 1, tzinfo=datetime.UTC)
    document.sections[0].header.paragraphs[0].text = "Internal circular"
    document.add_heading("Pumps", 1)
    paragraph = document.add_paragraph("Type <name> and *stars* as in the ")
    link = OxmlElement("w:hyperlink")
    target = document.part.relate_to("http://a.test/guide", RELATIONSHIP_TYPE.HYPERLINK, True)
    link.set(qn("r:id"), target)
    link.append(paragraph.add_run("guide")._r)
    paragraph._p.append(link)
    document.add_heading("Starting", 2)
    for step in ("Open the intake", "Press the green button"):
        document.add_paragraph(step, "List Number")
    document.add_page_break()
    document.add_heading("Valves", 2)
    document.add_paragraph("Each valve is checked once a year by the crew that is on duty.")
    table = document.add_table(len(VALVES), 3, "Table Grid")
    for row, values in zip(table.rows, VALVES, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    document.add_page_break()
    document.add_heading("Stopping", 2)
    for step in ("Close the intake", "Drain the casing"):
        document.add_paragraph(step, "List Bullet")
    document.save(path)


def write_talk(path):
    talk = pptx.Presentation()
    talk.core_properties.title = "PowerPoint Presentation"
    slide = talk.slides.add_slide(talk.slide_layouts[1])
    slide.shapes.title.text = "Dredging plan"
    slide.placeholders[1].text = "Survey the channel\nHire the barge"
    slide.notes_slide.notes_text_frame.text = "Mention the permit."
    slide = talk.slides.add_slide(talk.slide_layouts[6])
    slide.shapes.add_textbox(0, 0, 5_000_000, 500_000).text = "A slide with no title"
    slide = talk.slides.add_slide(talk.slide_layouts[5])
    table = slide.shapes.add_table(len(VALVES), 3, 0, 2_000_000, 6_000_000, 1_500_000).table
    slide.shapes.title.text = "Valves"
    for row, values in zip(table.rows, VALVES, strict=True):
        for cell, value in zip(row.cells, values, strict=True):
            cell.text = value
    talk.save(path)


def write_fees(path):
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title = "Fees"
    sheet.append(["Harbour fees"])
    sheet.append([])
    sheet.append(["Berth", "Fee", "Rise", "From", "Code", "Open"])
    sheet.append(["Quai d'été", 1234.5, 0.075, datetime.date(2026, 5, 1), 42, True])
    sheet.append(["A|B", -20, None, datetime.date(2026, 12, 24), 7, False])
    formats = {"B": '"$"#,##0.00', "C": "0.0%", "D": "d mmm yyyy", "E": "00000"}
    for column, code in formats.items():
        for row in (4, 5):
            sheet[f"{column}{row}"].number_format = code
    sheet.row_dimensions[5].hidden = True
    crew = book.create_sheet("Crew")
    crew["C3"], crew["D3"], crew["C4"], crew["D4"] = "Shift", "Hands", "Night", 3
    book.create_sheet("Empty")
    lookups = book.create_sheet("Lookups")
    lookups["A1"], lookups.sheet_state = "Out of sight", "hidden"
    book.save(path)


def convert(source, form, folder=HERE):
    command = ["soffice", "--headless", "--convert-to", form, "--outdir", folder, source]
    subprocess.run(command, check=True, capture_output=True)


def main(scratch):
    write_handbook(HERE / "handbook.docx")
    write_talk(HERE / "talk.pptx")
    write_fees(HERE / "fees.xlsx")
    for form in ("odt", "epub", "pdf"):
        convert(HERE / "handbook.docx", form)
    convert(HERE / "talk.pptx", "odp")
    convert(HERE / "fees.xlsx", "ods")
    convert(HERE / "fees.ods", "xlsx", scratch)
    shutil.copy(scratch / "fees.xlsx", HERE / "fees-libreoffice.xlsx")
    convert(HERE / "fees.xlsx", "csv:Text - txt - csv (StarCalc):59,34,76")

    lock = {"EncryptFile": ("boolean", "true"), "DocumentOpenPassword": ("string", "tide")}
    options = json.dumps({key: {"type": kind, "value": v} for key, (kind, v) in lock.items()})
    convert(HERE / "fees.xlsx", f"pdf:calc_pdf_Export:{options}", scratch)
    shutil.copy(scratch / "fees.pdf", HERE / "locked.pdf")
    with (HERE / "fees.xlsx").open("rb") as plain, (HERE / "locked.xlsx").open("wb") as locked:
        OOXMLFile(plain).encrypt("tide", locked)

    (scratch / "paper.tex").write_text(PAPER)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=scratch, check=True)
    shutil.copy(scratch / "paper.pdf", HERE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
