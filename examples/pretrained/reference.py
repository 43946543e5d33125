"""Writes inputs, and what Hugging Face's transformers on PyTorch makes of them, to an .npz file."""

import re
import sys

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import AutoTokenizer, GPT2LMHeadModel, ResNetConfig, ResNetForImageClassification

PROMPT = "The best thing about an empty tensor is that"
# From timm's names to those of transformers. timm itself would need torchvision.
RENAMINGS = (
    (r"^conv1", "resnet.embedder.embedder.convolution"),
    (r"^bn1", "resnet.embedder.embedder.normalization"),
    (r"^layer(\d)", lambda match: f"resnet.encoder.stages.{int(match[1]) - 1}.layers"),
    (r"conv(\d)", lambda match: f"layer.{int(match[1]) - 1}.convolution"),
    (r"bn(\d)", lambda match: f"layer.{int(match[1]) - 1}.normalization"),
    (r"downsample\.0", "shortcut.convolution"),
    (r"downsample\.1", "shortcut.normalization"),
    (r"^fc", "classifier.1"),
)


def renamed(key: str) -> str:
    for pattern, replacement in RENAMINGS:
        key = re.sub(pattern, replacement, key)
    return key


def classify() -> dict[str, torch.Tensor]:
    sizes = {"hidden_sizes": [64, 128, 256, 512], "depths": [2] * 4, "num_labels": 1000}
    model = ResNetForImageClassification(ResNetConfig(layer_type="basic", **sizes)).eval()
    state = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    model.load_state_dict({renamed(key): value for key, value in state.items()})
    # Noise at four scales, from single pixels to broad patches.
    noises = (torch.randn(1, 3, side, side) for side in (224, 56, 14, 4))
    images = torch.cat([torch.nn.functional.interpolate(noise, 224) for noise in noises])
    return {"images": images, "image_logits": model(images).logits}


def continue_text() -> dict[str, torch.Tensor]:
    model = GPT2LMHeadModel.from_pretrained("distilbert/distilgpt2").eval()
    prompt = AutoTokenizer.from_pretrained("distilbert/distilgpt2")(PROMPT, return_tensors="pt")
    text = model.generate(**prompt, max_new_tokens=30, do_sample=False, pad_token_id=0)
    return {"prompt": prompt.input_ids[0], "text": text[0], "text_logits": model(text).logits}


if __name__ == "__main__":
    torch.manual_seed(0)
    with torch.no_grad():
        np.savez(sys.argv[1], **classify(), **continue_text())
