"""One text's prediction, in the shape that the command line and the endpoint give it."""

from typing import NotRequired

from typing_extensions import TypedDict


class MemberVote(TypedDict):
    name: str
    credibility: float
    scores: dict[str, float]


class Prediction(TypedDict):
    labels: list[str]
    scores: dict[str, float]
    members: NotRequired[list[MemberVote]]
