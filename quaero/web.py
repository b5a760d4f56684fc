"""The web server: gunicorn, run as one of the supervisor's services."""

import socket
from typing import Any

from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication

from jobs.errors import Refused


def listen(host: str, port: int) -> socket.socket:
    """Bound before anything starts, and kept open while the server restarts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=512)
    except (OSError, OverflowError) as error:
        raise Refused(f"Cannot listen on {host}:{port}: {error}") from None


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: socket.socket) -> None:
        self.listener = listener
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener.fileno()}",
            "worker_class": "gthread",
            "threads": 8,
            "timeout": 15,  # For a frozen process, not for a slow request.
            "graceful_timeout": 3,
            "loglevel": "warning",
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        return get_wsgi_application()
