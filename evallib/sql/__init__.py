"""The views that dashboards query, for DuckDB and for Spark SQL."""
