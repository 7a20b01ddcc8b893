"""Runs SQL in DuckDB or in ClickHouse, and prints each row with a space between its values."""

import sys


def rows_in_duckdb(sql: str) -> list[str]:
    import duckdb

    # Nothing may be downloaded, and no result may depend on this machine's time zone.
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    result = connection.sql(sql)
    if result is None:
        return []
    texts = result.project("COLUMNS(*)::VARCHAR").fetchall()
    return [" ".join("NULL" if text is None else text for text in row) for row in texts]


def rows_in_clickhouse(sql: str) -> list[str]:
    import chdb

    lines = chdb.query(sql, "TabSeparatedRaw").bytes().decode(errors="replace").splitlines()
    return [line.replace("\t", " ").replace("\\N", "NULL") for line in lines]


engine, statement = sys.argv[1:]
for line in {"duckdb": rows_in_duckdb, "clickhouse": rows_in_clickhouse}[engine](statement):
    print(line)
