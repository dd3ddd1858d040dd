"""Time every reader on a small input and on one ten times as large. A growth near 10 is linear."""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pydicom
import tifffile
from PIL import Image

import napari_aam as aam
from napari_aam.io.annotations.formats import notes
from napari_aam.io.annotations.shapes import FORMATS
from napari_aam.io.images.reading import open_image

SIZE = (20_000, 20_000)
FACTOR = 10


def seconds(job):
    def once():
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(2))


def outline(count, centre, radius):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    points = np.add(centre, radius * np.column_stack([np.sin(turn), np.cos(turn)]))
    return aam.Shape(points, (aam.Path(tuple(range(count))),))


def annotation(name, grows, folder, scale):
    if grows == "points":
        shapes = [outline(2000 * scale, (5000, 5000), 4000)]
    else:
        shapes = [outline(20, np.multiply(divmod(at, 100), 50) + 50, 20) for at in range(200 * scale)]
    file = folder / f"a{FORMATS[name].suffix}"
    aam.write_shapes(file, shapes, SIZE, format=name)
    # Without our notes, a reader must work out the specimens, as for another program's file.
    file.write_bytes(file.read_bytes().replace(notes.MARK.encode(), b"not-a-note"))
    return partial(aam.read_shapes, file, SIZE)


def save_dicom(file, pixels, number=1):
    data = pydicom.Dataset()
    data.SOPClassUID, data.InstanceNumber = pydicom.uid.SecondaryCaptureImageStorage, number
    data.set_pixel_data(pixels, "MONOCHROME2", 8)
    data.save_as(file, enforce_file_format=True)


def noise(*sizes):
    return np.random.default_rng(0).integers(0, 256, sizes, np.uint8)


def picture(suffix, folder, scale):
    file, pixels = folder / f"a{suffix}", noise(1000 * scale, 1000)
    if suffix == ".dcm":
        save_dicom(file, pixels)
    else:
        Image.fromarray(pixels).save(file)
    return partial(aam.read_image, file)


def stack(suffix, folder, scale):
    file, pixels = folder / f"a{suffix}", noise(50 * scale, 64, 64)
    if suffix == ".dcm":
        save_dicom(file, pixels)
    elif suffix:
        tifffile.imwrite(file, pixels, imagej=suffix == ".tif")
    else:
        file.mkdir()
        for number, plane in enumerate(pixels):
            save_dicom(file / f"{number}.dcm", plane, number)

    def plane_by_plane():
        image = open_image(file)
        for plane in range(image.planes):
            image.read(plane)

    return plane_by_plane


def layout(image_name, file_name, folder, scale):
    for number in range(100 * scale):
        image, file = folder / image_name.format(number), folder / file_name.format(number)
        for parent in {image.parent, file.parent}:
            parent.mkdir(exist_ok=True)
        Image.new("L", (32, 32)).save(image)
        with file.open("a") as stream:
            stream.write("LM=3\n1 1\n9 1\n9 20\n" + f"IMAGE={image.name}\n" * ("{" not in file_name))
    return partial(aam.read_examples, folder)


def cases():
    for name in (
        "asf",
        "tps",
        "pts",
        "imagej",
        "labelme",
        "geojson",
        "ljson",
        "dlib",
        "napari",
        "table",
        "wide",
        "xy",
    ):
        for grows, amount in (("points", "2,000"), ("objects", "200")):
            yield FORMATS[name].title, f"{amount} {grows}", partial(annotation, name, grows)
    for suffix in (".png", ".jpg", ".tif", ".dcm"):
        yield f"Image, {suffix}", "1 megapixel", partial(picture, suffix)
    for title, suffix in (
        ("ImageJ", ".tif"),
        ("OME", ".ome.tif"),
        ("DICOM file", ".dcm"),
        ("DICOM folder", ""),
    ):
        yield f"Stack, {title}, plane by plane", "50 planes", partial(stack, suffix)
    for title, *names in (
        ("side by side", "a{}.png", "a{}.tps"),
        ("one file for all", "a{}.png", "all.tps"),
        ("other names", "img_{}.png", "marks/{}_left.tps"),
        ("a folder each", "{}/photo.png", "{}/photo.tps"),
    ):
        yield f"Examples, {title}", "100 images", partial(layout, *names)


def main():
    print(f"| Reader | Small input | Small (ms) | {FACTOR} times as large (ms) | Growth |")
    print("|---|---|---|---|---|")
    for title, small, prepare in cases():
        times = []
        for scale in (1, FACTOR):
            with tempfile.TemporaryDirectory() as folder:
                times.append(1000 * seconds(prepare(Path(folder), scale)))
        print(
            f"| {title} | {small} | {times[0]:.1f} | {times[1]:.1f} | {times[1] / max(times[0], 0.01):.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
