from audits.spreadsheets import xlsx_file


def xlsx_bytes(sheets):
    with xlsx_file(sheets) as file:
        return file.read()
