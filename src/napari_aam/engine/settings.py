"""Every setting, declared once. Widgets, the command line, the console and the model file draw on these."""

from inspect import cleandoc
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from napari_aam.engine.errors import AamError


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Put each field's description into the docstring, before its examples."""
        fields = "".join(
            f"{name} : default {field.default!r}\n    {field.description}\n"
            for name, field in cls.model_fields.items()
        )
        summary, heading, examples = cleandoc(cls.__doc__ or "").partition("Examples\n")
        cls.__doc__ = f"{summary}Parameters\n----------\n{fields}\n{heading}{examples}"

    def updated(self, **changes: Any) -> Self:
        """A copy with some values changed and checked."""
        try:
            return self.model_validate({**self.model_dump(), **changes}) if changes else self
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0]) if problem["loc"] else "settings"
            if problem["type"] == "extra_forbidden":
                known = ", ".join(type(self).model_fields)
                raise AamError(f"There is no setting {name!r}. The settings are: {known}.") from None
            raise AamError(f"Cannot use this value for {name}: {problem['msg']}.") from None


class TrainSettings(Settings):
    """How a model is trained. The defaults suit most data.

    Examples
    --------
    >>> aam.TrainSettings(method="classic").updated(region="border").region
    'border'
    """

    method: Literal["refined", "classic"] = Field(
        default="refined",
        description="Refined is the most accurate and works from one example. Classic is the paper's.",
    )
    features: Literal["auto", "deep", "edges"] = Field(
        default="auto",
        description="What the refined method sees. Deep adds a pretrained network, which is downloaded once, "
        "and is the most accurate. Edges is much faster. Auto is deep unless the download fails.",
    )
    channels: tuple[Annotated[int, Field(ge=0)], ...] | None = Field(
        default=None,
        min_length=1,
        description="Search only these channels, counted from 0. By default it learns which show the object.",
    )
    region: Literal["object", "neighborhood", "border"] = Field(
        default="object",
        description="Which pixels are modelled: the object, the object with a band around it "
        "(for plain objects), or only a band along its outline (for objects whose inside varies).",
    )
    region_width: float = Field(
        default=0.1,
        ge=0.01,
        le=0.5,
        description="The width of that band, as a fraction of the object's radius.",
    )
    weighting: Literal["uniform", "variance"] = Field(
        default="uniform",
        description="Variance trusts a pixel less the more it differs between the examples.",
    )
    variance: float = Field(
        default=0.95, ge=0.5, le=1.0, description="The share of the examples' variation that the modes keep."
    )
    texture_pixels: int = Field(
        default=10_000,
        ge=500,
        le=200_000,
        description="The most pixels in the texture. Larger objects are reduced.",
    )
    levels: int = Field(
        default=3, ge=1, le=6, description="Pyramid levels of the classic search, each half the last."
    )
    seed: int = Field(default=0, ge=0, le=2**31 - 1, description="Seeds the displacement experiments.")


class SearchSettings(Settings):
    """How an image is searched. The defaults suit most data.

    Examples
    --------
    >>> aam.SearchSettings(angles=(-20, 20), mirror="never").angles
    (-20.0, 20.0)
    """

    fine_tune: Literal["annealing", "pattern", "steepest", "cg", "bfgs"] | None = Field(
        default=None, description="A general optimiser that polishes the fit. Slower."
    )
    norm: Literal["quadratic", "lorentzian"] = Field(
        default="quadratic",
        description="Lorentzian discounts pixels that are far off, such as glare or an implant.",
    )
    angles: tuple[float, float] | None = Field(
        default=None,
        description="Look only at these rotations: lowest and highest, in degrees anticlockwise from the "
        "examples' average. By default the range comes from the examples.",
    )
    scales: tuple[float, float] | None = Field(
        default=None,
        description="Look only at these sizes: lowest and highest, 1 being the examples' average. "
        "By default the range comes from the examples.",
    )
    mirror: Literal["auto", "never", "both"] = Field(
        default="auto",
        description="Look for mirror images. Auto does if the examples hold some, or if the refined "
        "method finds nothing plausible without.",
    )
    candidates: int = Field(
        default=12, ge=1, le=200, description="How many of the initializer's guesses survive."
    )
    iterations: int = Field(default=30, ge=1, le=500, description="The most AAM iterations at each level.")
    mode_range: float = Field(
        default=0.0,
        ge=0.0,
        le=3.0,
        description="The classic initializer also starts this many standard deviations along the first mode.",
    )
    seed: int = Field(default=0, ge=0, le=2**31 - 1, description="Seeds simulated annealing.")

    @model_validator(mode="after")
    def _check_ranges(self) -> Self:
        if self.angles and not 0 <= self.angles[1] - self.angles[0] <= 360:
            raise ValueError("angles must be (lowest, highest), at most 360 degrees apart")
        if self.scales and not 0.02 <= self.scales[0] <= self.scales[1] <= 50:
            raise ValueError("scales must be (lowest, highest), between 0.02 and 50")
        return self
