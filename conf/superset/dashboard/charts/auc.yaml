slice_name: AUC
viz_type: big_number_total
params: {viz_type: big_number_total, metric: overall_auc, y_axis_format: .3f, subtitle: 0.5 is chance,
  header_font_size: 0.5, subtitle_font_size: 0.2}
dataset_uuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
uuid: 4ce67881-68c8-59d3-8f60-bc59d85ff7d5
version: 1.0.0
