{# The rates that the trend can show. Without labels, it opens on the share flagged. #}
SELECT '{{ LATEST }}' AS run_date, t.model, rates.rate,
  CASE WHEN t.n_positive IS NULL THEN -rates.place ELSE rates.place END AS place
FROM {{ source("latest_metrics") }} AS t
CROSS JOIN (VALUES ('Recall', 3), ('False alarm rate', 2), ('Share flagged', 1)) AS rates(rate, place)
WHERE t.cohort_level = 'overall'
