"""A [judges.NAME] table of arena.toml."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from arena.settings.mistakes import shown
from arena.settings.section import Section
from arena_benchmarks.errors import unknown
from arena_judges.llm.starters import JURY, STARTERS

_SCALES = {"passfail": "pass-fail", "pairwise": "pairwise"}


class JudgeSettings(Section):
    extends: str | None = None  # one of the starters
    model: str | None = None
    panel: list[str] = Field(default_factory=list)
    prompt: Path | None = None  # from the folder of the settings file
    rubric: str | None = None
    scale: str | None = None
    criteria: dict[str, str] = Field(default_factory=dict)
    confidence: bool = False  # a verdict of one word, with its probability and no reason
    cascade: list[str] = Field(default_factory=list)  # other judges or models, in the order asked
    thresholds: list[Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=list)

    @property
    def models(self) -> list[str]:
        return [self.model] if self.model else self.panel

    @model_validator(mode="before")
    @classmethod
    def _spelt_out(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        if isinstance(starter := values.get("extends"), str) and starter not in STARTERS:
            raise ValueError(f"extends: {unknown('starter', shown(starter), STARTERS)}")
        values = (STARTERS[starter] if isinstance(starter, str) else {}) | values
        if isinstance(values.get("model"), list) and "panel" not in values:
            values["panel"] = values.pop("model")
        if isinstance(values.get("criteria"), list):
            values["criteria"] = dict.fromkeys(map(str, values["criteria"]), "")
        return values

    @field_validator("prompt")
    @classmethod
    def _beside_the_settings(cls, path: Path | None, info: ValidationInfo) -> Path | None:
        return path and (info.context or Path.cwd()) / path.expanduser()

    @field_validator("scale")
    @classmethod
    def _known_scale(cls, scale: str) -> str:
        if word := _SCALES.get(re.sub(r"[\W_]", "", scale.lower())):
            return word
        found = re.fullmatch(r"\s*([0-9]{1,3}) *(?:-|–|to|\.\.) *([0-9]{1,3})\s*", scale)
        if not found or not int(found[1]) < int(found[2]) <= 100:
            raise ValueError('write "pass-fail", "pairwise" or a range within 0 to 100, such as "1-5"')
        return f"{int(found[1])}-{int(found[2])}"

    @field_validator("criteria")
    @classmethod
    def _plain_names(cls, criteria: dict[str, str]) -> dict[str, str]:
        names = [re.sub(r"[ _-]", "", name.lower()) for name in criteria]
        if len({*names, "reason"}) <= len(names) or not all(name.isalnum() for name in names):
            raise ValueError('give each a different name of letters and digits, other than "reason"')
        return criteria

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.cascade or self.thresholds:
            if other := sorted(self.model_fields_set - {"cascade", "thresholds"}):
                raise ValueError(f"remove {other[0]}, which belongs to the judges of the cascade")
            if len(self.cascade) != len(self.thresholds):
                raise ValueError("give one of thresholds for each judge of cascade, such as [0.9, 0.7]")
            return self
        if bool(self.model) == bool(self.panel):
            raise ValueError('give either model = "NAME" or panel = ["NAME", "OTHER"]')
        if len(set(self.panel)) < len(self.panel):
            raise ValueError("the panel names a model twice. Remove one")
        if self.extends == "clinical-jury" and len(self.panel) != JURY:
            raise ValueError(f"the clinical jury needs a panel of {JURY} models")
        if not (self.prompt or (self.rubric or "").strip() or self.criteria):
            raise ValueError('say what to judge by: prompt = "FILE", rubric = "TEXT", criteria or extends')
        if not self.scale:
            raise ValueError('add scale = "pass-fail", "pairwise" or a range such as "1-5"')
        if self.confidence and (len(self.models) > 1 or self.criteria or re.search(r"\d\d", self.scale)):
            raise ValueError(
                "confidence needs a verdict of one token: one model, no criteria, no grade over 9"
            )
        return self
