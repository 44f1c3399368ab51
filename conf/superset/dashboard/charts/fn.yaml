slice_name: Misses
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_fn, y_axis_format: ',.0f', subtitle: positives not
    flagged, header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 2266b54e-8b23-5972-af05-624f894c1d88
version: 1.0.0
