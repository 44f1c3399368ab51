"""The dashboard's charts, filters and their places, in Superset's export format.

Each document's `uuid` is only a name here. `bundle.bound` turns it into an id.
"""

from typing import Any, NamedTuple

from evallib.dashboard.bundle import Documents
from evallib.dashboard.datasets import DATASETS, Dataset

_PERCENT = {"d3NumberFormat": ".3p", "d3SmallNumberFormat": ".3p"}
_WHOLE = {"d3NumberFormat": ",.0f", "d3SmallNumberFormat": ",.0f"}
_FORMATS = dict.fromkeys(["value", "reference_value", "baseline_value"], _PERCENT)
_FORMATS |= dict.fromkeys(["errors", "denominator", "excess"], _WHOLE)


class Chart(NamedTuple):
    title: str
    dataset: str
    width: int
    params: dict[str, Any]


def _number(title: str, figure: str, form: str, subtitle: str) -> Chart:
    params = {"viz_type": "big_number_total", "metric": f"overall_{figure}", "subtitle": subtitle}
    return Chart(
        title,
        "overall",
        2,
        params | {"y_axis_format": form, "header_font_size": 0.5, "subtitle_font_size": 0.2},
    )


def _table(title: str, dataset: str, width: int, columns: str, order: str = "place") -> Chart:
    params = {
        "viz_type": "table",
        "query_mode": "raw",
        "allow_render_html": False,
        "all_columns": columns.split(),
        "order_by_cols": [f'["{order}", true]'],
        "row_limit": 1000,
        "show_cell_bars": False,
        "color_pn": False,
        "column_config": {name: _FORMATS[name] for name in columns.split() if name in _FORMATS},
    }
    return Chart(title, dataset, width, params)


def _lines(title: str, dataset: str, **own: Any) -> Chart:
    params = {
        "viz_type": "echarts_timeseries_line",
        "metrics": list(DATASETS[dataset].metrics),
        "groupby": ["cohort_name"],
        "row_limit": 10_000,
        "truncateYAxis": True,
        "y_axis_format": ".3~p",
        "show_legend": True,
        "legendType": "plain",
        "legendOrientation": "top",
        "rich_tooltip": True,
        "showTooltipTotal": False,
        "showTooltipPercentage": False,
        "truncate_metric": True,
        "show_empty_columns": True,
    }
    return Chart(title, dataset, 6, params | own)


_EVERY_MODEL = _table(
    "Every model, with 95% intervals",
    "overall",
    12,
    "model labels recall_range precision_range fpr_range auc_range",
    "model",
)
ROWS = [
    (21, [_table("Can I trust this run?", "status", 12, "state message")]),
    (
        17,
        [
            _number("Evaluated", "n", ",.0f", "rows"),
            _number("Recall", "recall", ".1%", "of positives are flagged"),
            _number("Misses", "fn", ",.0f", "positives not flagged"),
            _number("Precision", "precision", ".1%", "of flags are right"),
            _number("FPR", "fpr", ".2p", "of negatives are flagged"),
            _number("AUC", "auc", ".3f", "0.5 is chance"),
        ],
    ),
    (
        32,
        [
            _table(
                "Weak spots",
                "spots",
                6,
                "description kind errors denominator value reference_value excess",
            ),
            _table("Drift", "drift", 6, "cohort_name metric verdict since baseline_value value"),
        ],
    ),
    (
        52,
        [
            _lines(
                "Trend",
                "trend",
                x_axis="day",
                time_grain_sqla="P1D",
                x_axis_time_format="%d %b",
                tooltipTimeFormat="%Y-%m-%d",
                markerEnabled=True,
                markerSize=7,
            ),
            _lines(
                "ROC",
                "roc",
                x_axis="fpr",
                x_axis_number_format=".0%",
                x_axis_title="False alarm rate",
                x_axis_title_margin=30,
                y_axis_bounds=[0, 1],
                y_axis_title="Recall",
                y_axis_title_margin=45,
                y_axis_title_position="Left",
            ),
        ],
    ),
    (
        42,
        [
            _table(
                "Findings, the gravest first",
                "findings",
                12,
                "cohort_level cohort_name metric verdict value reference_value excess explained_by",
            )
        ],
    ),
    (23, [_EVERY_MODEL]),
]
"""Each row's height and charts."""
CHARTS = [chart for _, charts in ROWS for chart in charts]


