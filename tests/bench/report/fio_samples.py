# SPDX-License-Identifier: GPL-2.0
"""Usage: fio_samples.py DIR...

Print the samples of fio's runs. Each DIR is named PART.DRIVER.SUFFIX, and has fio's JSON
and what each job printed before and after it: the disk's statistics, the CPU's idle time
and softib's counters.
"""
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# What is counted for each I/O, and its name among softib's counters.
COUNTED = {
    "doorbells": "send_doorbells",
    "receive-posts": "recv_doorbells",
    "completions": "completions",
    "interrupts": "interrupts",
    "work-requests": "work_requests",
    "registrations": "registrations",
}
PERCENTILES = {"median-us": "50.000000", "p99-us": "99.000000"}


def read_counters(path: Path) -> Counter[str]:
    counters: Counter[str] = Counter()
    for words in map(str.split, path.read_text().splitlines()):
        if words and words[0].isdigit():
            counters["commands"] = int(words[0]) + int(words[4])
        elif words and words[0] in (".idle_sleeptime", ".iowait_sleeptime"):
            counters["busy_ns"] -= int(words[2])
        elif words[:2] == ["now", "at"]:
            counters["busy_ns"] += int(words[2])
        elif words and words[0].startswith(("softib0", "in_")):
            pairs = (word.split("=") for word in words if "=" in word)
            counters.update({name: int(value) for name, value in pairs})
    return counters


def measure_job(job: dict[str, Any], folder: Path) -> Iterator[tuple[str, float]]:
    name = job["jobname"]
    sides = [job[side] for side in ("read", "write") if job[side]["total_ios"]]
    if job["error"] or not sides:
        sys.exit(f"fio's job {name} failed")
    ios = sum(side["total_ios"] for side in sides)
    counted = read_counters(folder / f"{name}.postrun.txt")
    counted.subtract(read_counters(folder / f"{name}.prerun.txt"))

    probes = {key: value / ios for key, value in counted.items() if key.startswith("in_")}
    if probes:
        yield from probes.items()
        yield "instructions", sum(probes.values())
        return
    if name.startswith("latency"):
        for measure, key in PERCENTILES.items():
            yield measure, sides[0]["lat_ns"]["percentile"][key] / 1000
        return
    yield "iops", sum(side["iops"] for side in sides)
    if "busy_ns" in counted:
        yield "cpu-per-byte", counted["busy_ns"] / sum(side["io_bytes"] for side in sides)
    if name.startswith("scattered"):
        yield "commands", counted["commands"] / ios
    if ("4k" in name or "16k" in name) and "completions" in counted:
        yield from ((measure, counted[key] / ios) for measure, key in COUNTED.items())


def main() -> None:
    for folder in map(Path, sys.argv[1:]):
        part, driver, _ = folder.name.split(".")
        text = (folder / "fio.out").read_text()
        # fio first says where it has kept the output of each command.
        for job in json.loads(text[text.index("{"):])["jobs"]:
            for measure, value in measure_job(job, folder):
                print(part, job["jobname"], measure, driver, f"{value:g}")


if __name__ == "__main__":
    main()
