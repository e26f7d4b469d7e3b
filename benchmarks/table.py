"""Markdown tables."""

Row = dict[str, str]


def print_table(rows: list[Row]) -> None:
    columns = list(dict.fromkeys(column for row in rows for column in row))
    if not columns:
        return
    print()
    for cells in (
        columns,
        ["---"] * len(columns),
        *([row.get(c, "") for c in columns] for row in rows),
    ):
        print("|", " | ".join(cells), "|", flush=True)
