"""Checks each N.onnx in a directory, runs it on the inputs in N.json, and prints a list of the outputs or errors."""

import json
import pathlib
import sys

import numpy
import onnx
import onnxruntime

onnxruntime.set_default_logger_severity(4)


def run(path):
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path)
    given = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    inputs = {}
    for expected in session.get_inputs():
        array = numpy.array(given[expected.name], dtype=object if expected.type == "tensor(string)" else numpy.float64)
        inputs[expected.name] = array.reshape(0, 1) if array.ndim < len(expected.shape) else array
    try:
        outputs = {
            o.name: array.tolist() for o, array in zip(session.get_outputs(), session.run(None, inputs), strict=True)
        }
    except Exception as error:
        return {"error": str(error)}
    if session.get_outputs()[0].type == "tensor(string)":
        outputs["labels"] = outputs.pop("prediction")
    return outputs


print(json.dumps([run(path) for path in sorted(pathlib.Path(sys.argv[1]).glob("*.onnx"))]))
