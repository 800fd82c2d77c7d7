"""The bulky part of an electron model's metadata, kept beside its card."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from mpd_tasks.reco.bands import Bands
from mpd_tasks.reco.working_points import Curve
from recochain.errors import InputError
from recochain.models.model import Model
from recochain.parameters import explain

TABLES_KEY = "recochain.eid"


class Tables(BaseModel):
    """There is a curve for each momentum interval, unless the score is only 0 or 1."""

    model_config = ConfigDict(defer_build=True)

    bands: Bands = Bands()
    curves: list[Curve] = []
    training_scores: dict[str, Any] = {}

    @classmethod
    def of(cls, model: Model) -> "Tables":
        try:
            return cls.model_validate_json(model.metadata.get(TABLES_KEY, "{}"))
        except ValidationError as error:
            raise InputError(
                f"the model's tables are damaged: {explain(error)}; copy it again"
            ) from None
