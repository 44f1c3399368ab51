"""What the published columns say of themselves, and hold where a run has nothing for them."""

import pyarrow as pa

from evallib.tables.glossary import meaning

ALL = "(all)"


def comment(column: str) -> str:
    return meaning(column) or f"The cohort's value of this dimension, or {ALL} if it has none."


def commented(schema: pa.Schema) -> pa.Schema:
    return pa.schema(field.with_metadata({"comment": comment(field.name)}) for field in schema)


def plain(kind: pa.DataType) -> pa.DataType:
    """The type that a Parquet output gives for the same column."""
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.timestamp("us", "UTC") if pa.types.is_timestamp(kind) else kind


def is_dimension(field: pa.Field) -> bool:
    return plain(field.type) == pa.string() and not meaning(field.name)


def filler(field: pa.Field) -> str | None:
    """A column that a table once had stays, or the views and queries that name it would break."""
    return ALL if is_dimension(field) else None
