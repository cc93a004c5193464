# SPDX-License-Identifier: GPL-2.0
"""Usage: report.py GOALS DIR

Turn DIR/*.samples, lines of PART WORKLOAD MEASURE DRIVER VALUE, into DIR/report.txt,
report.json and report.svg.
"""
import json
import re
import statistics
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

DRIVERS = ("in-tree", "ours", "nvme", "scsi_debug")
PLOTTED = {"null": "Null target", "srpt": "ib_srpt", "peers": "ib_srpt on a block device",
           "rxe": "ib_srpt on rxe"}

Key = tuple[str, str, str]
Samples = dict[Key, dict[str, list[float]]]
Row = dict[str, Any]


def read_samples(folder: Path) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for path in sorted(folder.glob("*.samples")):
        for part, workload, measure, driver, value in map(str.split, path.read_text().splitlines()):
            samples[part, workload, measure][driver].append(float(value))
    return samples


def judge(row: Row, goals: list[list[str]]) -> None:
    for *patterns, what, relation, bound in goals:
        if all(map(re.fullmatch, patterns, (row["part"], row["workload"], row["measure"]))):
            value = row.get("ratio") if what == "ratio" else row.get("ours", {}).get("median")
            row["goal"] = f"{what} {relation} {bound}"
            row["met"] = value is not None and (
                value <= float(bound) if relation == "<=" else value >= float(bound))
            return


def summarize(key: Key, values: dict[str, list[float]]) -> Row:
    row: Row = dict(zip(("part", "workload", "measure"), key, strict=True))
    for driver in DRIVERS:
        if found := values.get(driver):
            row[driver] = {"median": statistics.median(found), "min": min(found),
                           "max": max(found), "samples": len(found)}
    if "ours" in row and row.get("in-tree", {}).get("median", 0) > 0:
        row["ratio"] = row["ours"]["median"] / row["in-tree"]["median"]
    return row


def cell(figures: dict[str, float] | None) -> str:
    if not figures:
        return ""
    median = figures["median"]
    spread = f"({(figures['max'] - figures['min']) / median if median > 0 else 0:.0%})"
    return f"{median:{'.0f' if median >= 100 else '.3g'}} {spread:>6}"


def table(rows: list[Row]) -> str:
    line = "{:<50} {:>14} {:>14} {:>14} {:>14} {:>6}  {}\n".format
    text = line("median (range, as a share of it)", *DRIVERS, "ratio", "goal")
    for row in rows:
        text += line(f"{row['part']} {row['workload']} {row['measure']}",
                     *(cell(row.get(driver)) for driver in DRIVERS),
                     f"{row['ratio']:.3f}" if "ratio" in row else "",
                     f"{row['goal']}: {'met' if row['met'] else 'MISSED'}" if "goal" in row else "")
    return text


def plot(rows: list[Row], path: Path) -> None:
    rows = [row for row in rows if row["measure"] == "iops" and "ratio" in row]
    parts = [part for part in PLOTTED if any(row["part"] == part for row in rows)]
    workloads = list(dict.fromkeys(row["workload"] for row in rows if row["part"] in parts))
    figure = Figure(figsize=(8, 1.5 + 0.3 * len(workloads)), layout="constrained")
    axes = figure.subplots()
    for part, marker in zip(parts, "osD^", strict=False):
        own = [row for row in rows if row["part"] == part]
        axes.scatter([row["ratio"] for row in own], [workloads.index(row["workload"]) for row in own],
                     marker=marker, label=PLOTTED[part])
    axes.set_yticks(range(len(workloads)), workloads)
    axes.invert_yaxis()
    axes.axvline(1, color="grey")
    axes.grid(alpha=0.3)
    axes.set_xlabel("Our IOPS, divided by the in-tree driver's")
    if parts:
        axes.legend()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "ib_srp"}):
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    goals_path, folder = map(Path, sys.argv[1:])
    goals = [line.split() for line in goals_path.read_text().splitlines() if line[:1] != "#"]
    samples = read_samples(folder)
    rows = [summarize(key, values) for key, values in samples.items()]
    for row in rows:
        judge(row, goals)
    (folder / "report.txt").write_text(table(rows))
    (folder / "report.json").write_text(json.dumps(rows, indent=1) + "\n")
    plot(rows, folder / "report.svg")


if __name__ == "__main__":
    main()
