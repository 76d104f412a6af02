"""Writes the dashboard and the PrometheusRule. Run `python grafana/generate.py` after changing this or alerts.yml."""

import json
import textwrap
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueGraphMode, BigValueTextMode, TooltipDisplayMode
from grafana_foundation_sdk.models.dashboard import DataSourceRef, Threshold, VariableRefresh

ROOT = Path(__file__).parent.parent
SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")
RANGE, INTERVAL = "$__range", "$__rate_interval"

OLDEST = "oldest_pending_timestamp_seconds"
NOT_PUBLISHED = 'verdict=~"unreadable|fallback|held"'
FINISHED = 'verdict=~"published|unreadable|fallback|held"'
UNREADABLE, PUBLISHED, SUCCEEDED = 'verdict="unreadable"', 'verdict="published"', 'result="succeeded"'


def series(name: str, only: str = "") -> str:
    return f'docsluice_{name}{{job="$job"{only and ", "}{only}}}'


def added(name: str, only: str = "", *, over: str = RANGE, by: str = "") -> str:
    return f"sum{by and f' by ({by}) '}(increase({series(name, only)}[{over}]))"


def per_minute(name: str, only: str = "", *, by: str = "") -> str:
    return f"60 * sum{by and f' by ({by}) '}(rate({series(name, only)}[{INTERVAL}]))"


def share(name: str, part: str, whole: str, *, over: str = RANGE, by: str = "") -> str:
    """No data, rather than 0%, when nothing happened."""
    return f"{added(name, part, over=over, by=by)} / on () group_left () ({added(name, whole, over=over)} > 0)"


def age(name: str) -> str:
    return f"time() - max({series(name)} > 0)"


def quantile(fraction: float, name: str, by: str = "le") -> str:
    return f"histogram_quantile({fraction}, sum by ({by}) (rate({series(f'{name}_bucket')}[{INTERVAL}])))"


def standing(only: str = "", *, by: str) -> str:
    return f"sum by ({by}) (max by (state, reason) ({series('documents_now', only)}))"


def targets(queries: dict[str, str]) -> list[prometheus.Dataquery]:
    return [
        prometheus.Dataquery().ref_id(chr(ord("A") + position)).legend_format(legend).expr(query)
        for position, (legend, query) in enumerate(queries.items())
    ]


def figure(title: str, about: str, unit: str, queries: dict[str, str], colours: dict[float, str]) -> stat.Panel:
    """`colours` gives the colour from each value upwards."""
    steps = [Threshold(value=value or None, color=colour) for value, colour in colours.items()]
    return (
        stat.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .unit(unit)
        .targets([target.instant() for target in targets(queries)])
        .thresholds(dashboard.ThresholdsConfig().steps(steps))
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
        .graph_mode(BigValueGraphMode.NONE)
        .text_mode(BigValueTextMode.AUTO)
        .no_value("no data")
        .span(4)
        .height(5)
    )


def graph(title: str, about: str, unit: str, queries: dict[str, str]) -> timeseries.Panel:
    return (
        timeseries.Panel()
        .title(title)
        .description(about)
        .datasource(SOURCE)
        .unit(unit)
        .min(0)
        .targets([target.range() for target in targets(queries)])
        .legend(common.VizLegendOptions().show_legend(True))
        .tooltip(common.VizTooltipOptions().mode(TooltipDisplayMode.MULTI))
        .span(8)
        .height(8)
    )


