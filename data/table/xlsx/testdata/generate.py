"""Writes the files in this directory. It needs openpyxl and XlsxWriter."""

import datetime

import openpyxl
import xlsxwriter

HEADER = ["day", "instant", "clock", "wait", "share", "zip", "length", "flag", "note"]
FORMATS = ["dd/mm/yy", "d-mmm", "h:mm AM/PM", "[h]:mm:ss", "0%", "00000", '[Red]0.0" days"', "General", "General"]
ROWS = [
    [
        datetime.date(2024, 2, 1),
        datetime.datetime(1999, 12, 31, 23, 59, 59),
        datetime.time(17, 24),
        datetime.timedelta(hours=36),
        0.12345,
        501,
        45000.25,
        True,
        'say "a;b"\r\nc',
    ],
    [
        datetime.date(1950, 3, 4),
        datetime.datetime(2024, 1, 2, 3, 4, 5),
        datetime.time(0, 0, 1),
        datetime.timedelta(seconds=90),
        1,
        94103,
        2,
        False,
        "_x0041_",
    ],
]

book = openpyxl.Workbook()
book.active["A1"], book.active.sheet_state = "lookup values", "hidden"
book.create_sheet("Empty")
sheet = book.active = book.create_sheet("Data")
sheet["A1"] = "Report of 2024"
for i, row in enumerate([HEADER, *ROWS]):
    for j, value in enumerate(row):
        value = value.replace("_x", "_x005F_x").replace("\r", "_x000D_") if isinstance(value, str) else value
        sheet.cell(i + 3, j + 1, value).number_format = FORMATS[j]
sheet["K40"].number_format = "0.00"
book.save("openpyxl.xlsx")

with xlsxwriter.Workbook("date1904.xlsx", {"date_1904": True}) as book:
    sheet = book.add_worksheet()
    for i, row in enumerate([HEADER, *ROWS]):
        for j, value in enumerate(row):
            sheet.write(i, j, value, book.add_format({"num_format": FORMATS[j]}))
