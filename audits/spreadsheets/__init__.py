"""Reads and writes CSV and XLSX: the sheet of deployments and the vendor questionnaire. Plain Python."""

from audits.spreadsheets.limits import MAX_ROWS
from audits.spreadsheets.reading import SheetRow, Table, folded, read_table
from audits.spreadsheets.writing import XLSX_TYPE, csv_chunks, xlsx_file

__all__ = [
    "MAX_ROWS",
    "XLSX_TYPE",
    "SheetRow",
    "Table",
    "csv_chunks",
    "folded",
    "read_table",
    "xlsx_file",
]
