"""Where an endpoint listens, and whether that is safe."""

import ipaddress
import os
import socket
from dataclasses import dataclass, replace

from emoray.errors import UserError

API_KEY_VARIABLE = "EMORAY_API_KEY"


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    full: bool

    @property
    def url(self) -> str:
        return f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}"


def check_endpoint(endpoint: Endpoint, allow_open: bool) -> Endpoint:
    """Refuse an address that is unsafe or taken, and turn port 0 into a free one."""
    try:
        address = _address(endpoint)[1][0]
        is_guarded = ipaddress.ip_address(address).is_loopback or os.environ.get(API_KEY_VARIABLE)
        if not is_guarded and not allow_open:
            raise UserError(
                f"On {endpoint.host}, other machines can reach the model. Set {API_KEY_VARIABLE} "
                "to a secret that clients must send, or add --open to serve with no key."
            )
        with listen(endpoint) as trial:
            return replace(endpoint, port=trial.getsockname()[1])
    except OSError as error:
        raise UserError(
            f"Cannot listen on {endpoint.url}: {error.strerror}. Choose another --host or --port."
        ) from None


def listen(endpoint: Endpoint) -> socket.socket:
    family, address = _address(endpoint)
    return socket.create_server(address, family=family, backlog=2048)


def _address(endpoint: Endpoint) -> tuple[socket.AddressFamily, tuple]:
    found = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)
    family, *_, address = min(found, key=lambda entry: entry[0] != socket.AF_INET)
    return family, address
