"""The interface by which a model goes on learning after it was trained."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from monitor.messages import Writing

if TYPE_CHECKING:
    from monitor.models.base import Model


class Learner(ABC):
    """Starts from one model, takes labelled writings one at a time, and gives the model that results."""

    reads_text: ClassVar[bool] = True
    """Whether `features` gives the writings themselves. No store holds text, so the service cannot learn."""

    def features(self, writings: Sequence[Writing]) -> Sequence[Any]:
        """What `learn_one` needs of each writing. It must be bytes unless the learner reads text."""
        return writings

    @abstractmethod
    def learn_one(self, user: Hashable, features: Any, at_risk: bool) -> None:
        """Learn from a user's next writing."""

    def learn_evidence(self, user: Hashable, evidence: bytes, at_risk: bool) -> None:  # noqa: B027
        """Learn from the evidence on which a verdict was given, if that tells what the user wrote."""

    @abstractmethod
    def model(self, reference: Sequence[bytes] | None = None) -> "Model":
        """The model so far.

        `reference` is the evidence of a random sample of users. With it, a learner may limit how far labels
        that it has reason to doubt move the model. None stands for the sample that was last given.
        """
