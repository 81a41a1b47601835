"""JUnit in CTest's own form, and the Test.xml that `ctest -T Submit` sends to CDash."""

import base64
import io
import os
import platform
import re
import socket
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rocmtest.cli._ctest.job import Job
from rocmtest.cli._ctest.printed import clock_time
from rocmtest.cli._ctest.records import DISABLED, NOT_RUN, PASSED, SKIPPED, Record
from rocmtest.history.nights.from_run import KEY_PROPERTY, junit_key
from rocmtest.model import Run
from rocmtest.process.conventions import way_to
from rocmtest.text import readable

_IN_JUNIT = {PASSED: "run", SKIPPED: "notrun", DISABLED: "disabled"}
_IN_CDASH = {PASSED: "passed", SKIPPED: "notrun", DISABLED: "notrun", NOT_RUN: "notrun"}
_LARGEST_ATTACHMENT = 256 << 20
_NOT_ALLOWED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(records: Sequence[Record], run: Run, job: Job) -> bytes:
    """Returns CTest's JUnit, except that a test which could not start fails instead of skipping."""
    statuses = [_IN_JUNIT.get(record.status, "fail") for record in records]
    counts = Counter(statuses)
    suite = Element(
        "testsuite",
        name=_field(job, "BuildName"),
        tests=str(len(records)),
        failures=str(counts["fail"]),
        disabled=str(counts["disabled"]),
        skipped=str(counts["notrun"]),
        hostname=job.configuration.get("Site", ""),
        time=str(int(run.seconds)),
        timestamp=time.strftime("%Y-%m-%dT%H:%M:%S", time.localtime(run.started)),
    )
    # By this the history knows that the file and the run's own results are one run.
    key = junit_key(run.started, run.seconds)
    SubElement(SubElement(suite, "properties"), "property", name=KEY_PROPERTY, value=key)
    for record, status in zip(records, statuses, strict=True):
        names = {"name": record.name, "classname": record.name}
        case = SubElement(suite, "testcase", names, time=f"{record.seconds:.6f}", status=status)
        if status == "fail":
            SubElement(case, "failure", message=record.status).text = record.explanation
        elif status == "notrun":
            SubElement(case, "skipped", message=_completion(record)).text = record.result.message
        properties = SubElement(case, "properties")
        if record.labels:
            SubElement(properties, "property", name="cmake_labels", value=";".join(record.labels))
        SubElement(case, "system-out").text = record.output
    return _document(suite)


