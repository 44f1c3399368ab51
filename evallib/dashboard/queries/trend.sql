{% import "parts.sql" as parts %}
{# Provisional dates are left out of the rates that need labels. #}
WITH {{ parts.runs() }}, {{ parts.picks() }}
SELECT p.run_date, p.model, p.pick, p.cohort_name, h.as_of_date AS day, rates.rate,
  CASE WHEN rates.rate = 'Share flagged' THEN h.selection_rate_scored WHEN h.provisional THEN NULL
    WHEN rates.rate = 'Recall' THEN h.recall ELSE h.fpr END AS value
FROM picks AS p
JOIN {{ source("metric_history") }} AS h ON h.model = p.model AND h.cohort_id = p.cohort_id AND h.as_of_date <= p.as_of_date
CROSS JOIN (VALUES ('Recall'), ('False alarm rate'), ('Share flagged')) AS rates(rate)
