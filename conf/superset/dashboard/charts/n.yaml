slice_name: Evaluated
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_n, y_axis_format: ',.0f', subtitle: rows with a label,
  header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 657d534e-8184-599a-98c2-6765bab1f2b8
version: 1.0.0