def dashboard_xml(records: Sequence[Record], run: Run, job: Job) -> bytes:
    system = platform.uname()
    site = Element(
        "Site",
        BuildName=_field(job, "BuildName"),
        BuildStamp=f"{job.tag}-{job.group}",
        Name=_field(job, "Site"),
        Generator=f"ctest-{job.version}",
        CompilerName=job.configuration.get("Compiler", ""),
        CompilerVersion=job.configuration.get("CompilerVersion", ""),
        OSName=system.system,
        Hostname=socket.gethostname(),
        OSRelease=system.release,
        OSVersion=system.version,
        OSPlatform=system.machine,
        NumberOfLogicalCPU=str(os.cpu_count() or 1),
    )
    if change := job.configuration.get("ChangeId"):
        site.set("ChangeId", change)
    for name in sorted(job.subprojects):
        _add(SubElement(site, "Subproject", name=name), Label=name)
    testing, end = SubElement(site, "Testing"), run.started + run.seconds
    _add(testing, StartDateTime=clock_time(run.started), StartTestTime=int(run.started))
    listed = SubElement(testing, "TestList")
    for record in records:
        path = way_to(record.entry.cwd, job.tree).replace(os.sep, "/") if record.entry else "."
        path = path if path == "." else f"./{path}"
        _add(listed, Test=f"{path}/{record.name}")
        testing.append(_test(record, path))
    _add(testing, EndDateTime=clock_time(end), EndTestTime=int(end))
    _add(testing, ElapsedMinutes=int(run.seconds // 60))
    return _document(site)


def _test(record: Record, path: str) -> Element:
    test = Element("Test", Status=_IN_CDASH.get(record.status, "failed"))
    _add(test, Name=record.name, Path=path, FullName=f"{path}/{record.name}")
    _add(test, FullCommandLine=record.command)
    results = SubElement(test, "Results")
    results.extend(_measurements(record))
    more = f"\n{record.explanation}\n" if record.has_failed else ""
    _add(SubElement(results, "Measurement"), Value=record.output + more)
    labels = SubElement(test, "Labels") if record.labels else test
    for label in record.labels:
        _add(labels, Label=label)
    return test


def _measurements(record: Record) -> Iterator[Element]:
    result, properties = record.result, record.entry.properties if record.entry else {}
    if record.has_failed:
        yield _named("Exit Code", record.status)
        yield _named("Exit Value", result.exit_code or 0)
        yield _named("Fail Reason", result.message)
    yield _named("Execution Time", f"{record.seconds:.6f}", "numeric/double")
    yield _named("Processors", record.processors, "numeric/double")
    yield _named("Completion Status", record.details or _completion(record))
    yield _named("Command Line", record.command)
    for each in properties.get("MEASUREMENT", ()):
        yield _named(each["measurement"], each["value"])
    folder = Path(record.entry.cwd if record.entry else "")
    for text in record.measurements:
        try:
            given = ElementTree.fromstring(text)
        except ElementTree.ParseError:
            continue
        name, kind, value = given.get("name", ""), given.get("type", ""), given.text or ""
        is_file = given.tag.endswith("File")
        yield _file(name, kind, folder / value.strip()) if is_file else _named(name, value, kind)
    on_failure = properties.get("ATTACHED_FILES_ON_FAIL", ()) if record.has_failed else ()
    for name in (*properties.get("ATTACHED_FILES", ()), *on_failure):
        yield _file("Attached File", "file", folder / name)


def _file(name: str, kind: str, path: Path) -> Element:
    import tarfile

    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return _named(name, f"File {path} not found")
    if path.stat().st_size > _LARGEST_ATTACHMENT:
        return _named(name, f"File {path} is over {_LARGEST_ATTACHMENT >> 20} MiB")
    if kind != "file":  # An image goes as it is.
        return _named(name, base64.b64encode(path.read_bytes()).decode(), kind, encoding="base64")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz", dereference=True) as archive:
        archive.add(path, path.name)
    value = base64.b64encode(packed.getvalue()).decode()
    return _named(name, value, kind, encoding="base64", compression="tar/gzip", filename=path.name)


def _completion(record: Record) -> str:
    """Returns the test's status for CDash, in which a skip must start with SKIP_."""
    if record.status == SKIPPED:
        code = record.entry.properties.get("SKIP_RETURN_CODE") if record.entry else None
        is_by_code = code is not None and code == record.result.exit_code
        return f"SKIP_RETURN_CODE={code}" if is_by_code else "SKIP_REGULAR_EXPRESSION_MATCHED"
    return {DISABLED: DISABLED, NOT_RUN: record.result.message}.get(record.status, "Completed")


def _named(name: str, value: object, kind: str = "text/string", **more: str) -> Element:
    element = Element("NamedMeasurement", {"type": kind, "name": name, **more})
    _add(element, Value=value)
    return element


def _add(parent: Element, **children: object) -> None:
    for tag, text in children.items():
        SubElement(parent, tag).text = str(text)


def _field(job: Job, key: str) -> str:
    text = job.configuration.get(key, "")
    if not job.has_ctest(4, 2):
        text = re.sub(r'[\\:*?"<>|\n\r\t\f\v]', "", text)
    return text or "(empty)"


def _document(root: Element) -> bytes:
    ElementTree.indent(root, "\t")  # Scripts read CTest's files line by line.
    text = ElementTree.tostring(root, encoding="unicode")
    text = _NOT_ALLOWED.sub(lambda found: ascii(found[0])[1:-1], readable(text))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.encode()
