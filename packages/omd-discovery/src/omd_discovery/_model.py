"""Which embedding model is wanted and where its files are. Nothing here loads it."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import attrs

from omd_contracts.files import file_digest
from omd_core import App, OmdError, describe, digest

if TYPE_CHECKING:
    from ._encoder import Encoder

TOKENIZER = "tokenizer.json"
FOLDER_VARIABLE = "OMD_SEARCH_MODEL_DIR"


@attrs.frozen
class DiscoverySettings:
    model: Literal["english", "multilingual", "none"] = describe(
        "The model that ranks by meaning; none ranks by words alone.", default="english"
    )
    model_folder: str = describe(
        "A folder that holds the model, used in place of the download cache.", default=""
    )


@attrs.frozen
class Pin:
    """``files`` maps each path in the hub's repository to its SHA-256."""

    repository: str
    revision: str
    files: Mapping[str, str]


PINS = {
    "english": Pin(
        "Xenova/all-MiniLM-L6-v2",
        "751bff37182d3f1213fa05d7196b954e230abad9",
        {
            TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
            "onnx/model_quantized.onnx": (
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
            ),
        },
    ),
    "multilingual": Pin(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            TOKENIZER: "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8",
            "onnx/model_quint8_avx2.onnx": (
                "98a01d88b7de996cdea58c32ca71208c09968d143798814b2ea09d3439dc334f"
            ),
        },
    ),
}


@attrs.frozen
class ModelFiles:
    """A model's folder. What is in one that the user ``named`` need not match the pin."""

    name: str
    folder: Path
    named: bool

    @classmethod
    def wanted(cls, app: App) -> ModelFiles | None:
        settings = app.settings.get("discovery", DiscoverySettings)
        if settings.model == "none":
            return None
        if named := settings.model_folder or app.environ.get(FOLDER_VARIABLE):
            folder = Path(app.home.user, named[2:]) if named.startswith("~/") else Path(named)
            if not folder.is_absolute():
                raise OmdError(f"The search model's folder, {named}, must be an absolute path.")
            return cls(settings.model, folder, named=True)
        revision = PINS[settings.model].revision[:12]
        folder = app.home.downloads / "models" / f"{settings.model}-{revision}"
        return cls(settings.model, folder, named=False)

    @property
    def pin(self) -> Pin:
        return PINS[self.name]

    @property
    def weights(self) -> Path:
        pinned = self.folder / next(name for name in self.pin.files if name != TOKENIZER)
        others = (self.folder / pinned.name, self.folder / "onnx/model.onnx")
        found = (path for path in (pinned, *others, self.folder / "model.onnx") if path.is_file())
        return next(found, pinned) if self.named else pinned

    @property
    def tokenizer(self) -> Path:
        return self.folder / TOKENIZER

    @property
    def present(self) -> bool:
        return self.weights.is_file() and self.tokenizer.is_file()

    def verify(self) -> str:
        """A digest that identifies the model. A download that differs from its pin raises."""
        digests = {file_digest(self.weights), file_digest(self.tokenizer)}
        if not self.named and digests != set(self.pin.files.values()):
            raise OmdError(f"The search model in {self.folder} does not match its pinned digest.")
        return digest(" ".join([self.name, *sorted(digests)]))


class Model:
    """The process's encoder, loaded by the first search that finds its files in place."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._lock = threading.Lock()
        self.loaded: Encoder | None = None
        self.problem = ""

    def load(self) -> Encoder | None:
        """``None`` leaves the search to words alone; ``problem`` says if something is broken."""
        with self._lock:
            if self.loaded is None and not self.problem:
                try:
                    files = ModelFiles.wanted(self._app)
                    if files is not None and files.present:
                        from ._encoder import Encoder

                        self.loaded = Encoder(files, self._app.home.cache)
                        self._app.on_close(self.loaded.close)
                except Exception as error:
                    self.problem = f"The search model cannot be used: {error}"
            return self.loaded
