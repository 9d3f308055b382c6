"""`tf.compat.v1.image`. Its resizing puts pixels' centres at whole numbers."""

from typing import Any

import tenfold as _tf
from tenfold.api._static import known as _known
from tenfold.api.compat.v1 import aliases as _aliases
from tenfold.api.image import _geometry
from tenfold.core.calling import ops as _ops

_TABLE = {
    "crop_and_resize": "image.crop_and_resize image boxes box_ind>box_indices crop_size method "
    "extrapolation_value name box_indices",
    "draw_bounding_boxes": "image.draw_bounding_boxes images boxes name colors=None",
    "sample_distorted_bounding_box": "raw_ops.SampleDistortedBoundingBoxV2 image_size "
    "bounding_boxes seed seed2 min_object_covered=0.1 aspect_ratio_range area_range max_attempts "
    "use_image_if_no_bounding_boxes name",
    "extract_image_patches": _aliases.TOP_LEVEL["extract_image_patches"],
    "resize_image_with_crop_or_pad": "image.resize_with_crop_or_pad",
    "transpose_image": "image.transpose",
}

__getattr__, __dir__ = _aliases.namespace(globals(), _TABLE, "image")


class ResizeMethod:
    """The methods of `resize_images`."""

    BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA = range(4)


def _resizer(op: str) -> Any:
    def resize(
        images: Any,
        size: Any,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> Any:
        """Resizes a batch of images."""
        centres = {"half_pixel_centers": True} if half_pixel_centers else {}
        return getattr(_ops, op)(images, size, align_corners=align_corners, name=name, **centres)

    return resize


_NAMES = ("bilinear", "nearest", "bicubic", "area")
_RESIZERS = [_resizer(f"Resize{x}") for x in ("Bilinear", "NearestNeighbor", "Bicubic", "Area")]
resize_bilinear, resize_nearest_neighbor, resize_bicubic, resize_area = _RESIZERS


def resize_images(
    images: Any,
    size: Any,
    method: Any = ResizeMethod.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> Any:
    """Resizes an image or a batch."""
    if (index := _NAMES.index(method) if method in _NAMES else method) not in range(4):
        raise ValueError(f"there is no resize method {method!r}")
    x = _geometry.as_images(images)
    if preserve_aspect_ratio:
        size = _geometry.fitted_size(x, size)
    if (known := _known(size)) is not None and x.shape.as_list()[-3:-1] == known:
        return x
    if x.shape.rank == 4:
        return _RESIZERS[index](x, size, align_corners, name)
    return _tf.squeeze(_RESIZERS[index](x[None], size, align_corners), [0], name)


resize = resize_images


def extract_glimpse(
    input: Any,
    size: Any,
    offsets: Any,
    centered: bool = True,
    normalized: bool = True,
    uniform_noise: bool = True,
    name: str | None = None,
) -> Any:
    """A window from each image. Offsets that are neither centred nor normalized are its centre."""
    options = {"centered": centered, "normalized": normalized, "uniform_noise": uniform_noise}
    return _ops.ExtractGlimpse(input, size, offsets, **options, name=name)
