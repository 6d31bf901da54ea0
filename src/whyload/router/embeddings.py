"""Compare a prompt with skills by meaning, through an ONNX sentence model. Needs the extra."""

import json
import os
from collections.abc import Sequence
from functools import cache, lru_cache
from hashlib import blake2b
from typing import Any

from whyload.errors import WhyloadError
from whyload.router.exclusions import split_exclusions

try:
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer
except ImportError as error:
    raise WhyloadError(
        f"routing with a model needs the embeddings extra, and {error.name} is missing",
        hint="install it with: pip install 'whyload[embeddings]'",
    ) from error

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

# The quantized weights are a quarter of the size, and quicker to load and to run.
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MODEL_HINT = (
    f"give a Hugging Face name such as {DEFAULT_MODEL}, or a folder, "
    "that has tokenizer.json and model.onnx or onnx/model.onnx"
)
_MOST_TOKENS = 256
_PASSAGE_LENGTH, _PASSAGES = 1000, 4
_MOST_THREADS = 4

Vector = Any  # a numpy array


def embed_skills(
    skills: Sequence[tuple[str, str, str]], model: str, previous: dict[str, Any] | None
) -> dict[str, Any]:
    """Build the index's "embeddings". An unchanged skill keeps its vector from `previous`."""
    if model == "default":
        model = DEFAULT_MODEL
    elif os.path.isdir(model):
        model = os.path.abspath(model)
    encoder = _encoder(model)
    known = {}
    if previous and previous["model"] == model:
        known = dict(zip(previous["digests"], previous["vectors"], strict=True))
    digests = [blake2b(ascii(skill).encode(), digest_size=16).digest() for skill in skills]
    vectors = [
        known.get(digest) or _embed_skill(encoder, *skill).astype("<f2").tobytes()
        for digest, skill in zip(digests, skills, strict=True)
    ]
    return {"model": model, "digests": digests, "vectors": vectors}


def similarities(embeddings: dict[str, Any], text: str) -> list[float]:
    """List the cosine between the text and each skill."""
    query = _encoder(embeddings["model"]).embed(text)
    vectors = embeddings["vectors"]
    skills = np.frombuffer(b"".join(vectors), "<f2").reshape(len(vectors), -1)
    if skills.shape[1] != len(query):
        raise WhyloadError(
            f"the model {embeddings['model']} has changed since the skills were indexed",
            hint="delete whyload's cache",
        )
    cosines: list[float] = (skills.astype("f4") @ query).tolist()
    return cosines


class _Encoder:
    def __init__(self, tokenizer_file: str, weights_file: str) -> None:
        with open(tokenizer_file, encoding="utf-8") as file:
            # Turned off here, because the calls that do it differ between releases of tokenizers.
            settings = json.load(file) | {"padding": None, "truncation": None}
        tokenizer = Tokenizer.from_str(json.dumps(settings))
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = min(max((os.cpu_count() or 1) // 2, 1), _MOST_THREADS)
        options.log_severity_level = 3  # errors only
        self._session = onnxruntime.InferenceSession(
            weights_file, options, providers=["CPUExecutionProvider"]
        )
        self.embed = lru_cache(maxsize=4096)(self._embed)
        self.embed("test")  # a model of another kind fails now, and not on a prompt

    def _embed(self, text: str) -> Vector:
        *tokens, closing = self._tokenizer.encode(text.encode(errors="replace").decode()).ids
        ids = np.array([[*tokens[: _MOST_TOKENS - 1], closing]], dtype=np.int64)
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {wanted.name: offered[wanted.name] for wanted in self._session.get_inputs()}
        output = self._session.run(None, inputs)[0][0]
        return _unit(output.mean(axis=0) if output.ndim == 2 else output)


def _embed_skill(encoder: _Encoder, name: str, description: str, body: str) -> Vector:
    """Name, purpose and body count alike. Exclusions are left out: they would attract."""
    title = name.replace("-", " ").replace("_", " ")
    vector = encoder.embed(title) + encoder.embed(f"{title}: {split_exclusions(description)[0]}")
    body = body.strip()[: _PASSAGES * _PASSAGE_LENGTH]
    passages = [body[at : at + _PASSAGE_LENGTH] for at in range(0, len(body), _PASSAGE_LENGTH)]
    if passages:
        vector = vector + _unit(sum(map(encoder.embed, passages)))
    return _unit(vector)


def _unit(vector: Vector) -> Vector:
    return vector / (np.linalg.norm(vector) or 1)


@cache
def _encoder(model: str) -> _Encoder:
    try:
        return _Encoder(_find(model, ["tokenizer.json"]), _find(model, _WEIGHTS))
    except WhyloadError:
        raise
    except Exception as error:  # the three libraries share no narrower base class
        details = str(error).splitlines()[:1]
        raise WhyloadError(f"cannot load the model {model}", _MODEL_HINT, details) from error


def _find(model: str, names: Sequence[str]) -> str:
    """Return the path of the first of these files that the model has."""
    if os.path.isdir(model):
        paths = (os.path.join(model, name) for name in names)
        path = next(filter(os.path.isfile, paths), None)
    else:
        # The cache first, so that a prompt never waits for the network once the model is here.
        path = _from_hub(model, names, offline=True) or _from_hub(model, names, offline=False)
    if path is None:
        raise WhyloadError(f"cannot find {names[-1]} for the model {model}", _MODEL_HINT)
    return path


def _from_hub(model: str, names: Sequence[str], offline: bool) -> str | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    for name in names:
        try:
            return str(hf_hub_download(model, name, local_files_only=offline))
        except EntryNotFoundError:
            continue
    return None
