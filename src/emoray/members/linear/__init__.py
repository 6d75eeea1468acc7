"""A logistic regression on TF-IDF of words and character n-grams."""

from emoray.member_kinds import MemberKind


class Linear(MemberKind):
    """It fits on one CPU in seconds, as the defaults assume."""

    cross_validates = True
