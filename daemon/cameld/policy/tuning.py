"""What an operator may adjust in the controller: the config's `[policy]` table."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field


@dataclass(frozen=True, slots=True)
class Tuning:
    # Added to the lowest frame rate that the user is predicted to accept. The prediction
    # already leans to the safe side, and lost frames are made good, so this is under the paper's.
    margin: Annotated[float, Field(ge=0, le=1)] = 0.07
    # Spare capacity asked of the hardware, for heavy frames and for the model's error.
    headroom: Annotated[float, Field(ge=0, le=3)] = 0.30
    # A gesture whose client says nothing for this long is over.
    silence_s: Annotated[float, Field(ge=0.5, le=2.5)] = 2.0
