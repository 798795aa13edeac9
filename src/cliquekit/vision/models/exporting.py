"""Export a detector's torch module to ONNX."""

import logging
import warnings

import numpy as np
import torch
from PIL import Image
from torch import nn

from cliquekit.vision.models.sizes import resize_for_backbone

_OPSET = 18


def export_module(module: nn.Module, long_side: int, metadata: dict[str, str]) -> bytes:
    """Return the content of an ONNX file for a detector's module, with this metadata.

    The module takes a uint8 image, and gives four outputs about boxes and then the scene, the
    image's mean features. The file declares only the first four; `runtime.Session` adds the scene.
    """
    example = torch.from_numpy(np.array(resize_for_backbone(Image.new("RGB", (4, 3)), long_side)))
    any_size = torch.export.Dim.DYNAMIC
    disabled_level = logging.root.manager.disable
    logging.disable(logging.WARNING)  # the exporter logs many warnings about its own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                (example,),
                dynamo=True,
                dynamic_shapes=[{0: any_size, 1: any_size}],
                input_names=["image"],
                output_names=["xyxy", "scores", "classes", "present", "scene"],
                opset_version=_OPSET,
                optimize=False,  # optimising can take minutes, and a runtime does it anyway
                verbose=False,
            )
    finally:
        logging.disable(disabled_level)
    assert program is not None
    program.model.graph.outputs.pop()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold this machine's paths
    program.model.metadata_props.update(metadata)
    return bytes(program.model_proto.SerializeToString())
