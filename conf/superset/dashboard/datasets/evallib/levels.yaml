table_name: evallib_levels
description: The levels, for their filter.
sql: |
  SELECT cohort_level, MIN(cohort_order) AS place FROM metric_history GROUP BY cohort_level
columns:
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: place, type: BIGINT}
metrics:
  - {metric_name: level_rank, verbose_name: 'The config''s order, with overall last', expression: 'COALESCE(1e0
      / NULLIF(MIN(place), 0), 0)'}
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: 2139e97b-831d-5d4d-bdc6-d9c0aa022f8a
version: 1.0.0
