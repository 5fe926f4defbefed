"""Embeds with all-MiniLM-L6-v2. Needs onnxruntime, tokenizers 1 and huggingface_hub."""

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

_MODEL = "Xenova/all-MiniLM-L6-v2"
_tokenizer = Tokenizer.from_file(hf_hub_download(_MODEL, "tokenizer.json")).compile()
_session = InferenceSession(hf_hub_download(_MODEL, "onnx/model.onnx"))


def embed(texts):
    encodings = _tokenizer.encode_batch(texts)
    ids, mask = np.array([e.ids for e in encodings]), np.array([e.attention_mask for e in encodings])
    inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
    tokens = _session.run(None, inputs)[0]
    return ((tokens * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)).tolist()
