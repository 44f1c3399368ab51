"""The comments that the published columns carry."""

import pyarrow as pa

from evallib.tables.glossary import meaning


def comment(column: str) -> str:
    return meaning(column) or "The cohort's value of this dimension, or (all) if it has none."


def commented(schema: pa.Schema) -> pa.Schema:
    return pa.schema(field.with_metadata({"comment": comment(field.name)}) for field in schema)
