"""Writes the made-up tables beside this file. Needs pandas, pyarrow, openpyxl, xlwt and odfpy."""

import datetime
import decimal
import os
import sqlite3

import numpy as np
import pandas as pd
import xlwt

os.chdir(os.path.dirname(os.path.abspath(__file__)))
persons = pd.DataFrame({
    "id": [1, 2, 3],
    "weight": [1.5, 1234.25, 0.125],
    "partner_id": [2, 1, None],
    "work": pd.Categorical(["Employed", "Not employed", "Employed"]),
    "town": ["Zürich", "Köln, Süd", "Besançon"],
})

with pd.ExcelWriter("persons.xlsx", engine="openpyxl") as book:
    pd.DataFrame({"Notes": ["id", "weight"]}).to_excel(book, sheet_name="notes", index=False)
    persons.to_excel(book, sheet_name="persons", index=False, startrow=2, startcol=1)
    book.sheets["persons"]["A1"] = "A title"
    for name, values in {
        "unsaved": [1, "=A2*2"],
        "broken": [1, 2, "#DIV/0!"],
        "dated": [datetime.date(2020, 2, 1)],
    }.items():
        pd.DataFrame({"amount": values}).to_excel(book, sheet_name=name, index=False)
persons.to_excel("persons.ods", index=False)

book = xlwt.Workbook()
sheet = book.add_sheet("persons")
for row, cells in enumerate([list(persons)] + persons.values.tolist()):
    for column, value in enumerate(cells):
        if not pd.isna(value):
            sheet.write(row, column, value)
book.save("persons.xls")

persons.assign(
    big=np.array([0, 1, 2**64 - 1], dtype="uint64"),
    price=[decimal.Decimal(text) for text in ["1.50", "20.00", "-0.07"]],
    born=pd.to_datetime(["2020-02-01"] * 3),
    visits=[[1, 2], [], [3]],
).to_parquet("persons.parquet", row_group_size=2, store_schema=False, write_statistics=False)

persons.to_stata("persons_114.dta", write_index=False, version=114)
persons.to_stata("persons_118.dta", write_index=False, version=118, convert_strl=["town"])

if os.path.exists("persons.sqlite"):
    os.remove("persons.sqlite")
with sqlite3.connect("persons.sqlite") as database:
    database.execute("PRAGMA page_size = 512")
    persons.to_sql("persons", database, index=False)
    database.execute('CREATE VIEW "odd ""name""" AS SELECT 2 AS amount')
