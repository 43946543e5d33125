"""Trains a small classifier on scikit-learn's digits.

Beside the labels, the model learns from its own confident answers: where it is sure about a clean
image, it should say the same about a noisy copy. Early on it is sure about nothing, so that loss is
taken over an empty batch. No line below has to care.
"""

import argparse

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from tqdm import trange

import naught as paddle
import naught.nn.functional as F
from naught import nn

EPOCHS = 60
BATCH_SIZE = 32
CONFIDENT = 0.95
NOISE = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", help="cpu (the default), gpu or opencl")
    paddle.set_device(parser.parse_args().device)
    paddle.seed(0)

    pixels, digits = load_digits(return_X_y=True)
    parts = train_test_split((pixels / 16).astype("float32"), digits, random_state=0)
    train_images, test_images, train_labels, test_labels = map(paddle.to_tensor, parts)

    model = nn.Sequential(nn.Linear(64, 128), nn.ReLU(), nn.Linear(128, 10), nn.LogSoftmax())
    optimizer = paddle.optimizer.SGD(learning_rate=0.2, parameters=model.parameters())

    kept_per_step = []
    progress = trange(EPOCHS, desc="training", unit="epoch")
    for _ in progress:
        order = paddle.randperm(len(train_images))
        for start in range(0, len(order) - BATCH_SIZE + 1, BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            images = train_images[batch]
            log_probs = model(images)
            loss = F.kl_div(log_probs, F.one_hot(train_labels[batch], 10), "batchmean")

            teacher = log_probs.detach().exp()
            confident = teacher.max(axis=1) > CONFIDENT
            kept = images[confident]
            student = model(kept + NOISE * paddle.randn(kept.shape))
            loss += F.kl_div(student, teacher[confident], "batchmean", empty=0)

            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
            kept_per_step.append(len(kept))
        progress.set_postfix(loss=f"{loss:.3f}", confident=f"{len(kept)}/{len(batch)}")

    with paddle.no_grad():
        accuracy = (model(test_images).argmax(axis=1) == test_labels).astype("float32").mean()
    weights = nn.utils.parameters_to_vector(model.parameters())
    print(f"device:            {paddle.get_device()}")
    print(f"SIMD target:       {paddle.cpu.get_simd_target()}")
    print(f"empty steps:       {kept_per_step.count(0)} of {len(kept_per_step)}")
    print(f"NaN weights:       {int(weights.isnan().sum())} of {weights.size}")
    print(f"held-out accuracy: {accuracy:.2%}")


if __name__ == "__main__":
    main()
