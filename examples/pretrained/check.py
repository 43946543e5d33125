"""Compares the two pretrained models with the file that reference.py wrote."""

import sys

import gpt2
import numpy as np
import resnet

import naught as paddle

TOLERANCE = 1e-3


def agrees(name: str, logits: paddle.Tensor, expected: np.ndarray) -> bool:
    gap = np.abs(logits.numpy() - expected).max()
    print(f"{name}: logits up to {np.abs(expected).max():.0f} differ by at most {gap:.1e}")
    return logits.shape == list(expected.shape) and gap <= TOLERANCE


def main(path: str) -> int:
    expected = np.load(path)
    paddle.set_grad_enabled(False)
    classifier, writer = resnet.pretrained(), gpt2.pretrained()
    images = paddle.to_tensor(expected["images"])
    prompt, text = expected["prompt"], expected["text"]
    text_logits, _ = writer(paddle.to_tensor(text[None]), gpt2.empty_cache())
    ours = [*prompt.tolist(), *gpt2.generate(writer, prompt.tolist(), len(text) - len(prompt))]
    checks = [
        agrees("ResNet-18", classifier(images), expected["image_logits"]),
        agrees("ResNet-18, one image", classifier(images[:1]), expected["image_logits"][:1]),
        agrees("DistilGPT2", text_logits, expected["text_logits"]),
        ours == text.tolist(),
    ]
    print(f"From an empty cache: {gpt2.tokenizer().decode(ours)!r}")
    print(f"The same {len(text)} tokens as PyTorch: {checks[-1]}")
    return int(not all(checks))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
