"""Real scans, with margins that a broken step would not meet."""

import numpy as np

import napari_aam as aam


def test_hearts_are_found_in_whole_chests_in_any_orientation(shared, dice):
    folder = shared / "data" / "heart_cine" / "train"
    examples = aam.read_examples(folder / "images", folder / "masks", volumes=True)
    model = aam.train(examples[:3])
    on_its_side = np.array([(0, 0.6, 0.8, 0), (1, 0, 0, 0), (0, 0.8, -0.6, 0), (0, 0, 0, 1)])
    for new in examples[11:13]:
        fit = model.search(aam.Volume(new.volume.data, on_its_side @ new.volume.affine))
        true = new.label_volume
        corner = np.rint(new.volume.to_voxels(true.to_world((0, 0, 0)))).astype(int)
        labels = np.zeros(new.volume.size, int)
        places = np.argwhere(np.asarray(true.data[true.whole]))
        labels[tuple((places + corner).T)] = np.asarray(true.data[true.whole])[tuple(places.T)]
        assert dice(fit.labels, labels) > 0.75
        assert not fit.mirrored


def test_one_skull_places_the_landmarks_of_others_in_any_pose(shared):
    folder = shared / "data" / "mouse_skull" / "train"
    first, *others = aam.read_examples(folder / "images", annotations=folder / "landmarks", volumes=True)
    model = aam.train([first])
    for new in others[:2]:
        fit = model.search(new.volume)
        errors = np.linalg.norm(fit.landmarks - new.landmarks, axis=1)
        assert (errors.mean() < 0.35, fit.needs_review) == (True, False)
        assert (errors < fit.radius90).mean() > 0.7
