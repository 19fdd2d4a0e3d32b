"""Verdicts on destinations. Nothing here is looked up or connected to: see ``Network``."""

from ipaddress import IPv4Address, IPv6Address, ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omd_core import OmdError, Refusal
from omd_fetch._addresses import literal, not_public
from omd_fetch._guard import Allowance
from omd_fetch._target import Target

# IANA's special-purpose registries by "Globally Reachable", with multicast and deprecated blocks.
NOT_GLOBAL = """
0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
192.0.0.0/29 192.0.0.8/32 192.0.0.170/31 192.0.2.0/24 192.88.99.0/24 192.88.99.2/32
192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4
::/128 ::1/128 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 100:0:0:1::/64 2001::/23 2001:2::/48
2001:10::/28 2001:db8::/32 3fff::/20 5f00::/16 fc00::/7 fe80::/10 fec0::/10 ff00::/8
"""
GLOBAL = """
192.0.0.9/32 192.0.0.10/32 192.31.196.0/24 192.52.193.0/24 192.175.48.0/24 2001:1::1/128
2001:1::2/128 2001:1::3/128 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28
2620:4f:8000::/48
"""
OTHER_REFUSED = """
2130706433 0x7f000001 0X7F.1 017700000001 0177.0.0.1 127.1 127.0.1 0 0x0 127.0.0.1.
10.1 192.168.257 %31%32%37.0.0.1 １２７.０.０.１ 127。0。0。1 ①②⑦.0.0.1 0xa9fea9fe
0251.0376.0251.0376 127.000.000.001 169.254.169.254 169.254.170.2 100.100.100.200
168.63.129.16 192.0.0.192 192.0.0.11 [fd00:ec2::254] [::ffff:127.0.0.1] [::ffff:a00:1]
[0:0:0:0:0:ffff:a9fe:a9fe] [::127.0.0.1] [::8.8.8.8] [::ffff:0:10.0.0.1]
[64:ff9b::127.0.0.1] [64:ff9b::a9fe:a9fe] [64:ff9b::168.63.129.16]
[64:ff9b:1::8.8.8.8] [2002:7f00:1::] [2002:c0a8:101::1] [2002:a9fe:a9fe::] [2001:1::4]
[2001:0:4136:e378:8000:63bf:80ff:fffe] [2001:0:a00:1:8000:63bf:f7f7:f7f7]
[2606:4700::5efe:10.0.0.1] [1fff::1] [4000::1] localhost LOCALHOST localhost.
app.localhost ｌｏｃａｌｈｏｓｔ localhost.localdomain printer.local printer.local. db.internal
router.home.arpa nas.lan intranet metadata.goog metadata.google.internal
metadata.google.internal. metadata.tencentyun.com
"""
OTHER_PUBLIC = """
1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 126.255.255.255 128.0.0.0
169.253.255.255 169.255.0.0 172.15.255.255 172.32.0.0 191.255.255.255 192.0.1.0
192.0.3.0 192.88.98.255 192.88.100.0 192.167.255.255 192.169.0.0 198.17.255.255
198.20.0.0 198.51.99.255 198.51.101.0 203.0.112.255 203.0.114.0 223.255.255.255
168.63.129.17 134744072 0x08080808 010.010.010.010 8.8.2056 8.8.8.8. [::ffff:8.8.8.8]
[64:ff9b::8.8.8.8] [2002:808:808::1] [2001:0:4136:e378:8000:63bf:f7f7:f7f7]
[2001:200::] [2001:db7:ffff::1] [2001:db9::] [2606:4700::1111] [3fff:1000::]
example.com example.com. EXAMPLE.com:8080 localhost.example.com local.example.com
notlocal.com bücher.example.com 10.example.com metadata.example.com
"""


def ends(blocks):
    addresses = (
        a for block in blocks.split() for a in (ip_network(block)[0], ip_network(block)[-1])
    )
    return [f"[{a}]" if a.version == 6 else str(a) for a in dict.fromkeys(addresses)]


TABLE = {
    **dict.fromkeys([*ends(NOT_GLOBAL), *OTHER_REFUSED.split()], "refused"),
    **dict.fromkeys([*ends(GLOBAL), *OTHER_PUBLIC.split()], "connects"),
}


def verdict(network, url, **options):
    network.connects.clear()
    with pytest.raises(OmdError) as raised:
        network.client(**options).get(url)
    if network.connects:
        return "connects"
    return "refused" if raised.type is Refusal else str(raised.value)


def test_no_destination_in_the_table_gets_a_wrong_verdict(network):
    assert len(TABLE) >= 150
    assert {host: verdict(network, f"http://{host}/") for host in TABLE} == TABLE


def test_a_name_gets_the_verdict_of_its_worst_address(network):
    for host in [*ends(NOT_GLOBAL), *ends(GLOBAL)]:
        network.names["mixed.example"] = ["93.184.216.34", host.strip("[]")]
        assert verdict(network, "https://mixed.example/") == TABLE[host], host
    network.names["zoned.example"] = ["fe80::1%eth0"]
    assert verdict(network, "https://zoned.example/") == "refused"


