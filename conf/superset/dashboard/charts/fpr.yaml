slice_name: FPR
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_fpr, y_axis_format: .1%, subtitle: of negatives are
    flagged, header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 6ebc53f5-76dc-5b41-9545-e0e1fe647c09
version: 1.0.0
