"""Decides which IP addresses may be dialled."""

from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

# IPv6 ranges whose last 32 bits are really an IPv4 address.
_WRAPPERS = [ip_network(net) for net in ("::ffff:0:0/96", "::ffff:0:0:0/96", "64:ff9b::/96")]
_COMPATIBLE = ip_network("::/96")
_NOT_PUBLIC = [ip_network(net) for net in ("64:ff9b:1::/48", "fec0::/10", "192.0.0.0/24")]


def refusal(address: str, *, trusted: bool, private_networks: Iterable[str] = ()) -> str:
    """Why this address may not be dialled, or "". `trusted` is for origins the operator named."""
    ip = _unwrap(ip_address(address.partition("%")[0]))
    if ip.is_link_local or ip.is_multicast:
        return f"{address} is a link-local or multicast address, which is never reached"
    public = ip.is_global and not any(ip in network for network in _NOT_PUBLIC)
    if public or trusted or any(ip in ip_network(network) for network in private_networks):
        return ""
    return f"{address} is a private address; list its network in private_networks to allow it"


def _unwrap(ip: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(ip, IPv4Address) or int(ip) <= 1:
        return ip
    if ip in _COMPATIBLE or any(ip in network for network in _WRAPPERS):
        return IPv4Address(int(ip) & 0xFFFFFFFF)
    return ip.sixtofour or ip
