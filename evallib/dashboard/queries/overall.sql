{% import "parts.sql" as parts %}
{# A provisional figure is no headline. It stands only in the table, beside that word. #}
WITH {{ parts.runs() }}
SELECT r.run_date, t.model, t.n,
  CASE WHEN r.run_date = '{{ LATEST }}' THEN 1 + COALESCE(t.auc, 0) ELSE 0 END AS place,
  {%- for x in ("recall", "fn", "precision", "fpr", "auc") %}
  CASE WHEN NOT t.provisional THEN t.{{ x }} END AS {{ x }},
  {%- endfor %}
  {%- for x in ("recall", "precision", "fpr") %}
  COALESCE({{ parts.percent("t." ~ x) }} || '% (' || {{ parts.percent("t." ~ x ~ "_lo") }}
    || ' to ' || {{ parts.percent("t." ~ x ~ "_hi") }} || ')', '–') AS {{ x }}_range,
  {%- endfor %}
  COALESCE(CAST(t.auc AS DECIMAL(4, 3)) || ' (' || CAST(t.auc_lo AS DECIMAL(4, 3))
    || ' to ' || CAST(t.auc_hi AS DECIMAL(4, 3)) || ')', '–') AS auc_range,
  CASE WHEN t.n_positive IS NULL THEN 'none' WHEN t.provisional THEN 'PROVISIONAL' ELSE 'settled' END AS labels
FROM {{ parts.rows_of("cohort_metrics") }}
WHERE t.cohort_level = 'overall'
