"""Version 2 of the model file: every key, with its type and axes. A change here needs a migration."""

from typing import Any

from napari_aam.engine.appearance.combined import CombinedModel, TextureLevel
from napari_aam.engine.geometry.distances import diagonal
from napari_aam.engine.geometry.mesh import Mesh
from napari_aam.engine.geometry.shape import Shape
from napari_aam.engine.geometry.template import Template
from napari_aam.engine.image.channels import ChannelChoice
from napari_aam.engine.image.warp import ReferenceFrame
from napari_aam.engine.model import Model
from napari_aam.engine.search.classic.classic_searcher import ClassicSearcher
from napari_aam.engine.search.ranges import PoseRanges
from napari_aam.engine.search.refined.deep_detectors import DeepDetectors
from napari_aam.engine.search.refined.edge_detectors import EdgeDetectors
from napari_aam.engine.search.refined.learned import EdgesAlone, Learned
from napari_aam.engine.search.refined.pattern import EdgePattern
from napari_aam.engine.search.refined.refine import CueWeights
from napari_aam.engine.search.refined.score import Calibration
from napari_aam.engine.search.refined.searcher import RefinedSearcher
from napari_aam.engine.search.refined.surroundings import Surroundings
from napari_aam.engine.search.validation import Validation
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.io.model.fields import (
    Array,
    Arrays,
    Json,
    Levels,
    Maybe,
    Number,
    Object,
    SampleStep,
    Unpacking,
)
from napari_aam.io.model.volume_schema import VOLUME_MODEL

MOST_STEPS = 20_000  # samples across the shape, which bounds the memory of a search


class _MeanShape:
    """A shape is stored as its points and its template, which holds its paths and names."""

    points, template = Array("f8 points 2"), Json(Template)

    def pack(self, value: Shape, name: str, arrays: Arrays) -> dict[str, Any]:
        return {
            "points": self.points.pack(value.points, f"{name}.points", arrays),
            "template": self.template.pack(Template.of(value), name, arrays),
        }

    def unpack(self, stored: dict[str, Any], file: Unpacking) -> Shape:
        template = self.template.unpack(stored["template"], file)
        return template.shape(self.points.unpack(stored["points"], file))


INDICES = Json(tuple[int, ...])
RANGES = Object(
    PoseRanges,
    angles=Array("f8 examples"),
    scales=Array("f8 examples"),
    mirrored=Array("b1 examples"),
    places=Array("f8 examples 2"),
    image_sizes=Array("i8 examples 2"),
)
TEXTURE = Object(
    TextureLevel,
    frame=Object(
        ReferenceFrame,
        step=SampleStep(),
        corners=Array("u4 .pixels 3 <corners"),
        weights=Array("f4 .pixels 3"),
    ),
    mean=Array("f4 .values"),
    modes=Array("f4 modes .values"),
    weights=Array("f4 .values"),
    noise=Number(),
    unseen_error=Number(),
)
APPEARANCE = Object(
    CombinedModel,
    mesh=Object(
        Mesh,
        points=Array("f8 corners 2"),
        triangles=Array("i8 triangles 3 <corners"),
        extension=Array("c16 added points"),
    ),
    mesh_modes=Array("f8 modes corners 2"),
    levels=Levels(TEXTURE),
    shape_modes=Array("f8 shape_modes points 2"),
    shape_weight=Number(),
    shape_shares=Array("f8 shape_modes"),
    texture_shares=Array("f8 texture_modes"),
    combined_shares=Array("f8 modes"),
)
PRIOR = Object(ElasticPrior, mean=Array("f8 points 2"), basis=Array("f8 points 2 freedoms"), jitter=Number())

CLASSIC = Object(
    ClassicSearcher, regressions=Levels(Array("f4 changes .values")), landmark_errors=Array("f8 points")
)
EDGE_DETECTORS = Object(
    EdgeDetectors,
    landmarks=Array("f8 points 2"),
    step=SampleStep(),
    chosen=Array("i8 .detectors <points"),
    filters=Array("f4 .detectors 9 7 7"),
    strength=Array("f8 .detectors"),
)


def _deep_detectors(view: str) -> Maybe:
    return Maybe(
        Object(
            DeepDetectors,
            chosen=Array(f"i8 {view}_landmarks <points"),
            weights=Array(f"f4 1152 4 {view}_maps"),
            offsets=Array(f"f4 4 {view}_maps"),
            strength=Array(f"f8 {view}_landmarks"),
            outlines=Array(f"i8 {view}_outlines 3 <points"),
            outline_maps=Array(f"i8 {view}_outlines <{view}_maps"),
        )
    )


def _pattern(side: str) -> Object:
    features, weights = Array(f"f4 {side} {side} 9"), Array(f"f4 {side} {side}")
    return Object(EdgePattern, features=features, weights=weights, cell=SampleStep())


CUE_WEIGHTS = Object(CueWeights, sharpness=Number(low=0), outline=Number(low=0), carries=Number(low=0))
CALIBRATION = Object(
    Calibration,
    level_scores=Array("f8 levels"),
    cues=Array("f8 3"),
    supports=Array("f8 points"),
    error_ratios=Array("f8 points"),
    evenness=Number(),
)
LEARNED = Object(
    Learned,
    pattern=_pattern("cells"),
    levels=Levels(EDGE_DETECTORS, least=3),
    weights=CUE_WEIGHTS,
    calibration=CALIBRATION,
    close=_deep_detectors("close"),
    wide=_deep_detectors("wide"),
    wide_step=Maybe(SampleStep()),
    surroundings=Maybe(Object(Surroundings, pattern=_pattern("wide_cells"), trust=Number())),
    edges_alone=Maybe(Object(EdgesAlone, weights=CUE_WEIGHTS, calibration=CALIBRATION)),
)
VALIDATION = Object(
    Validation,
    errors=Array("f8 searched"),
    failed=Array("b1 searched"),
    clutter=Number(),
    disagreeing=INDICES,
)
REFINED = Object(RefinedSearcher, learned=LEARNED, validation=Maybe(VALIDATION))
CHANNELS = Object(ChannelChoice, count=Number(int), grey=INDICES, shown=INDICES, useful=INDICES)


def _planar(searcher: Object) -> Object:
    return Object(
        Model,
        settings=Json(TrainSettings),
        mean_shape=_MeanShape(),
        channels=CHANNELS,
        ranges=RANGES,
        appearance=APPEARANCE,
        prior=PRIOR,
        searcher=searcher,
    )


METHODS = {"classic": _planar(CLASSIC), "refined": _planar(REFINED), "volume": VOLUME_MODEL}


def pack(model: Any) -> tuple[dict[str, Any], Arrays]:
    """A model as a JSON tree, and the arrays that the tree names."""
    arrays: Arrays = {}
    return {"method": model.method, "model": METHODS[model.method].pack(model, "model", arrays)}, arrays


def unpack(tree: dict[str, Any], arrays: Arrays) -> Any:
    """The model again. Raises ValueError, or the like, unless all of its parts fit together."""
    file = Unpacking(arrays)
    model = METHODS[tree["method"]].unpack(tree["model"], file)
    size = diagonal(model.prior.mean)
    if model.method != tree["method"] or not all(size / MOST_STEPS < step < 10 * size for step in file.steps):
        raise ValueError("the method or a sampling step does not fit")
    return model
