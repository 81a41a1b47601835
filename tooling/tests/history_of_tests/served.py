"""Our server, on the loopback interface."""

import threading
from contextlib import contextmanager

import pytest


@contextmanager
def serving(folder, key="key", around=lambda app: app):
    """Gives its address. `around` may put something in front of the application."""
    pytest.importorskip("flask")
    from werkzeug.serving import make_server

    from rocmtest.history.server import create_app

    server = make_server("127.0.0.1", 0, around(create_app(folder, key, 50_000)), threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        yield f"http://127.0.0.1:{server.port}"
    finally:
        server.shutdown()
        server.server_close()
