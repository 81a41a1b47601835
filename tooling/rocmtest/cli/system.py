"""`rocmtest system`."""

import json
from dataclasses import asdict

import click

from rocmtest.settings import Settings
from rocmtest.system.detect import detect
from rocmtest.workspace.platforms import default_platform


@click.command("system")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(as_json: bool) -> None:
    """Show this machine's GPUs, and what each probe said."""
    machine = detect(Settings.read(), thorough=True)
    platform = None if machine.broken else default_platform(machine)
    if as_json:
        click.echo(json.dumps({"format": 1, "platform": platform, **asdict(machine)}, indent=2))
        return
    click.echo(f"Default platform: {platform or 'none, until the fault below is mended'}")
    click.echo(f"GPUs: {machine}")
    for gpu in (*machine.gpus, *machine.hidden):
        memory = gpu.vram_bytes and f"{gpu.vram_bytes / 2**30:.0f} GiB"
        facts = [str(gpu), gpu.bdf, memory, gpu in machine.hidden and "hidden"]
        click.echo(f"  {gpu.index}: {', '.join(str(fact) for fact in facts if fact)}")
    click.echo("Probes:")
    for probe in machine.probes:
        found = f"{len(probe.gpus)} GPUs" if probe.gpus else probe.detail
        click.echo(f"  {probe.source}: {probe.state.value}{found and f' ({found})'}")
    click.echo(f"  PCI bus: {len(machine.pci)} compute GPUs")
    for fault in machine.faults:
        click.echo(f"Fault: {fault}")
