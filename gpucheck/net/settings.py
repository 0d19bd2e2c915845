"""How to reach the network, as the user's configuration has it."""

from typing import NamedTuple


class HttpSettings(NamedTuple):
    """Those of pip or uv, under the options of the run."""

    offline: bool = False
    timeout: float = 15.0
    retries: int = 2
    proxy: str | None = None
    ca_bundle: str | None = None
    client_cert: str | None = None
    trusted_hosts: tuple[str, ...] = ()
    keyring: bool = True
