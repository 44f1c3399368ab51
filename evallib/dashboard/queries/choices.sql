SELECT '{{ LATEST }}' AS run_date, model, cohort_name AS pick, cohort_level FROM latest_metrics
UNION ALL
SELECT '{{ LATEST }}', model, '{{ USUAL }}', cohort_level FROM latest_metrics WHERE cohort_level = 'overall'
