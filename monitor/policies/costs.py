"""What errors cost, and how common the risk is."""

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from monitor.errors import MonitorError


class Costs(BaseModel):
    """Settings that fit a model to a feed. What is left as None keeps the model file's value."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    base_rate: float | None = Field(default=None, gt=0, lt=1)
    """The share of the feed's users who are at risk. It rescales risks to suit your feed, and makes the model
    no better at telling users apart. Unset, it is as in training."""
    false_alert_cost: float | None = Field(default=None, ge=1e-9, le=1e9)
    """What a false alert costs under `erde@O`. Unset, it is the model's own, or the base rate."""
    miss_cost: float | None = Field(default=None, ge=1e-9, le=1e9)
    """What a miss costs under `erde@O`. Unset, it is the model's own, or 1."""

    @classmethod
    def checked(
        cls, base_rate: float | None, false_alert_cost: float | None, miss_cost: float | None
    ) -> "Costs":
        """As the constructor, with an error for people."""
        try:
            return cls(base_rate=base_rate, false_alert_cost=false_alert_cost, miss_cost=miss_cost)
        except ValidationError as error:
            fault = error.errors()[0]
            setting = str(fault["loc"][0]).replace("_", "-")
            raise MonitorError(f"--{setting} {fault['input']}: {fault['msg'].lower()}.") from None

    def over(self, defaults: "Costs") -> "Costs":
        return defaults.model_copy(update=self.model_dump(exclude_none=True))


AS_TRAINED = Costs()
