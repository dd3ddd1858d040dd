"""The keys of a 3D model in version 2 of the model file. A change here needs a migration."""

from typing import Any

from napari_aam.engine.geometry.template import Template
from napari_aam.engine.settings import TrainSettings
from napari_aam.engine.statistics.elastic import ElasticPrior
from napari_aam.engine.statistics.perceptron import Perceptron
from napari_aam.engine.volume.atlas import Atlas
from napari_aam.engine.volume.point_detectors import PointDetectors
from napari_aam.engine.volume.pose_search import PoseFinder
from napari_aam.engine.volume.volume_appearance import VolumeAppearance
from napari_aam.engine.volume.volume_confidence import VolumeCalibration
from napari_aam.engine.volume.volume_model import VolumeModel
from napari_aam.engine.volume.volume_search import VolumeSearcher
from napari_aam.engine.volume.voxel_labels import VoxelClassifier, feature_count
from napari_aam.io.model.fields import Array, Json, Levels, Maybe, Number, Object, SampleStep, Unpacking

SEARCHER = Object(
    VolumeSearcher,
    channels=Json(tuple[int, ...]),
    landmark_count=Number(int, 0),
    prior=Object(
        ElasticPrior, mean=Array("f8 points 3"), basis=Array("f8 points 3 freedoms"), jitter=Number()
    ),
    finder=Object(
        PoseFinder,
        cell=SampleStep(),
        pattern=Array("f4 2 25 25 25"),
        rotations=Array("f8 examples 3 3"),
        scales=Array("f8 examples"),
    ),
    levels=Levels(
        Object(
            PointDetectors,
            step=SampleStep(),
            chosen=Array("i8 .detectors <points"),
            filters=Array("f4 .detectors 216"),
            strength=Array("f8 .detectors"),
            seen=Array("f8 .detectors"),
        ),
        least=3,
    ),
    calibration=Object(
        VolumeCalibration,
        expected=Array("f8 levels"),
        threshold=Number(low=0.01),
        region_shares=Array("f8 regions"),
        regions=Array("i8 points <regions"),
        radius_factors=Array("f8 points"),
        outside=Number(low=0, high=1),
        failed=Number(low=0, high=1),
    ),
)
APPEARANCE = Object(
    VolumeAppearance,
    inside=Array("b1 texture_x texture_y texture_z"),
    corner=Array("f8 3"),
    step=SampleStep(),
    mean_texture=Array("f4 samples"),
    texture_modes=Array("f4 modes samples"),
    point_modes=Array("f8 modes points 3"),
    shape_modes=Array("f8 shape_modes points 3"),
    shape_weight=Number(),
    shape_shares=Array("f8 shape_modes"),
    texture_shares=Array("f8 texture_modes"),
    combined_shares=Array("f8 modes"),
)
ATLAS = Object(
    Atlas,
    values=Json(tuple[int, ...]),
    distances=Array("f4 labels atlas_x atlas_y atlas_z"),
    corner=Array("f8 3"),
    step=SampleStep(),
    parts=Array("i8 surface_points <labels"),
    normals=Array("f8 surface_points 3"),
)
CLASSIFIER = Object(
    VoxelClassifier,
    step=SampleStep(),
    network=Object(Perceptron, layers=Levels(Array("f4 .inputs .outputs"))),
)


class _CheckedModel(Object):
    """Also checks the counts that no named axis ties together."""

    def unpack(self, stored: dict[str, Any], file: Unpacking) -> VolumeModel:
        model, lengths = super().unpack(stored, file), file.lengths
        labels, layers = lengths.get("labels", 0), model.classifier.network.layers if model.classifier else ()
        inputs, outputs = [len(layer) - 1 for layer in layers], [layer.shape[1] for layer in layers]
        agree = [
            (model.searcher.finder.scales > 0).all(),
            len(model.landmark_names) + lengths.get("surface_points", 0) == lengths["points"],
            model.template.point_count == len(model.landmark_names) == model.searcher.landmark_count,
            model.searcher.calibration.regions.max() == lengths["regions"] - 1,
            len(model.searcher.levels) == lengths["levels"],
            len(model.label_values) == labels and all(0 < value < 2**16 for value in model.label_values),
            model.appearance.inside.sum() == lengths["samples"],
            model.searcher.channels
            and set(model.searcher.channels) <= set(range(min(model.channel_count, 2**16))),
            [*inputs, labels + 1] == [feature_count(labels), *outputs] if labels else not layers,
        ]
        if not all(agree):
            raise ValueError("the parts of the 3D model do not fit together")
        return model


VOLUME_MODEL = _CheckedModel(
    VolumeModel,
    settings=Json(TrainSettings),
    template=Json(Template),
    channel_count=Number(int, 1),
    searcher=SEARCHER,
    appearance=APPEARANCE,
    atlas=Maybe(ATLAS),
    classifier=Maybe(CLASSIFIER),
)
