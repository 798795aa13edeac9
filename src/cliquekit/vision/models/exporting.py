"""Writing a detector's module as ONNX."""

import logging
import warnings

import numpy as np
import torch
from PIL import Image
from torch import nn

from cliquekit.vision.models.sizes import resized

_OPSET = 18


def export_module(module: nn.Module, long_side: int, metadata: dict[str, str]) -> bytes:
    """Trace a module that takes an image of bytes, and gives boxes and a scene.

    The file declares only the four outputs about boxes. `runtime.Session` asks for the scene.
    """
    example = torch.from_numpy(np.array(resized(Image.new("RGB", (4, 3)), long_side)))
    free = torch.export.Dim.DYNAMIC
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)  # the exporter has much to say about its own internals
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                module,
                (example,),
                dynamo=True,
                dynamic_shapes=[{0: free, 1: free}],
                input_names=["image"],
                output_names=["xyxy", "scores", "classes", "present", "scene"],
                opset_version=_OPSET,
                optimize=False,  # it can take minutes, and a runtime optimises anyway
                verbose=False,
            )
    finally:
        logging.disable(disabled)
    assert program is not None
    program.model.graph.outputs.pop()
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold this machine's paths
    program.model.metadata_props.update(metadata)
    return bytes(program.model_proto.SerializeToString())
