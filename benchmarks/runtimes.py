"""Discovery's networks in torch, ONNX Runtime and OpenVINO. First `pip install openvino`."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnxruntime
import openvino
import torch
from onnxruntime.quantization import quantize_dynamic

from cliquekit.vision.features import networks
from cliquekit.vision.media import photos

from common import data_folder, print_header, print_row, timed

N_TURNS = 3
# Each with the output whose cosine to torch's is reported.
STAGES = {
    "OWL-ViT": (networks.make_owl_stage(), "embedding"),
    "DETR": (networks.make_detector_stage(networks.DETR), "objectness"),
    "DINOv2": (networks.make_dino_stage(), "patches"),
}


class OneOutput(torch.nn.Module):
    def __init__(self, network, name):
        super().__init__()
        self.model, self._forward, self._name = network.model, network.forward, name

    def forward(self, pixels):
        return self._forward(pixels)[self._name].float()


def runners(module, pixels, folder):
    exact, quantised = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
    torch.onnx.export(module.eval(), (pixels,), exact, input_names=["pixels"], dynamo=False)
    quantize_dynamic(
        exact, quantised, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True
    )
    options, feed = onnxruntime.SessionOptions(), {"pixels": pixels.numpy()}
    options.intra_op_num_threads = 1
    sessions = [onnxruntime.InferenceSession(path, options) for path in (exact, quantised)]
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    compiled = openvino.Core().compile_model(exact, "CPU", settings)
    return {
        "torch": lambda: module(pixels).numpy(),
        "ONNX Runtime": lambda: sessions[0].run(None, feed)[0],
        "OpenVINO": lambda: compiled(feed)[0],
        "ONNX Runtime, int8": lambda: sessions[1].run(None, feed)[0],
    }


def cosine(these, those):
    lengths = np.linalg.norm(these, axis=-1) * np.linalg.norm(those, axis=-1)
    return float(np.mean((these * those).sum(axis=-1) / lengths))


def main():
    torch.set_num_threads(1)  # as in a run, which gives each core an image of its own
    warnings.simplefilter("ignore")  # the exporter's
    image = photos.decode_photo(min(data_folder("images/voc07/JPEGImages").iterdir()))
    print_header("Network", "Runtime", "Seconds", "Times as fast as torch", "Cosine")
    for title, (stage, output) in STAGES.items():
        network = stage.load("cpu")
        with tempfile.TemporaryDirectory() as folder:
            runs = runners(OneOutput(network, output), network.prepare(image)[None], folder)
        outputs = {name: run() for name, run in runs.items()}
        turns = [{name: timed(run)[1] for name, run in runs.items()} for _ in range(N_TURNS)]
        seconds = {name: min(turn[name] for turn in turns) for name in runs}
        for name in runs:
            ratio, alike = seconds["torch"] / seconds[name], cosine(outputs["torch"], outputs[name])
            print_row(title, name, f"{seconds[name]:.2f}", f"{ratio:.2f}", f"{alike:.3f}")


if __name__ == "__main__":
    main()
