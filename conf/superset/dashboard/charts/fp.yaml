slice_name: False alarms
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_fp, y_axis_format: ',.0f', subtitle: negatives flagged,
  header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 6daa574d-be3e-5855-b177-a27d884777f2
version: 1.0.0
