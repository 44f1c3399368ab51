slice_name: 'Trend: recall, overall and where the most are missed'
viz_type: echarts_timeseries_line
params:
  viz_type: echarts_timeseries_line
  x_axis: day
  time_grain_sqla: P1D
  x_axis_time_format: '%d %b'
  tooltipTimeFormat: '%Y-%m-%d'
  markerEnabled: true
  markerSize: 7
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
dataset_uuid: fe469d40-65d3-5ec6-8004-35c35e11992f
uuid: eb250582-d581-508a-bc88-745305799925
version: 1.0.0
