"""What the fields of messages and of stored ratings are made of."""

from collections.abc import Callable
from typing import Any, Literal


class Strictly:
    """Has pydantic take a value only in its own type (a bool is no number), within `bounds`."""

    def __init__(self, **bounds: float | str) -> None:
        self._bounds = bounds

    def __get_pydantic_core_schema__(self, source: Any, handler: Callable[[Any], Any]) -> Any:
        schema = {**handler(source), "strict": True, **self._bounds}
        return {**schema, "allow_inf_nan": False} if source is float else schema


Kind = Literal["scroll", "fling", "pinch"]
