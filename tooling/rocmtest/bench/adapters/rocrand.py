"""rocRAND's benchmarks, which have used their own text, Google Benchmark, and now primbench."""

import re
import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from rocmtest.bench.adapters import google_benchmark
from rocmtest.bench.case import OUTPUT_FILE, AdapterInputs, Case, prefixed, split
from rocmtest.bench.output import Measurement, csv_rows, finite, json_in, no_result
from rocmtest.config.fields import Field
from rocmtest.process.conventions import is_path

_THROUGHPUT = "throughput_gigabytes_per_second"
_BATCH = "--min-gpu-ms-per-batch"
_CSV = ("--trials", "1000", "--benchmark_color=false", "--benchmark_format=csv")


def parse(text: str) -> list[Measurement]:
    found = _primbench(text) or _google_benchmark(text) or list(_plain_text(text))
    if not found:
        raise no_result("throughput", text)
    return found


def _primbench(text: str) -> list[Measurement]:
    rows = json_in(text, "specializations") or csv_rows(text, "noise_percent")
    return [google_benchmark.measured(row, "bytes_per_second", "B/s", "H") for row in rows]


def _google_benchmark(text: str) -> list[Measurement]:
    # A name holds the engine, the mode, the distribution and its lambda. TheRock's has only two of
    # those, and so is of use only where they are enough.
    entries = list(google_benchmark.entries(text))
    short = [f"{entry.get('engine')}_{entry.get('distribution')}" for entry in entries]
    uses = Counter(short)
    return [
        replace(
            google_benchmark.measured(entry, _THROUGHPUT, "GiB/s", "H"),  # it divides by 2**30
            therock_name=name if uses[name] == 1 else "",
        )
        if _THROUGHPUT in entry
        else google_benchmark.measured(entry, "bytes_per_second", "B/s", "H")
        for entry, name in zip(entries, short, strict=True)
    ]


def _plain_text(text: str) -> Iterator[Measurement]:
    engine = distribution = variant = ""
    for line in text.splitlines():
        if heading := re.fullmatch(r"(\s*)([\w-]+):\s*", line):
            engine, distribution = (engine, heading[2]) if heading[1] else (heading[2], "")
            variant = ""
        elif mean := re.fullmatch(r"\s*lambda (\S+)\s*", line):
            variant = f"lambda={mean[1]}"
        elif figure := re.search(r"Throughput =\s*(\S+) GB/s", line):
            name = "_".join(filter(None, [engine, distribution, variant]))
            yield Measurement(name, finite(figure[1], f"the throughput of {name}"), "GB/s", "H")


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    block = inputs.with_overrides(file)
    more = split(block["arguments"]) if block["arguments"] else []
    for api in (each.choice(["host", "device"]) for each in block["apis"]):
        # The programs were renamed when they moved to primbench, whose flags differ.
        new, old = (
            inputs.tool(f"benchmark_{api}_api"),
            inputs.tool(f"benchmark_rocrand_{api}_api"),
        )
        is_old = is_path(old) and not is_path(new)
        command = (old, *_CSV) if is_old else (new, "--json-out", OUTPUT_FILE)
        only = google_benchmark.FILTER if is_old else ("--filter", "{}")
        name = f"{api}_api"
        # Left to itself the host program takes five batches of a second for each of 325 cases.
        shorter = () if is_old or api != "host" or _BATCH in more else (_BATCH, "100")
        identity = shlex.join([*command[1:], *more])
        yield Case(
            name,
            (*command, *shorter, *more),
            prefixed(parse, name),
            identity=identity,
            filter_flag=only,
        )