ROWS = {
    "Is anything getting through?": [
        figure(
            "Unreadable rate",
            "Of the new or changed files that finished in the chosen time, those that someone must supply again.",
            "percentunit",
            {"unreadable": share("documents_total", UNREADABLE, FINISHED)},
            {0: "green", 0.05: "orange", 0.2: "red"},
        ),
        figure(
            "Zero-publish rate",
            "Of the revisions that finished, those that published nothing: unreadable, fallback or held.",
            "percentunit",
            {"published nothing": share("documents_total", NOT_PUBLISHED, FINISHED)},
            {0: "green", 0.2: "orange", 0.5: "red"},
        ),
        figure(
            "Since the last publish",
            "Read from the index. An unchanged file is no publish. No data: nothing was ever published, or no "
            "publisher runs.",
            "s",
            {"age": age("last_publish_timestamp_seconds")},
            {0: "green", 86_400: "orange", 3 * 86_400: "red"},
        ),
        figure(
            "Succeeded chunks, publishable documents",
            "A document is published only if every one of its chunks succeeded.",
            "locale",
            {
                "chunks": f"round({added('chunks_total', SUCCEEDED)})",
                "documents": f"round({added('documents_total', PUBLISHED)})",
            },
            {0: "red", 1: "green"},
        ).span(8),
        figure(
            "Pending now",
            "Documents on their way. They are in no rate until they finish.",
            "locale",
            {"pending": standing('state="pending"', by="state")},
            {0: "text"},
        ),
        graph(
            "Unreadable rate by reason",
            "Share of the revisions that finished in the hour before.",
            "percentunit",
            {"{{reason}}": share("documents_total", UNREADABLE, FINISHED, over="1h", by="reason")},
        ),
        graph(
            "Zero-publish rate by verdict",
            "Share of the revisions that finished in the hour before.",
            "percentunit",
            {"{{verdict}}": share("documents_total", NOT_PUBLISHED, FINISHED, over="1h", by="verdict")},
        ),
        graph(
            "Success of chunks and of documents",
            "Over the hour before. One failed chunk in a hundred can fail every document.",
            "percentunit",
            {
                "chunks": share("chunks_total", SUCCEEDED, 'result!="abandoned"', over="1h"),
                "readable documents": share(
                    "documents_total", PUBLISHED, 'verdict=~"published|fallback|held"', over="1h"
                ),
            },
        ),
    ],
    "Flow": [
        graph(
            "Files and verdicts a minute",
            "A retry gives a verdict with no new arrival.",
            "short",
            {"arrived": per_minute("files_arrived_total"), "{{verdict}}": per_minute("documents_total", by="verdict")},
        ),
        graph(
            "Fallbacks and holds a minute",
            "By reason.",
            "short",
            {"{{reason}}": per_minute("documents_total", 'verdict=~"fallback|held"', by="reason")},
        ),
        graph("Chunks a minute", "By result.", "short", {"{{result}}": per_minute("chunks_total", by="result")}),
        graph(
            "Model calls a minute",
            "Valid replies by step, and the other calls by what went wrong.",
            "short",
            {
                "{{step}}: valid": per_minute("model_calls_total", 'result="valid"', by="step"),
                "{{result}}": per_minute("model_calls_total", 'result!="valid"', by="result"),
            },
        ),
        graph(
            "Dead letters a minute",
            "Events that could not be handled.",
            "short",
            {"dead letters": per_minute("dead_letters_total")},
        ),
        graph(
            "Workers by role",
            "Every role needs one. Empty for embedded runs.",
            "short",
            {"{{role}}": f"sum by (role) ({series('role_consuming')})"},
        ),
    ],
    "Latency": [
        graph(
            "From file event to verdict",
            "The first verdict only, not those of retries.",
            "s",
            {"median": quantile(0.5, "verdict_seconds"), "95%": quantile(0.95, "verdict_seconds")},
        ),
        graph(
            "Each stage, 95th percentile",
            "Includes the wait in the role's topic. Empty for embedded runs.",
            "s",
            {"{{role}}": quantile(0.95, "stage_seconds", "le, role")},
        ),
        graph(
            "Oldest pending document",
            "A retry does not reset its age.",
            "s",
            {"age": f"{age(OLDEST)} or 0 * max({series(OLDEST)})"},
        ),
    ],
    "Backlog": [
        graph(
            "Consumer lag",
            "Events that each role has yet to commit. Empty for embedded runs.",
            "short",
            {"{{role}}": f"max by (role) ({series('consumer_lag')})"},
        ),
        graph("Documents in each state", "Read from the index.", "short", {"{{state}}": standing(by="state")}),
        graph(
            "Waiting for a person",
            "Held documents, by reason. See them with `docsluice review`.",
            "short",
            {"{{reason}}": standing('state="held", reason!="rejected"', by="reason")},
        ),
    ],
}


def overview() -> str:
    jobs = dashboard.QueryVariable("job").label("Pipeline").datasource(SOURCE)
    jobs.query("label_values(docsluice_files_arrived_total, job)").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    board = dashboard.Dashboard("docsluice").uid("docsluice").refresh("30s").time("now-24h", "now")
    board.with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
    board.with_variable(jobs)
    for title, panels in ROWS.items():
        board.with_row(dashboard.Row(title))
        for panel in panels:
            board.with_panel(panel)
    model = json.loads(JSONEncoder().encode(board.build()))
    for number, panel in enumerate(model["panels"], 1):
        panel["id"] = number
    return json.dumps(model, indent=2, sort_keys=True) + "\n"


def prometheus_rule() -> str:
    """Kustomize cannot put a file's content into a resource."""
    return (
        "# Written by grafana/generate.py from grafana/alerts.yml.\n"
        "apiVersion: monitoring.coreos.com/v1\nkind: PrometheusRule\nmetadata:\n  name: docsluice\nspec:\n"
    ) + textwrap.indent((ROOT / "grafana/alerts.yml").read_text(), "  ")


GENERATED = {"grafana/dashboards/docsluice.json": overview, "k8s/components/monitoring/rules.yaml": prometheus_rule}

if __name__ == "__main__":
    for path, generate in GENERATED.items():
        (ROOT / path).write_text(generate())
