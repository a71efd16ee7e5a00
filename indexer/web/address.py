"""Where people reach the server, which behind a proxy is not where it listens."""

import ipaddress

from yarl import URL


class Address:
    def __init__(self, public_url: str) -> None:
        url = URL(public_url)
        self.origin = origin_of(public_url)  # "" without a public address
        self.host = url.raw_host or ""
        self.secure = url.scheme == "https"
        self.prefix = url.raw_path.rstrip("/") + "/"  # "/" or "/search/"

    def link(self, path: str) -> str:
        """A route's path as a browser must ask for it."""
        return self.prefix + path.lstrip("/")


def origin_of(url: str) -> str:
    """As a browser writes it, or "" for what is no address."""
    try:
        parsed = URL(url)
        return f"{parsed.scheme}://{parsed.host_port_subcomponent}" if parsed.absolute else ""
    except ValueError:
        return ""


def host_of(header: str) -> str:
    """The name in a Host header, without the port."""
    name = header[1:].partition("]")[0] if header.startswith("[") else header.partition(":")[0]
    return name.lower().rstrip(".")


def is_loopback(host: str) -> bool:
    if host == "localhost" or host.endswith(".localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
