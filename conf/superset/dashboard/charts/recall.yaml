slice_name: Recall
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_recall, y_axis_format: .1%, subtitle: of positives
    are flagged, header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 7815d08c-fc47-5368-8754-5daddc799a77
version: 1.0.0
