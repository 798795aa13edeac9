"""Run an exported detector in ONNX Runtime. This file needs no torch."""

from typing import Any

from numpy.typing import NDArray

from cliquekit._io.errors import InputError, require_extra

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_ONLY_FATAL = 4  # a log level. Errors need no log, as they are raised too.
# A serialised ONNX model whose graph has only the output "scene". Protobuf merges messages that
# follow each other, so appending it to a file makes that inner tensor a fifth output.
_SCENE_OUTPUT = b"\x3a\x09\x62\x07\x0a\x05scene"


class Session:
    """An exported detector that is loaded into ONNX Runtime."""

    def __init__(self, graph: bytes, device: str, n_threads: int | None = None) -> None:
        """Load the content of an ONNX file. Without `n_threads`, a run takes every core."""
        error_message = (
            "another tool has removed the ONNX file's tensor 'scene'. Export the model again"
        )
        self._session = _open_session(graph + _SCENE_OUTPUT, device, n_threads, error_message)

    def run(self, pixels: NDArray[Any]) -> list[NDArray[Any]]:
        """Detect in a uint8 image. Return `xyxy`, `scores`, `classes`, `present` and the scene."""
        return [*self._session.run(None, {"image": pixels})]


def read_metadata(graph: bytes) -> dict[str, str]:
    """Return the metadata of any ONNX file's content, even if it is not a detector."""
    session = _open_session(graph, "cpu", 1, "not an ONNX file, or a damaged one")
    return dict(session.get_modelmeta().custom_metadata_map)


def _open_session(graph: bytes, device: str, n_threads: int | None, error_message: str) -> Any:
    """Load an ONNX file's content, or raise InputError with `error_message` if that fails."""
    with require_extra("runtime"):
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = n_threads or 0, _ONLY_FATAL
    providers = _choose_providers(device, _CUDA in onnxruntime.get_available_providers())
    try:
        return onnxruntime.InferenceSession(graph, options, providers)
    except Exception as error:  # its errors share no narrower class
        raise InputError(error_message) from error


def _choose_providers(device: str, has_cuda: bool) -> list[Any]:
    """Return the execution providers for a device, or raise InputError if there is none."""
    kind, _, number = device.partition(":")
    if kind in ("auto", "cuda") and has_cuda:
        return [(_CUDA, {"device_id": number or "0"}), _CPU]
    if kind not in ("auto", "cpu"):
        raise InputError(
            f"ONNX Runtime cannot use the device {device!r}; try 'cpu' or 'auto'. For CUDA, "
            "install onnxruntime-gpu in place of onnxruntime"
        )
    return [_CPU]
