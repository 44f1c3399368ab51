slice_name: 'ROC: the same cohorts at other thresholds'
viz_type: echarts_timeseries_line
params:
  viz_type: echarts_timeseries_line
  x_axis: fpr
  x_axis_number_format: .0%
  x_axis_title: False alarm rate
  x_axis_title_margin: 30
  y_axis_bounds: [0, 1]
  truncateYAxis: true
  metrics: [cohort_recall]
  groupby: [cohort_name]
  row_limit: 10000
  y_axis_format: .0%
  y_axis_title: Recall
  y_axis_title_margin: 45
  y_axis_title_position: Left
  show_legend: true
  legendType: plain
  legendOrientation: top
  rich_tooltip: true
  showTooltipTotal: false
  showTooltipPercentage: false
  truncate_metric: true
  show_empty_columns: true
dataset_uuid: 0b553e89-3d5c-52b7-a3e4-d7da4a6ff047
uuid: 485a9611-d841-53c1-b44c-074407fe42f9
version: 1.0.0
