"""Keeps the measurements in ``results.json``, and draws the docs' table and chart from them."""

import json
import math
import re
from dataclasses import asdict
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.timing import Measurement

RESULTS = Path(__file__).with_name("results.json")
DOCS = Path(__file__).parents[1] / "docs"
MAIN_PEERS = {"caret": ("#0072B2", "o"), "GridSearchCV": ("#D55E00", "s")}


def _format_speedup(measurement: Measurement, peer: str) -> str:
    ratio = measurement.get_speedup(peer)
    text = f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}"
    if peer not in measurement.missed_targets:
        return text
    # Rounded down, so that a near miss does not read as its target.
    return f"**{math.floor(ratio * 10) / 10}** (target {measurement.targets.get(peer, 2):g})"


def format_row(measurement: Measurement) -> str:
    main = [
        _format_speedup(measurement, peer) if peer in measurement.peers else ""
        for peer in MAIN_PEERS
    ]
    others = [
        f"{peer} {_format_speedup(measurement, peer)}"
        for peer in measurement.peers
        if peer not in MAIN_PEERS
    ]
    return (
        "| "
        + " | ".join(
            [
                measurement.subject,
                measurement.data,
                f"{measurement.seconds:.2g}"
                if measurement.seconds < 10
                else f"{measurement.seconds:.0f}",
                *main,
                ", ".join(others),
            ]
        )
        + " |"
    )


def write_page(measured: dict[str, Measurement], names: list[str]) -> None:
    """Replace the rows that were `measured`. Each row's ratios come from a single run."""
    stored = json.loads(RESULTS.read_text(encoding="utf-8")) if RESULTS.exists() else {}
    known = {name: Measurement(**fields) for name, fields in stored.items()} | measured
    rows = {name: known[name] for name in names if name in known}
    entries = [
        f"{json.dumps(name)}: {json.dumps(asdict(measurement), ensure_ascii=False)}"
        for name, measurement in rows.items()
    ]
    RESULTS.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")

    header = (
        "| Job | Input | Seconds | × caret | × GridSearchCV | × others |\n" + "|---" * 6 + "|\n"
    )
    table = header + "".join(format_row(measurement) + "\n" for measurement in rows.values())
    page = DOCS / "performance.md"
    text = re.sub(
        r"(?m)^\| Job \| Input .*\n(\|.*\n)*", lambda _: table, page.read_text(encoding="utf-8")
    )
    page.write_text(text, encoding="utf-8")
    _draw_chart(list(rows.values())).savefig(DOCS / "images" / "performance.png", dpi=100)


def _draw_chart(rows: list[Measurement]) -> Figure:
    subjects = list(
        dict.fromkeys(
            measurement.subject for measurement in rows if measurement.peers.keys() & MAIN_PEERS
        )
    )
    figure = Figure(figsize=(8, 1.2 + 0.24 * len(subjects)), layout="constrained")
    axes = figure.subplots()
    for shift, (peer, (colour, marker)) in zip((-0.15, 0.15), MAIN_PEERS.items(), strict=True):
        timed = [measurement for measurement in rows if peer in measurement.peers]
        positions = [subjects.index(measurement.subject) + shift for measurement in timed]
        axes.scatter(
            [measurement.get_speedup(peer) for measurement in timed],
            positions,
            16,
            colour,
            marker=marker,
            label=peer,
        )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="Times faster than the peer (a point for each input)")
    axes.set(yticks=range(len(subjects)), yticklabels=subjects, ylim=(len(subjects) - 0.4, -0.6))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure
