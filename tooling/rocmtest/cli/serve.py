"""`rocmtest serve`."""

from typing import Any

import click

from rocmtest.bench.config import Config
from rocmtest.cli.bench import config_option
from rocmtest.errors import RocmtestError
from rocmtest.history.nights.store import open_store
from rocmtest.history.store import open_history
from rocmtest.text import readable


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="Listen on this address.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8750,
    show_default=True,
    help="Listen on this port. 0 picks a free one.",
)
@click.option(
    "--max-body-mb",
    type=click.IntRange(1, 1024),
    default=16,
    show_default=True,
    help="Refuse an upload that is larger than this.",
)
@config_option
def command(host: str, port: int, max_body_mb: int, config: Config) -> None:
    """Serve the history of scores and tests over HTTP.

    It shows the history as web pages, and accepts uploads from clients that have the key in
    API_KEY.
    """
    try:
        from waitress.server import create_server  # type: ignore[import-untyped,unused-ignore]

        from rocmtest.history.server import create_app
    except ModuleNotFoundError as error:
        raise RocmtestError(
            f"{error.name} is missing; the server needs `pip install flask waitress` in this Python"
        ) from error
    folder, write = config.results_dir, bool(config.api_key)
    with open_history(folder, write=write), open_store(folder):
        pass  # A history that cannot be used is reported before the server starts.
    limit = max_body_mb << 20
    app = create_app(folder, config.api_key, limit)
    try:
        server: Any = create_server(app, host=host, port=port, max_request_body_size=limit)
    except (OSError, ValueError) as error:
        raise RocmtestError(f"cannot listen on {host} port {port}: {error}") from error
    # A name with several addresses gets a server for each.
    several = getattr(server, "effective_listen", None)
    address, bound = several[0] if several else (server.effective_host, server.effective_port)
    shown = f"[{address}]" if ":" in address else address
    click.echo(readable(f"Serving {folder} at http://{shown}:{bound}"))
    if not config.api_key:
        click.echo("API_KEY is not set, so uploads are refused")
    server.run()
