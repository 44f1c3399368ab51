slice_name: Precision
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_precision, y_axis_format: .1%, subtitle: of flags
    are right, header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: dcf11eed-6fa3-5f9c-84bf-e6a7b9a980f6
version: 1.0.0
