"""Checks a decoded message and turns it into its dataclass. No I/O."""

import reprlib
from collections.abc import Callable, Iterable
from dataclasses import fields
from functools import cache
from typing import Any

from pydantic import TypeAdapter, ValidationError

from cameld.protocol import limits
from cameld.protocol.messages import REQUESTS, VERSION, ProtocolError


def parse(raw: object) -> Any:
    """Return one of `REQUESTS`, or raise the `ProtocolError` that the sender should get."""
    if type(raw) is not dict or type(name := raw.get("type")) is not str:
        raise ProtocolError("malformed", "a message must be a map with a string `type`")
    if name not in REQUESTS:
        raise ProtocolError("unknown_type", f"there is no message type {reprlib.repr(name)}")
    # Checked first, because another version's hello may have other fields.
    if name == "hello" and raw.get("version") != VERSION:
        raise ProtocolError("version", f"this daemon speaks version {VERSION}; say so in `version`")
    known, validate = checker(name)
    if not known.issuperset(raw):
        _check_nesting(value for key, value in raw.items() if key not in known)
        raw = {key: raw[key] for key in known if key in raw}
    try:
        return validate(raw)
    except ValidationError as error:
        first = error.errors(include_url=False, include_context=False, include_input=False)[0]
        field, *inside = first["loc"]
        where = f"{field}" + "".join(f"[{reprlib.repr(part)}]" for part in inside)
        raise ProtocolError("invalid", f"{name}.{where}: {first['msg']}") from None


@cache
def checker(name: str) -> tuple[frozenset[str], Callable[[object], Any]]:
    """The keys and the validator of one message type. The first call takes a millisecond."""
    cls = REQUESTS[name]
    known = frozenset({"type", *(field.name for field in fields(cls))})
    return known, TypeAdapter(cls).validator.validate_python


def _check_nesting(values: Iterable[Any]) -> None:
    """Known fields have a fixed shape, so only the values of unknown keys can be too deep."""
    for _ in range(limits.NESTING):
        containers = [value for value in values if type(value) in (dict, list)]
        if not containers:
            return
        values = [
            item for each in containers for item in (each.values() if type(each) is dict else each)
        ]
    raise ProtocolError("too_deep", f"a message may nest {limits.NESTING} levels deep")
