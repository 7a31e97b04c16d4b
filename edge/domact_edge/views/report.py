"""Renders the journal and the clusters as one HTML page that needs nothing else."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import date, datetime
from html import escape
from itertools import groupby
from operator import itemgetter

from domact_edge.adaptation.clusters import Cluster
from domact_edge.audio.format import WINDOW_S
from domact_edge.core.activities import ABSENCE, ACTIVITIES
from domact_edge.storage.home import Home

MINUTES = 24 * 60
COLOURS = (
    "#e8710a", "#1a9bd7", "#e6b400", "#8d8f9b", "#d9468f", "#7a52c7", "#2747a8", "#2e9e5b",
    "#a3522a", "#12b5a5", "#c22f2f", "#8fae1b",
)  # fmt: skip
ABSENCE_COLOUR = "#dfe2e8"
STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; color: #1d2129; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem }
h1 { margin-bottom: 0 } h2 { margin-top: 2rem; font-size: 1.15rem }
table { width: 100%; border-collapse: collapse }
th { text-align: left; color: #667; font-weight: 500 }
td, th { padding: 3px 12px 3px 0; white-space: nowrap } .wide { width: 100%; padding-right: 0 }
svg { display: block; width: 100%; min-width: 8rem; height: 22px } section { overflow-x: auto }
.axis { display: flex; justify-content: space-between } p { color: #667 }
i { display: inline-block; width: .8em; height: .8em; margin-right: .4em; border-radius: 2px }
"""
AXIS = '<div class="axis">' + "".join(f"<span>{h}</span>" for h in range(0, 25, 6)) + "</div>"


def render_report(home: Home) -> str:
    days: dict[date, dict[int, str]] = defaultdict(dict)
    seconds: Counter[str] = Counter()
    for minute, parts in groupby(_by_minute(home), itemgetter(0)):
        heard: Counter[str] = Counter()
        for _, activity, part_s in parts:
            heard[activity] += part_s
        moment = datetime.fromtimestamp(60 * minute)
        days[moment.date()][60 * moment.hour + moment.minute] = heard.most_common(1)[0][0]
        seconds.update(heard)
    others = [
        name for name in {**home.lessons.activities(list(ACTIVITIES)), **seconds} if name != ABSENCE
    ]
    colours = {name: COLOURS[index % len(COLOURS)] for index, name in enumerate(others)}
    colours[ABSENCE] = ABSENCE_COLOUR
    timelines = [[f"{day:%a %d %b %Y}", _timeline(days[day], colours)] for day in sorted(days)]
    most = max(seconds.values(), default=1)
    totals = [
        [
            _labelled(name, colours),
            f"{count / 3600:.1f}",
            _svg(most, f'<rect width="{count}" y=".2" height=".6" fill="{colours[name]}"/>'),
        ]
        for name, count in seconds.most_common()
    ]
    clusters = [_cluster_row(cluster, colours) for cluster in home.clusters.active()]
    cluster_heads = ["Id", "Name", "Sounds like", "Share", "From", "Usual hours", AXIS]
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>domact report</title>'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<style>{STYLE}</style><h1>What domact heard</h1>"
        "<p>Each minute shows its commonest activity, in local time. White is time not heard.</p>"
        + _section("Days", ["", AXIS], timelines, "The journal is empty.")
        + _section("Hours per activity", ["Activity", "Hours", ""], totals, "None yet.")
        + _section("Clusters", cluster_heads, clusters, "They are found after a day of listening.")
        + "</html>\n"
    )


def _by_minute(home: Home) -> Iterator[tuple[int, str, int]]:
    """Yield minutes since 1970, each with an activity and its seconds. A row may span several."""
    for end_s, duration_s, activity in home.journal.spans():
        at_s = end_s - WINDOW_S
        stop_s = at_s + round(duration_s)
        while at_s < stop_s:
            part_s = min(stop_s - at_s, 60 - at_s % 60)
            yield at_s // 60, activity, part_s
            at_s += part_s


def _section(title: str, heads: list[str], rows: list[list[str]], if_empty: str) -> str:
    def row(tag: str, cells: list[str]) -> str:
        narrow = "".join(f"<{tag}>{cell}</{tag}>" for cell in cells[:-1])
        return f'<tr>{narrow}<{tag} class="wide">{cells[-1]}</{tag}></tr>\n'

    table = f"<table>{row('th', heads)}{''.join(row('td', cells) for cells in rows)}</table>"
    return f"<h2>{title}</h2><section>{table if rows else f'<p>{if_empty}</p>'}</section>"


def _timeline(minutes: dict[int, str], colours: dict[str, str]) -> str:
    shapes = []
    for activity, run in groupby(range(MINUTES), minutes.get):
        first, *rest = run
        if activity is not None:
            start = f"{first // 60:02d}:{first % 60:02d}"
            tip = f"<title>{start} {escape(activity)}, {1 + len(rest)} min</title>"
            size = f'x="{first}" width="{1 + len(rest)}" height="1"'
            shapes.append(f'<rect {size} fill="{colours[activity]}">{tip}</rect>')
    return _svg(MINUTES, "".join(shapes))


def _cluster_row(cluster: Cluster, colours: dict[str, str]) -> list[str]:
    profile = cluster.profile
    heights = [share / (max(profile.hours) or 1) for share in profile.hours]
    bars = "".join(
        f'<rect x="{hour}" width=".85" y="{1 - height:.2f}" height="{height:.2f}" fill="#566"/>'
        for hour, height in enumerate(heights)
    )
    return [
        str(cluster.id),
        escape(cluster.name or ""),
        f"{_labelled(profile.likeliest_activity, colours)} {profile.agreement:.0%}",
        f"{profile.share:.1%}",
        "" if profile.direction_deg is None else f"{profile.direction_deg}°",
        profile.usual_hours,
        _svg(24, bars),
    ]


def _labelled(activity: str, colours: dict[str, str]) -> str:
    return f'<i style="background:{colours.get(activity, "#888")}"></i>{escape(activity)}'


def _svg(width: int, shapes: str) -> str:
    stretched = 'preserveAspectRatio="none" shape-rendering="crispEdges"'
    return f'<svg viewBox="0 0 {width} 1" {stretched}>{shapes}</svg>'
