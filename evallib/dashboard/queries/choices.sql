SELECT '{{ LATEST }}' AS run_date, model, cohort_name AS pick, cohort_level FROM {{ source("latest_metrics") }} AS t
UNION ALL
SELECT '{{ LATEST }}', model, '{{ USUAL }}', cohort_level FROM {{ source("latest_metrics") }} AS t WHERE cohort_level = 'overall'