def _filter(dataset: str, column: str, charts: list[Chart], **controls: Any) -> dict[str, Any]:
    required = controls.setdefault("defaultToFirstItem", True)
    ranked = {"sortMetric": controls.pop("by")} if "by" in controls else {}
    usual = {
        "multiSelect": False,
        "enableEmptyFilter": required,
        "creatable": False,
        "sortAscending": False,
    }
    return ranked | {
        "id": f"NATIVE_FILTER-{column}",
        "name": DATASETS[dataset].columns[column][0],
        "type": "NATIVE_FILTER",
        "filterType": "filter_select",
        "targets": [{"datasetUuid": f"dataset {dataset}", "column": {"name": column}}],
        "controlValues": usual | controls,
        "requiredFirst": required,
        "defaultDataMask": {"extraFormData": {}, "filterState": {}},
        "cascadeParentIds": [],
        "scope": {
            "rootPath": ["ROOT_ID"],
            "excluded": [at for at, x in enumerate(CHARTS, 1) if x not in charts],
        },
    }


def _filters() -> list[dict[str, Any]]:
    def having(column: str) -> list[Chart]:
        return [chart for chart in CHARTS if column in DATASETS[chart.dataset].columns]

    return [
        _filter("overall", "model", [x for x in CHARTS if x is not _EVERY_MODEL], by="model_rank"),
        _filter("overall", "run_date", CHARTS),
        _filter(
            "choices",
            "pick",
            having("pick"),
            multiSelect=True,
            sortAscending=True,
            searchAllOptions=True,
        ),
        _filter("rates", "rate", having("rate"), by="rate_rank"),
        _filter(
            "choices",
            "cohort_level",
            having("cohort_level"),
            defaultToFirstItem=False,
            sortAscending=True,
        ),
    ]


def _positions() -> dict[str, Any]:
    def place(name: str, parents: list[str], children: list[str], **meta: Any) -> None:
        kind = name.partition("_")[0]
        places[name] = {
            "id": name,
            "type": kind,
            "parents": parents,
            "children": children,
            "meta": meta,
        }

    places: dict[str, Any] = {"DASHBOARD_VERSION_KEY": "v2"}
    place("ROOT_ID", [], ["GRID_ID"])
    place("GRID_ID", ["ROOT_ID"], [f"ROW_{row}" for row in range(len(ROWS))])
    for row, (height, charts) in enumerate(ROWS):
        numbers = [CHARTS.index(chart) + 1 for chart in charts]
        within = ["ROOT_ID", "GRID_ID"]
        place(
            f"ROW_{row}",
            within,
            [f"CHART_{x}" for x in numbers],
            background="BACKGROUND_TRANSPARENT",
        )
        for at, chart in zip(numbers, charts, strict=True):
            size = {"width": chart.width, "height": height}
            place(
                f"CHART_{at}", [*within, f"ROW_{row}"], [], chartId=at, uuid=f"chart {at}", **size
            )
    return places


def _dataset(dataset: Dataset, classes: bool) -> dict[str, Any]:
    return {
        "uuid": f"dataset {dataset.name}",
        "database_uuid": "the database",
        "sql": dataset.sql(classes),
        "columns": [
            {"column_name": name, "verbose_name": heading, "type": kind, "is_dttm": kind == "DATE"}
            for name, (heading, kind) in dataset.columns.items()
        ],
        "metrics": [{"metric_name": x, "expression": y} for x, y in dataset.metrics.items()],
    }


def documents(classes: bool = False) -> Documents:
    database = {"uuid": "the database", "expose_in_sqllab": False, "allow_file_upload": False}
    metadata = {
        "cross_filters_enabled": False,
        "filter_bar_orientation": "HORIZONTAL",
        # Colours of a middling lightness, which show on a dark page and on a light one.
        "color_scheme": "d3Category10",
        "label_colors": {"overall": "#8a94a6"},
        "native_filter_configuration": _filters(),
    }
    found: Documents = {"databases/evallib.yaml": database}
    found |= {f"datasets/evallib/{name}.yaml": _dataset(x, classes) for name, x in DATASETS.items()}
    for at, chart in enumerate(CHARTS, 1):
        own = {
            "slice_name": chart.title,
            "viz_type": chart.params["viz_type"],
            "params": chart.params,
        }
        found[f"charts/{at}.yaml"] = own | {
            "uuid": f"chart {at}",
            "dataset_uuid": f"dataset {chart.dataset}",
        }
    dashboard = {
        "uuid": "the dashboard",
        "published": True,
        "position": _positions(),
        "metadata": metadata,
    }
    return found | {"dashboards/evallib.yaml": dashboard}