@settings(derandomize=True, deadline=None)
@given(st.sampled_from([b for b in (NOT_GLOBAL + GLOBAL).split() if "." in b]), st.integers(0))
def test_every_spelling_of_an_ipv4_address_gets_the_same_verdict(block, index):
    address = ip_network(block)[index % ip_network(block).num_addresses]
    number, octal = int(address), ".".join(f"0{byte:o}" for byte in address.packed)
    tunnelled = (0x2002 << 112 | number << 80, 0x20010000_08080808 << 64 | number ^ 0xFFFFFFFF)
    forms = [number, hex(number), octal, f"[::ffff:{address}]", f"[64:ff9b::{address}]"]
    for form in [*forms, *(f"[{IPv6Address(bits)}]" for bits in tunnelled)]:
        parsed = Target.parse(f"http://{form}/").address
        assert bool(not_public(parsed)) == bool(not_public(IPv4Address(number))), form


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("file:///etc/hosts", "only http and https"),
        ("ftp://example.com/", "only http and https"),
        ("http://user:hunter2@example.com/", "credentials"),
        ("http://example.com@10.0.0.1/", "credentials"),
        ("http://10.0.0.1\\@example.com/", "private"),
        ("http://127.0.0.1../", "valid"),
        ("http://[fe80::1%25eth0]/", "valid"),
        ("example.com", "https://example.com/"),
        ("http://example.com/\ud800", "valid"),
        ("http://example.com/" + "a" * 20_000, "longer"),
        ("http://[64:ff9b::10.0.0.1]/", "10.0.0.1, a private address"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_refusal_names_its_reason(network, url, reason):
    with pytest.raises(OmdError, match=reason) as raised:
        network.client().get(url)
    assert "hunter2" not in str(raised.value)
    assert network.lookups == network.connects == []


def test_rebinding_cannot_move_the_connection(network, site):
    answers = iter([["93.184.216.34"], ["10.0.0.1"]])
    network.names["rebind.example"], network.site = lambda: next(answers), site
    site.serve("/", status=302, location="/again")

    with pytest.raises(Refusal, match="private"):
        network.client().get("http://rebind.example/")

    assert network.connects == [("93.184.216.34", 80)]


@pytest.mark.parametrize(
    "location",
    ["http://169.254.169.254/", "//inside.example/", "http://0x7f.1/", "file:///x", "//a:b@c.d/"],
)
def test_a_redirect_to_a_refused_address_reaches_no_connect_call(network, site, location):
    network.names["inside.example"], network.site = ["192.168.1.1"], site
    site.serve("/", status=307, location=location)

    with pytest.raises(Refusal, match="redirect"):
        network.client().get("http://example.com/")

    assert network.connects == [("93.184.216.34", 80)]


@pytest.mark.parametrize(
    ("allow", "host", "expected"),
    [
        ("localhost:3000", "localhost:3000", "connects"),
        ("localhost:3000", "localhost:3001", "refused"),
        ("http://LocalHost:3000/", "localhost.:3000", "connects"),
        ("localhost:80", "localhost:81", "refused"),
        ("dev.example", "dev.example:81", "connects"),
        ("dev.example", "10.1.2.3", "refused"),
        ("10.1.0.0/16", "dev.example", "connects"),
        ("10.1.0.0/16", "10.2.0.1", "refused"),
        ("::1", "[::1]:9", "connects"),
        ("[::1]:8", "[::1]:9", "refused"),
        ("169.254.0.0/16", "169.254.1.1", "connects"),
        ("169.254.0.0/16", "169.254.169.254", "refused"),
        ("::/0", "[64:ff9b::169.254.169.254]", "refused"),
        ("alias.example", "alias.example", "refused"),
        ("169.254.169.254", "169.254.169.254", "connects"),
        ("metadata.google.internal", "metadata.google.internal", "connects"),
    ],
)
def test_an_allowance_opens_only_what_it_names(network, allow, host, expected):
    network.names = {"localhost": ["127.0.0.1"], "dev.example": ["10.1.2.3"]}
    network.names |= dict.fromkeys(
        ["alias.example", "metadata.google.internal"], ("169.254.169.254",)
    )
    assert verdict(network, f"http://{host}/", allow=[allow]) == expected


def test_allowing_private_addresses_leaves_metadata_refused(network):
    hosts = ["10.0.0.1", "nas.local", "169.254.169.254", "[fd00:ec2::254]", "metadata"]
    verdicts = [verdict(network, f"http://{host}/", private=True) for host in hosts]
    assert verdicts == ["connects"] * 2 + ["refused"] * 3


@pytest.mark.parametrize("entry", ["*", "3000", "10.1", "10.0.0.0/33", "host/path", "a b"])
def test_an_unclear_allowance_is_an_error(entry):
    with pytest.raises(OmdError, match=r"fetch\.allow"):
        Allowance.parse(entry)


@pytest.mark.parametrize(
    ("answer", "block"),
    [("198.18.0.7", "198.18.0.0/15"), ("fdfe:dcba:9876::7", "fdfe:dcba:9876::/64")],
)
def test_a_fake_ip_proxy_is_named_and_its_range_alone_can_be_allowed(network, answer, block):
    network.names["example.com"] = [answer]
    with pytest.raises(Refusal, match=f'fake-IP.*"{block}"'):
        network.client().get("https://example.com/")

    assert verdict(network, "https://example.com/", allow=[block]) == "connects"
    assert literal(network.connects[0][0]) == literal(answer)
    assert verdict(network, "http://10.0.0.1/", allow=[block]) == "refused"
    assert verdict(network, "http://nas.local/", allow=[block]) == "refused"
