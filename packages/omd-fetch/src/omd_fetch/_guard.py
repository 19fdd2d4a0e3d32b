"""Decides which destinations may be reached. It opens no connection."""

import re
from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_network

import attrs

from omd_core import App, OmdError, Refusal

from ._addresses import (
    METADATA_ADDRESSES,
    METADATA_NAMES,
    Address,
    embedded,
    fake_ip_range,
    is_local_name,
    not_public,
)
from ._settings import settings_of
from ._target import Target, endpoint

_HOST_AND_PORT = re.compile(r"(https?://)?([\w.-]+|\[[0-9a-f:.]+\])(:\d+)?/?", re.IGNORECASE)
_SETTING = "fetch.allow in OMD's config.yml"


@attrs.frozen
class Allowance:
    """One entry of ``fetch.allow``: a name or a range, on one port or all."""

    place: str | IPv4Network | IPv6Network
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Allowance":
        try:
            if not (match := _HOST_AND_PORT.fullmatch(text)):
                return cls(ip_network(text, strict=False))
            target = Target.parse(text if match[1] else f"http://{text}")
            if target.address and target.address.version == 4 and target.host != match[2]:
                raise ValueError  # "3000" or "10.1" would allow an address nobody meant.
        except (ValueError, OmdError):
            raise OmdError(
                f"fetch.allow or OMD_WEB_FETCH_ALLOW: {text!r} is not a host, a host:port or a "
                "range such as 10.1.0.0/16."
            ) from None
        place = ip_network(target.address) if target.address else target.host
        return cls(place, target.port if match[1] or match[3] else None)


@attrs.frozen
class AddressGuard:
    allowances: tuple[Allowance, ...] = ()
    allow_private: bool = False

    @classmethod
    def of(cls, app: App) -> "AddressGuard":
        entries = [*settings_of(app).allow, *app.environ.get("OMD_WEB_FETCH_ALLOW", "").split(",")]
        allowances = tuple(Allowance.parse(text.strip()) for text in entries if text.strip())
        return cls(allowances, app.environ.get("OMD_WEB_FETCH_ALLOW_PRIVATE") == "1")

    def check_host(self, target: Target) -> None:
        """Refuse what the URL alone gives away, before any look-up."""
        if target.address is not None:
            self.check_addresses(target, [target.address])
        elif target.host in self._places(target):
            return
        elif target.host in METADATA_NAMES:
            raise Refusal(f"Refused: {target.host} is a cloud metadata service.")
        elif is_local_name(target.host) and not self.allow_private:
            raise Refusal(f"Refused: {target.host} is a local name. {_remedy(target)}")

    def check_addresses(self, target: Target, addresses: Iterable[Address]) -> None:
        """Refuse the host if even one of its addresses may not be reached."""
        places = self._places(target)
        named = target.host in places
        for address in addresses:
            subject = f"{target.host} resolves to {address}, which"
            subject = target.host if target.address else subject
            if METADATA_ADDRESSES.intersection([address, *embedded(address)]):
                if ip_network(address) in places or (named and target.host in METADATA_NAMES):
                    continue
                raise Refusal(f"Refused: {subject} is a cloud metadata address.")
            in_range = any(address in place for place in places if not isinstance(place, str))
            if (kind := not_public(address)) and not (self.allow_private or named or in_range):
                raise Refusal(f"Refused: {subject} is {kind}. {_remedy(target, address)}")

    def _places(self, target: Target) -> list[str | IPv4Network | IPv6Network]:
        return [entry.place for entry in self.allowances if entry.port in (None, target.port)]


def _remedy(target: Target, address: Address | None = None) -> str:
    if address and not target.address and (fake := fake_ip_range(address)):
        return (
            "The likely cause is a proxy in fake-IP mode, such as Clash. "
            f'If so, the user can add "{fake}" to {_SETTING}.'
        )
    return f'The user can allow it by adding "{endpoint(target.host, target.port)}" to {_SETTING}.'
