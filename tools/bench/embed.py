"""Embeds glosses of WordNet's nouns (Princeton University) with all-MiniLM-L6-v2 (Reimers and Gurevych)."""

import sys

import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"
LAYERS = [2, 3, 4]  # besides the last, which is the model's output
# The ten largest lexicographer files. Concrete: animal, artifact, person, plant, substance. Abstract: act, attribute,
# cognition, communication, state.
CATEGORIES = [5, 6, 18, 20, 27, 4, 7, 9, 10, 26]
BATCH_SIZE = 64


def read_glosses(path: str, row_count: int) -> list[tuple[int, str]]:
    """Returns a seeded sample of definitions, each with the index of its category."""
    rows = []
    with open(path, encoding="ascii") as file:
        for line in file:
            if not line.startswith(" ") and (category := int(line.split()[1])) in CATEGORIES:
                rows.append((CATEGORIES.index(category), line.partition("| ")[2].partition(";")[0].strip()))
    return [rows[i] for i in np.random.default_rng(0).permutation(len(rows))[:row_count]]


def create_session() -> onnxruntime.InferenceSession:
    """Loads the model, with the hidden states of LAYERS as further outputs."""
    model = onnx.load(hf_hub_download(MODEL, "onnx/model.onnx"))
    for layer in LAYERS:
        name = f"/encoder/layer.{layer}/output/LayerNorm/Add_1_output_0"
        model.graph.output.append(onnx.helper.make_empty_tensor_value_info(name))
    return onnxruntime.InferenceSession(model.SerializeToString())


def write_embeddings(source: str, row_count: int, destination: str) -> None:
    """Writes float32 rows: the category, then the mean over the tokens of the last layer and of each of LAYERS."""
    rows = read_glosses(source, row_count)
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    session = create_session()
    table = np.zeros((len(rows), 1 + 384 * (1 + len(LAYERS))), dtype="<f4")
    table[:, 0] = [category for category, _ in rows]
    order = np.argsort([len(text) for _, text in rows])  # similar lengths need less padding
    for start in range(0, len(rows), BATCH_SIZE):
        batch = order[start : start + BATCH_SIZE]
        encodings = tokenizer.encode_batch([rows[i][1] for i in batch])
        tokens, mask = np.array([e.ids for e in encodings]), np.array([e.attention_mask for e in encodings])
        inputs = {"input_ids": tokens, "attention_mask": mask, "token_type_ids": np.zeros_like(tokens)}
        states = np.concatenate(session.run(None, inputs), axis=2)
        table[batch, 1:] = np.einsum("rtf,rt->rf", states, (mask / mask.sum(axis=1, keepdims=True)).astype("f4"))
    table.tofile(destination)


write_embeddings(sys.argv[1], int(sys.argv[2]), sys.argv[3])
