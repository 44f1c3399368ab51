slice_name: 'Worst cohorts: gaps too large to be chance, by the people they cost'
viz_type: table
params:
  viz_type: table
  query_mode: raw
  allow_render_html: false
  all_columns: [cohort_name, metric, verdict, reference, value, reference_value, difference_lo, difference_hi,
    excess, findings]
  order_by_cols: ['["excess", false]']
  row_limit: 1000
  show_cell_bars: false
  color_pn: false
  column_config:
    value: {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    reference_value: {d3NumberFormat: .1%, d3SmallNumberFormat: .1%}
    difference_lo: {d3NumberFormat: +.1%, d3SmallNumberFormat: +.1%}
    difference_hi: {d3NumberFormat: +.1%, d3SmallNumberFormat: +.1%}
    excess: {d3NumberFormat: ',.0f', d3SmallNumberFormat: ',.0f', showCellBars: true}
dataset_uuid: b7cde2d9-4b24-50b0-b5d1-feaec6eed926
uuid: b880db47-0bff-5094-8193-2409f59507fe
version: 1.0.0
