dashboard_title: For whom does the model fail?
slug: evallib
published: true
position:
  DASHBOARD_VERSION_KEY: v2
  ROOT_ID:
    id: ROOT_ID
    type: ROOT
    children: [GRID_ID]
  GRID_ID:
    id: GRID_ID
    type: GRID
    parents: [ROOT_ID]
    children: [ROW-headline, ROW-worst, ROW-curves, ROW-models]
  ROW-headline:
    id: ROW-headline
    type: ROW
    parents: [ROOT_ID, GRID_ID]
    children: [CHART-n, CHART-recall, CHART-fn, CHART-precision, CHART-fpr, CHART-auc]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-n:
    id: CHART-n
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 1, uuid: 657d534e-8184-599a-98c2-6765bab1f2b8, width: 2, height: 18}
  CHART-recall:
    id: CHART-recall
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 2, uuid: 7815d08c-fc47-5368-8754-5daddc799a77, width: 2, height: 18}
  CHART-fn:
    id: CHART-fn
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 3, uuid: 2266b54e-8b23-5972-af05-624f894c1d88, width: 2, height: 18}
  CHART-precision:
    id: CHART-precision
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 4, uuid: dcf11eed-6fa3-5f9c-84bf-e6a7b9a980f6, width: 2, height: 18}
  CHART-fpr:
    id: CHART-fpr
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 5, uuid: 6ebc53f5-76dc-5b41-9545-e0e1fe647c09, width: 2, height: 18}
  CHART-auc:
    id: CHART-auc
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-headline]
    children: []
    meta: {chartId: 6, uuid: 4ce67881-68c8-59d3-8f60-bc59d85ff7d5, width: 2, height: 18}
  ROW-worst:
    id: ROW-worst
    type: ROW
    parents: [ROOT_ID, GRID_ID]
    children: [CHART-worst]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-worst:
    id: CHART-worst
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-worst]
    children: []
    meta: {chartId: 7, uuid: b880db47-0bff-5094-8193-2409f59507fe, width: 12, height: 28}
  ROW-curves:
    id: ROW-curves
    type: ROW
    parents: [ROOT_ID, GRID_ID]
    children: [CHART-trend, CHART-roc]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-trend:
    id: CHART-trend
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-curves]
    children: []
    meta: {chartId: 8, uuid: eb250582-d581-508a-bc88-745305799925, width: 6, height: 56}
  CHART-roc:
    id: CHART-roc
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-curves]
    children: []
    meta: {chartId: 9, uuid: 485a9611-d841-53c1-b44c-074407fe42f9, width: 6, height: 56}
  ROW-models:
    id: ROW-models
    type: ROW
    parents: [ROOT_ID, GRID_ID]
    children: [CHART-models]
    meta: {background: BACKGROUND_TRANSPARENT}
  CHART-models:
    id: CHART-models
    type: CHART
    parents: [ROOT_ID, GRID_ID, ROW-models]
    children: []
    meta: {chartId: 10, uuid: 3216c469-1505-5057-8e46-100d111d6634, width: 12, height: 24}
metadata:
  cross_filters_enabled: false
  filter_bar_orientation: HORIZONTAL
  color_scheme: d3Category10
  label_colors: {overall: '#222222'}
  native_filter_configuration:
    - id: NATIVE_FILTER-model
      name: Model
      type: NATIVE_FILTER
      filterType: filter_select
      targets:
        - datasetUuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
          column: {name: model}
      controlValues: {multiSelect: false, enableEmptyFilter: true, defaultToFirstItem: true, sortAscending: false,
        creatable: false}
      requiredFirst: true
      sortMetric: model_rank
      defaultDataMask:
        extraFormData: {}
        filterState: {}
      cascadeParentIds: []
      scope:
        rootPath: [ROOT_ID]
        excluded: [10]
    - id: NATIVE_FILTER-date
      name: Date
      type: NATIVE_FILTER
      filterType: filter_select
      targets:
        - datasetUuid: 316209fa-a2e1-5255-8ec5-9630ba45df6f
          column: {name: run_date}
      controlValues: {multiSelect: false, enableEmptyFilter: true, defaultToFirstItem: true, sortAscending: false,
        creatable: false}
      requiredFirst: true
      defaultDataMask:
        extraFormData: {}
        filterState: {}
      cascadeParentIds: []
      scope:
        rootPath: [ROOT_ID]
        excluded: []
    - id: NATIVE_FILTER-level
      name: Level
      type: NATIVE_FILTER
      filterType: filter_select
      targets:
        - datasetUuid: 2139e97b-831d-5d4d-bdc6-d9c0aa022f8a
          column: {name: cohort_level}
      controlValues: {multiSelect: false, enableEmptyFilter: true, defaultToFirstItem: true, sortAscending: false,
        creatable: false}
      requiredFirst: true
      sortMetric: level_rank
      defaultDataMask:
        extraFormData: {}
        filterState: {}
      cascadeParentIds: []
      scope:
        rootPath: [ROOT_ID]
        excluded: [1, 2, 3, 4, 5, 6, 10]
uuid: 42d26463-2fa6-538d-8502-a68ad65fb8fb
version: 1.0.0
