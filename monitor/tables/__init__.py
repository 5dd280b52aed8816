"""One type for every table, and the formats that it can be written in."""

from monitor.tables.table import Format, Table, render

__all__ = ["Format", "Table", "render"]
