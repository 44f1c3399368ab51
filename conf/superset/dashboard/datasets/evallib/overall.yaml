table_name: evallib_overall
description: Each model's metrics over all rows, by date.
sql: |
  SELECT CAST(as_of_date AS STRING) AS run_date, model, cohort_level, cohort_name,
    n, fn, recall, precision, fpr, auc,
    CAST(100 * recall AS DECIMAL(5, 1)) || '% (' || CAST(100 * recall_lo AS DECIMAL(5, 1))
      || ' to ' || CAST(100 * recall_hi AS DECIMAL(5, 1)) || ')' AS recall_text,
    CAST(100 * precision AS DECIMAL(5, 1)) || '% (' || CAST(100 * precision_lo AS DECIMAL(5, 1))
      || ' to ' || CAST(100 * precision_hi AS DECIMAL(5, 1)) || ')' AS precision_text,
    CAST(100 * fpr AS DECIMAL(5, 1)) || '% (' || CAST(100 * fpr_lo AS DECIMAL(5, 1))
      || ' to ' || CAST(100 * fpr_hi AS DECIMAL(5, 1)) || ')' AS fpr_text,
    CAST(auc AS DECIMAL(5, 3)) || ' (' || CAST(auc_lo AS DECIMAL(5, 3))
      || ' to ' || CAST(auc_hi AS DECIMAL(5, 3)) || ')' AS auc_text
  FROM metric_history
  WHERE cohort_level = 'overall'
columns:
  - {column_name: run_date, type: VARCHAR}
  - {column_name: model, type: VARCHAR, verbose_name: Model}
  - {column_name: cohort_level, type: VARCHAR, verbose_name: Level}
  - {column_name: cohort_name, type: VARCHAR, verbose_name: Cohort}
  - {column_name: n, type: DOUBLE}
  - {column_name: fn, type: DOUBLE}
  - {column_name: recall, type: DOUBLE}
  - {column_name: precision, type: DOUBLE}
  - {column_name: fpr, type: DOUBLE}
  - {column_name: auc, type: DOUBLE}
  - {column_name: recall_text, type: VARCHAR, verbose_name: Recall}
  - {column_name: precision_text, type: VARCHAR, verbose_name: Precision}
  - {column_name: fpr_text, type: VARCHAR, verbose_name: False alarm rate}
  - {column_name: auc_text, type: VARCHAR, verbose_name: AUC}
metrics:
  - {metric_name: overall_n, verbose_name: Evaluated, expression: MAX(n)}
  - {metric_name: overall_fn, verbose_name: Misses, expression: MAX(fn)}
  - {metric_name: overall_recall, verbose_name: Recall, expression: MAX(recall)}
  - {metric_name: overall_precision, verbose_name: Precision, expression: MAX(precision)}
  - {metric_name: overall_fpr, verbose_name: False alarm rate, expression: MAX(fpr)}
  - {metric_name: overall_auc, verbose_name: AUC, expression: MAX(auc)}
  - {metric_name: model_rank, verbose_name: Highest AUC, expression: 'COALESCE(MAX(auc), 0)'}
database_uuid: 8ab2f514-8017-5f2c-a186-2e982735f482
uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
version: 1.0.0
