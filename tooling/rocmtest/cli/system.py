"""`rocmtest system`."""

import json
from dataclasses import asdict, fields, replace

import click

from rocmtest.config.settings import Settings
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.detect import detect
from rocmtest.system.inventory import take_inventory
from rocmtest.workspace.platforms import default_platform


@click.command("system")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show this machine's OS, CPU, GPUs and ROCm.

    It also shows what each of the tools that look for GPUs has answered.
    """
    settings = Settings.read()
    machine = detect(settings, thorough=True)
    inventory = take_inventory(settings, machine.gpus)
    machine = replace(machine, gpus=inventory.gpus)
    platform = None if machine.broken else default_platform(machine)
    if as_json:
        report = {"format": 1, "platform": platform, **asdict(machine), **inventory.report()}
        click.echo(json.dumps(report, indent=2))
        return
    click.echo(f"Default platform: {platform or 'none, until the fault below is fixed'}")
    for title in ("OS", "CPU", "ROCm"):
        click.echo(f"{title}:")
        _show(asdict(inventory)[title.lower()], indent=2)
    click.echo(f"GPUs: {machine}")
    for gpu in (*machine.gpus, *machine.hidden):
        memory = gpu.vram_bytes and f"{gpu.vram_bytes / 2**30:.0f} GiB"
        facts = [str(gpu), gpu.bdf, memory, gpu in machine.hidden and "hidden"]
        click.echo(f"  {gpu.index}: {', '.join(str(fact) for fact in facts if fact)}")
        details = {each.name: getattr(gpu, each.name) for each in fields(gpu) if not each.compare}
        details["firmware"] = ", ".join(map(" ".join, gpu.firmware or ()))
        _show({name: value for name, value in details.items() if value}, indent=5)
    click.echo("Probes:")
    for probe in machine.probes:
        found = f"{len(probe.gpus)} GPUs" if probe.gpus else probe.detail
        click.echo(f"  {probe.source}: {probe.state.value}{found and f' ({found})'}")
    if not WINDOWS:
        click.echo(f"  PCI bus: {len(machine.pci)} compute GPUs")
    for fault in machine.faults:
        click.echo(f"Fault: {fault}")


def _show(values: dict[str, object], indent: int) -> None:
    for name, value in values.items():
        click.echo(f"{'':{indent}}{name.replace('_', ' ')}: {value or 'unknown'}")
