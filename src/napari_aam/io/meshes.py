"""Surface meshes as binary PLY and STL files, in LPS coordinates as Slicer expects them."""

import numpy as np

from napari_aam.engine.errors import AamError
from napari_aam.engine.volume.volume_fit import SurfaceMesh

MESH_FORMATS = ("ply", "stl")
_COMMENT = "napari-aam SPACE=LPS"


def mesh_format(name: str) -> str:
    if (key := name.lower().lstrip(".")) not in MESH_FORMATS:
        raise AamError(f"There is no mesh format {name!r}. Choose from {', '.join(MESH_FORMATS)}.")
    return key


def mesh_bytes(mesh: SurfaceMesh, format: str) -> bytes:
    return _ply(mesh) if format == "ply" else _stl(mesh)


def _ply(mesh: SurfaceMesh) -> bytes:
    header = (
        f"ply\nformat binary_little_endian 1.0\ncomment {_COMMENT}\nelement vertex {len(mesh.vertices)}\n"
        "property float x\nproperty float y\nproperty float z\n"
        f"element face {len(mesh.triangles)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    faces = np.empty(len(mesh.triangles), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, mesh.triangles
    return header.encode() + mesh.vertices.astype("<f4").tobytes() + faces.tobytes()


def _stl(mesh: SurfaceMesh) -> bytes:
    corners = mesh.vertices[mesh.triangles]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    facets = np.zeros(len(corners), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    lengths = np.linalg.norm(normals, axis=1, keepdims=True)
    facets["normal"], facets["corners"] = normals / np.where(lengths > 0, lengths, 1), corners
    return _COMMENT.encode().ljust(80) + len(facets).to_bytes(4, "little") + facets.tobytes()
