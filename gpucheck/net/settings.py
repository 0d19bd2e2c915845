"""How to reach the network, as the user's configuration has it."""

from typing import NamedTuple


class HttpSettings(NamedTuple):
    """The network settings of pip or uv, with the run's options over them."""

    offline: bool = False
    timeout: float = 15.0
    retries: int = 2
    proxy: str | None = None
    ca_bundle: str | None = None
    client_cert: str | None = None
    trusted_hosts: tuple[str, ...] = ()
    keyring: bool = True
