slice_name: Every model on this date, with 95% intervals
viz_type: table
params:
  viz_type: table
  query_mode: raw
  allow_render_html: false
  all_columns: [model, recall_text, precision_text, fpr_text, auc_text]
  order_by_cols: ['["model", true]']
  row_limit: 1000
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 3216c469-1505-5057-8e46-100d111d6634
version: 1.0.0
