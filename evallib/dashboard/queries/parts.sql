{# Every query starts from the runs that can be chosen: each date, and the latest once more. #}
{% macro runs() -%}
chosen AS (
  SELECT run_date, as_of_date, run_id, gates, gates_failed,
    CASE WHEN config LIKE '%"flag_is":"burden"%' THEN 'burden' END AS flag_is
  FROM (
    SELECT '{{ LATEST }}' AS run_date, as_of_date, run_id, gates, gates_failed, config FROM latest_run
    UNION ALL
    SELECT CAST(as_of_date AS STRING), as_of_date, run_id, gates, gates_failed, config FROM complete_runs
  ) AS every_run
)
{%- endmacro %}

{% macro rows_of(table) -%}
chosen AS r JOIN {{ source(table) }} AS t ON t.as_of_date = r.as_of_date AND t.run_id = r.run_id
{%- endmacro %}

{% macro percent(column) -%}
CASE WHEN {{ column }} > 0 AND {{ column }} < 0.01 THEN CAST(CAST(100 * {{ column }} AS DECIMAL(6, 3)) AS STRING)
  ELSE CAST(CAST(100 * {{ column }} AS DECIMAL(4, 1)) AS STRING) END
{%- endmacro %}

{# The cohorts of a chart's lines: any by its name, or overall and the four with the gravest findings. #}
{% macro picks() -%}
gravest AS (
  SELECT run_date, model, cohort_id,
    ROW_NUMBER() OVER (PARTITION BY run_date, model ORDER BY MIN(place), cohort_id) AS place
  FROM (
    SELECT r.run_date, t.model, t.cohort_id,
      ROW_NUMBER() OVER (PARTITION BY r.run_date, t.model ORDER BY {{ GRAVEST }}, t.cohort_id) AS place
    FROM {{ rows_of("cohort_comparisons") }}
    WHERE t.verdict IN {{ FINDINGS }}
    UNION ALL
    SELECT r.run_date, t.model, t.cohort_id, 0
    FROM {{ rows_of("cohort_drift") }}
    WHERE t.verdict IN {{ FINDINGS }} AND t.explained_by IS NULL AND t.cohort_level <> 'overall'
  ) AS found
  GROUP BY run_date, model, cohort_id
), picks AS (
  SELECT r.run_date, r.as_of_date, r.run_id, t.model, t.cohort_id, t.cohort_name, t.cohort_name AS pick
  FROM {{ rows_of("cohort_metrics") }}
  UNION ALL
  SELECT r.run_date, r.as_of_date, r.run_id, t.model, t.cohort_id, t.cohort_name, '{{ USUAL }}'
  FROM {{ rows_of("cohort_metrics") }}
  LEFT JOIN gravest AS g ON g.run_date = r.run_date AND g.model = t.model AND g.cohort_id = t.cohort_id
  WHERE t.cohort_level = 'overall' OR g.place <= 4
)
{%- endmacro %}
