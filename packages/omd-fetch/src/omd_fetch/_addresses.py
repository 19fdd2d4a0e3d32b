"""Which addresses and names are public.

The ranges follow IANA's special-purpose registries. They are spelled out because
``ipaddress.is_global`` answers differently from one Python release to the next.
"""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_RANGES = {
    "": "0.0.0.0/0 192.0.0.9/32 192.0.0.10/32 2000::/3 64:ff9b::/96 2001::/32 2001:1::1/128 "
    "2001:1::2/128 2001:1::3/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28",
    "an unspecified address": "0.0.0.0/8 ::/128",
    "a loopback address": "127.0.0.0/8 ::1/128",
    "a private address": "10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 fc00::/7 fec0::/10",
    "a carrier-grade NAT address": "100.64.0.0/10",
    "a link-local address": "169.254.0.0/16 fe80::/10",
    "a benchmarking address": "198.18.0.0/15 2001:2::/48",
    "a documentation address": "192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 2001:db8::/32 "
    "3fff::/20",
    "a multicast address": "224.0.0.0/4 ff00::/8",
    "a local NAT64 address": "64:ff9b:1::/48",
    "a reserved address": "192.0.0.0/24 192.88.99.0/24 240.0.0.0/4 ::/0 2001::/23",
}
_NARROWEST_FIRST = sorted(
    ((ip_network(text), kind) for kind, texts in _RANGES.items() for text in texts.split()),
    key=lambda entry: -entry[0].prefixlen,
)
_IPV4_IN_LAST_BITS = [
    ip_network(text) for text in ("64:ff9b::/96", "64:ff9b:1::/48", "::ffff:0:0:0/96", "::/96")
]
_ISATAP_MARKS = (0x00005EFE, 0x02005EFE)
_FAKE_IP_RANGES = [ip_network(text) for text in ("198.18.0.0/15", "2001:2::/48")]
_UNIQUE_LOCAL = ip_network("fc00::/7")
_LOCAL_SUFFIXES = (".localhost", ".localdomain", ".local", ".internal", ".home.arpa", ".lan")

METADATA_ADDRESSES = frozenset(
    ip_address(text)
    for text in (
        "169.254.169.254",  # Most clouds
        "169.254.170.2",  # Amazon ECS
        "169.254.170.23",  # Amazon EKS
        "fd00:ec2::254",
        "fd00:ec2::23",
        "fd20:ce::254",  # Google
        "168.63.129.16",  # Azure, although the range is public
        "100.100.100.200",  # Alibaba
        "169.254.0.23",  # Tencent
        "192.0.0.192",  # Oracle
        "169.254.42.42",  # Scaleway
        "fd00:42::42",
        "fe80::a9fe:a9fe",  # OpenStack
    )
)
METADATA_NAMES = frozenset(
    {
        "metadata",
        "metadata.goog",
        "metadata.google.internal",
        "metadata.tencentyun.com",
        "instance-data",
        "instance-data.ec2.internal",
    }
)


def literal(host: str) -> Address | None:
    """The address that ``host`` spells, without a zone and with IPv4-mapped ones as IPv4."""
    try:
        address = ip_address(host.partition("%")[0])
    except ValueError:
        return None
    return (address.ipv4_mapped or address) if isinstance(address, IPv6Address) else address


def embedded(address: Address) -> list[IPv4Address]:
    """The IPv4 addresses that packets for this one could be handed to."""
    if isinstance(address, IPv4Address) or int(address) <= 1:
        return []
    found = [*(address.teredo or ()), *filter(None, [address.sixtofour])]
    isatap = (int(address) >> 32) & 0xFFFFFFFF in _ISATAP_MARKS
    if isatap or any(address in network for network in _IPV4_IN_LAST_BITS):
        found.append(IPv4Address(int(address) & 0xFFFFFFFF))
    return found


def not_public(address: Address) -> str:
    """What the address is, such as "a loopback address", or nothing if it is public."""
    for inner in embedded(address):
        if kind := not_public(inner):
            return f"an IPv6 form of {inner}, {kind}"
    return next(kind for network, kind in _NARROWEST_FIRST if address in network)


def is_local_name(name: str) -> bool:
    return "." not in name or f".{name}".endswith(_LOCAL_SUFFIXES)


def fake_ip_range(address: Address) -> str:
    """The range to allow if a Clash-style proxy made this address up, or nothing."""
    if address in _UNIQUE_LOCAL:
        return str(ip_network((address, 64), strict=False))
    return next((str(network) for network in _FAKE_IP_RANGES if address in network), "")
