"""A model folder: weights, metadata.json, a recipe and a model card."""

import hashlib
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dicomnode.errors import DicomnodeError
from dicomnode.findings import ModelIdentity

ModelKind = Literal["panoramic", "occlusal"]


class Metadata(BaseModel):
    format: Literal[1]
    """Fixes the networks' designs and their preprocessing."""
    kind: ModelKind
    name: str
    version: str
    research_use_only: bool


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    metadata: Metadata

    def weights(self, name: str) -> Path:
        path = self.path / f"{name}.safetensors"
        if not path.is_file():
            raise DicomnodeError(f"The model folder {self.path} lacks {path.name}. Run `dicomnode train` to the end.")
        return path

    def identity(self) -> ModelIdentity:
        digest = hashlib.sha256()
        for path in sorted(self.path.glob("*.safetensors")):
            digest.update(path.read_bytes())
        metadata = self.metadata
        return ModelIdentity(metadata.name, metadata.version, digest.hexdigest(), metadata.research_use_only)


def bundled_path(kind: ModelKind) -> Path:
    return Path(str(files("dicomnode_models") / kind))


def read_model_folder(path: Path) -> ModelFolder:
    try:
        return ModelFolder(path, Metadata.model_validate_json((path / "metadata.json").read_text("utf-8-sig")))
    except (OSError, UnicodeError, ValidationError) as error:
        raise DicomnodeError(f"{path} is not a model folder that this version can read: {error}") from error


def open_model(kind: ModelKind, path: Path | None = None) -> ModelFolder:
    """The model at `path`, or the one that ships with the package."""
    folder = read_model_folder(path or bundled_path(kind))
    if folder.metadata.kind != kind:
        raise DicomnodeError(f"{path} holds a model of kind {folder.metadata.kind}, where {kind} is needed.")
    return folder
