"""What the scripts here share. They are plain Paddle: SCRIPT START HALFWAY FIRST_STEP.

Training runs from the checkpoint START, which is made if it is not there, up to step 20. It leaves
the checkpoint HALFWAY before step 10, and prints the losses.
"""

import json
import os
import sys

import numpy as np
import paddle


def save(model, optimizer, path):
    paddle.save(model.state_dict(), f"{path}.pdparams")
    paddle.save(optimizer.state_dict(), f"{path}.pdopt")


def train(model, optimizer, make_batch, schedule=None):
    start, halfway, first_step = sys.argv[1:]
    if not os.path.exists(f"{start}.pdparams"):
        save(model, optimizer, start)
    missing, unexpected = model.set_state_dict(paddle.load(f"{start}.pdparams"))
    assert not missing and not unexpected
    optimizer.set_state_dict(paddle.load(f"{start}.pdopt"))

    def loss_at(step):
        inputs, labels = map(paddle.to_tensor, make_batch(np.random.default_rng(step)))
        return paddle.nn.functional.cross_entropy(model(inputs), labels)

    losses = []
    for step in range(int(first_step), 20):
        if step == 10:
            save(model, optimizer, halfway)
        loss = loss_at(step)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        if schedule:
            schedule.step()
        losses.append(loss.item())
    model.eval()
    print(json.dumps({"library": paddle.__name__, "losses": [*losses, loss_at(20).item()]}))
