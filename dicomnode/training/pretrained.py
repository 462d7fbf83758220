"""ImageNet weights for the encoder, fetched only when a network is trained from nothing."""

import re

from safetensors.torch import load_file
from torch import nn

from dicomnode.errors import DicomnodeError
from dicomnode.inference.network import PyramidNet

ENCODER = "timm/mobilenetv3_large_100.ra_in1k"
_ORDER = ("conv_stem", "conv_pw", "bn1", "conv_dw", "bn2", "se.conv_reduce", "se.conv_expand", "conv_pwl", "bn3")
_FIRST_BLOCK_ORDER = ("conv_dw", "bn1", "conv_pw", "bn2")


def load_pretrained_encoder(network: PyramidNet) -> None:
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise DicomnodeError("Training from scratch needs the train extra: pip install '.[train]'") from error
    weights = load_file(hf_hub_download(ENCODER, "model.safetensors"))
    blocks = sorted({match[0] for name in weights if (match := re.match(r"blocks\.[0-5]\.\d\.", name))})
    for prefix, layer in zip(["", *blocks], network.encoder, strict=True):
        order = _FIRST_BLOCK_ORDER if prefix == blocks[0] else _ORDER
        sources = [prefix + name for name in order if f"{prefix}{name}.weight" in weights]
        modules = [m for m in layer.modules() if isinstance(m, nn.Conv2d | nn.BatchNorm2d | nn.Linear)]
        for source, module in zip(sources, modules, strict=True):
            for name, target in module.state_dict().items():
                value = weights[f"{source}.{name}"]
                # A grey picture is the same in all three colours.
                is_grey_stem = value.numel() != target.numel()
                target.copy_(value.sum(1, keepdim=True) if is_grey_stem else value.reshape(target.shape))
