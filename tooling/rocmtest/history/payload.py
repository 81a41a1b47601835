"""Converts between a run's scores and an upload in TheRock's form."""

import hashlib
import json
import re
from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from rocmtest.config.fields import Field
from rocmtest.config.limits import read_json
from rocmtest.history.records import (
    LARGEST_SCORE,
    OUTCOMES,
    Record,
    Scorecard,
    Series,
)
from rocmtest.history.result_file import config_of
from rocmtest.model import Origin, Outcome
from rocmtest.system.inventory import UNKNOWN
from rocmtest.text import readable

ROUTE = "/api/v1/rock-ci-results"
ACCEPT_ROUTE = "/api/v1/accept"
#: A server refuses a later format, so this number is not raised when uploads only gain keys.
_FORMAT = 1
#: Revision 2 has no `unjudged`. Revision 1, which does not name itself, also has no `origin` or
#: `complete`.
_REVISION = 3


def machine_fields(machine: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the parts of an upload that describe the machine."""
    system = machine["system_info"]
    cpu, gpu = system["cpu"], system["gpu"]
    described = {
        "os_name": f"{system['os']} {system['os_version']}",
        "os_version": system["os_version"],
        "os_kernel_name": system["kernel"],
        "hostname": system["hostname"],
        "system_ip": system["system_ip"],
        "sbios": machine["sbios"],
        "cpu_model_name": cpu["model"],
        "cpu_manufacturer_model": cpu["model"],
        **{f"cpu_{name}": cpu[name] for name in ("cores", "sockets", "numa_nodes")},
        "cpu_ram_size": _size(cpu["ram_size"], "GB", "TB"),
        "cpu_clock_speed": _clock(cpu["clock_speed"]),
        **{f"cpu_l{n}_cache": _size(cpu[f"l{n}_cache"], "KB", "MB") for n in (1, 2, 3)},
        "ngpu": gpu["count"],
        "no_of_nodes": gpu["no_of_nodes"],
        **{f"gpu_{name}": gpu[name] for name in ("name", "marketing_name", "device_id")},
        **{f"gpu_{name}": gpu[name] for name in ("revision_id", "partition_mode", "firmwares")},
        "gpu_vram_size": _size(gpu["vram_size"], "GB", "TB"),
        **{f"gpu_{name}": _clock(gpu[name]) for name in ("sys_clock", "mem_clock")},
        **{name: gpu[name] for name in ("xgmi_type", "vbios", "host_driver")},
    }
    return {"test_environment": "bm", "bm_config": described, "build_info": machine["rocm_info"]}


def _size(size: float, unit: str, next_unit: str) -> str:
    if size >= 1024:
        return f"{size / 1024:.1f} {next_unit}"
    return f"{size:.0f} {unit}" if size else UNKNOWN


def _clock(mhz: int) -> str:
    return f"{mhz / 1000:.2f} GHz" if mhz >= 1000 else f"{mhz} MHz" if mhz else UNKNOWN


def software_of(payload: Field) -> dict[str, str]:
    machine, build = payload["bm_config"], payload["build_info"]
    fields = {
        "ROCm": build["rocm_version"],
        "ROCm build": build["rocm_build_type"],
        "driver": machine["host_driver"],
        "VBIOS": machine["vbios"],
        "partition mode": machine["gpu_partition_mode"],
        "kernel": machine["os_kernel_name"],
        "BIOS": machine["sbios"],
        "OS": machine["os_name"],
    }
    for each in machine["gpu_firmwares"]:
        if isinstance(each.value, dict):
            fields[f"firmware {each['name'].text('')}"] = each["version"]
    return {name: each.text() for name, each in fields.items() if each.text(UNKNOWN) != UNKNOWN}


def envelope_of(run: Scorecard, machine: Mapping[str, Any], deployment: Mapping[str, str]) -> str:
    """Returns the part of an upload that the history does not hold. It is known from the start."""
    info = {
        **deployment,
        "test_deployed_on": _iso(run.started),
        "test_flag": "prod_test",
        "execution_type": "automated",
        "format": _FORMAT,
        "run_id": run.id,
        "artifact_run_id": run.artifact_run_id,
    }
    return json.dumps({**machine_fields(machine), "deployment_info": info})


def filled(envelope: str, run: Scorecard) -> str | None:
    """Completes an upload. Returns None if the run has only skips, which the API cannot express."""
    payload = json.loads(envelope)
    about = {"revision": _REVISION, "origin": vars(run.origin), "complete": run.complete}
    payload["deployment_info"] |= about
    results = [result_of(record) for record in run.records if record.status is not Outcome.SKIPPED]
    if not payload.setdefault("results", results):
        return None
    return json.dumps(json.loads(readable(json.dumps(payload, ensure_ascii=False))))


def result_of(record: Record) -> dict[str, Any]:
    """The API knows only PASS and FAIL, so the verdict itself is in `test_config`."""
    metric = {"score": record.score, "unit": record.series.unit, "flag": record.series.flag}
    if record.score is None:
        metric = {
            "score": record.seconds,
            "unit": "s",
            "flag": "L",
            "metric_name": "execution_time",
        }
    measured = record.score is not None or not record.status.is_bad
    # Other servers take every PASS for a baseline, and refuse a FAIL with another verdict.
    is_unjudged_loss = record.status is Outcome.UNKNOWN and (record.change or 0) < 0
    held_back = {"verdict": "FAIL", "unjudged": True} if is_unjudged_loss else {}
    return {
        "test_result": "FAIL" if record.status.is_bad or held_back else "PASS",
        "test_start_time": _iso(record.started),
        "test_execution_time": record.seconds,
        "test_log": record.log,
        "test_metrics": [{**metric, "primary": True}] if measured else [],
        "test_config": config_of(record) | held_back,
    }


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def read_payload(body: bytes) -> Scorecard:
    """Reads an upload. TheRock's own are accepted, though they name no run, case or hardware."""
    payload = read_json(body, "the upload")
    payload["test_environment"].choice(["bm", "vm", "docker"])
    machine, info = payload["bm_config"].required(), payload["deployment_info"]
    machine["os_name"].text()
    machine["cpu_cores"].whole(low=1)
    if info["format"].whole(_FORMAT) > _FORMAT:
        info["format"].refuse("is newer than this server reads; upgrade the server")
    gpu = (machine[name].text(UNKNOWN) for name in ("gpu_name", "gpu_device_id"))
    hardware = f"{' '.join(gpu)} on {machine['cpu_model_name'].text()}"
    records = tuple(_record(result, hardware) for result in payload["results"].required())
    started = info["test_deployed_on"]
    return Scorecard(
        # An upload without an id is identified by its bytes, so a retry is stored only once.
        id=info["run_id"].text("") or hashlib.sha256(body).hexdigest()[:24],
        started=_seconds(started) if started else records[0].started,
        artifact_run_id=info["artifact_run_id"].text(""),
        software=software_of(payload),
        records=records,
        origin=Origin(**{name: info["origin"][name].text("") for name in vars(Origin())}),
        complete=info["complete"].switch(True),
    )


def _record(result: Field, hardware: str) -> Record:
    config, word = result["test_config"].required(), result["test_result"].choice(["PASS", "FAIL"])
    status = OUTCOMES[config["verdict"].choice(OUTCOMES, word)]
    if status.is_bad != (word == "FAIL"):
        config["verdict"].refuse(f"contradicts the test_result {word}")
    if config["unjudged"].switch(False):
        status = Outcome.UNKNOWN
    metrics = list(result["test_metrics"].required() if word == "PASS" else result["test_metrics"])
    metrics = [each for each in metrics if each["metric_name"].text("") != "execution_time"]
    metric = next((each for each in metrics if each["primary"].switch(False)), None)
    metric = metric or next(iter(metrics), None)
    names = (config["test_name"].text(), config["sub_test_name"].text(), config["case"].text(""))
    series = Series(*names, config["hardware"].text(hardware))
    score = None
    if metric:
        score = metric["score"].number(low=0, high=LARGEST_SCORE)
        series = series._replace(unit=metric["unit"].text(), flag=metric["flag"].choice("HL"))
    samples = tuple(each.number(low=0, high=LARGEST_SCORE) for each in config["samples"])
    return Record(
        series,
        config["kind"].choice(["benchmark", "functional"], "benchmark" if metric else "functional"),
        status,
        reason=config["reason"].text(""),
        score=score,
        samples=tuple(filter(None, samples)) or ((score,) if score else ()),
        lkg=config["lkg_score"].number(0, 0, LARGEST_SCORE) or None,
        started=_seconds(result["test_start_time"]),
        seconds=result["test_execution_time"].number(low=0),
        log=result["test_log"].text(""),
        extras=_extras(config),
    )


def _extras(config: Field) -> dict[str, float]:
    counts = {name: config[name].whole() for name in ("ngpu", "batch_size") if config[name]}
    threshold = config["threshold"]
    return {**counts, "threshold": threshold.number(low=0)} if threshold else dict(counts)


def _seconds(moment: Field) -> float:
    try:
        seconds = datetime.fromisoformat(re.sub("Z$", "+00:00", moment.text())).timestamp()
        _iso(seconds)
    except (ValueError, OverflowError):
        moment.refuse("must be a time in ISO 8601 form")
    return seconds
