import copy
import sys
from pathlib import Path

import pytest

import naught
import naught.distributed as dist
from distributed.support import LAUNCH, assert_close, on_ranks, run

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("ranks", [2, 3])
@on_ranks()
def test_spread_experts_match_one_process(ranks):
    sys.path.insert(0, str(EXAMPLES))
    from mixture_of_experts import UNSCORED, LanguageModel, make_batch
    from spread_experts import loss_of, spread

    naught.set_default_dtype("float64")
    naught.seed(0)
    alone = LanguageModel(width=16, experts=4)
    layers = copy.deepcopy(alone)
    model = spread(layers)
    optimizers = [
        naught.optimizer.AdamW(1e-2, epsilon=1e-4, parameters=each.parameters())
        for each in (model, alone)
    ]
    loads = []
    for size, answered in [(16, 1), (1, 1), (8, 0), (2, 1), (16, 0.5), (1, 1), (16, 1)]:
        text, labels = make_batch(size, answered)
        scored = labels != UNSCORED
        wanted = naught.nn.functional.cross_entropy(alone(text, scored)[0], labels[scored], empty=0)
        found, load = loss_of(model, text, labels)
        assert_close(found.detach(), wanted.detach())
        for loss, optimizer in zip((found, wanted), optimizers, strict=True):
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        dist.all_gather_object(each_rank := [], load)
        loads.append(each_rank)
    assert any(min(each) == 0 < max(each) for each in loads) and [0] * ranks in loads

    alone.mixture.experts = naught.nn.LayerList(
        alone.mixture.experts[index] for index in layers.mixture.indices
    )
    weights = alone.state_dict()
    for name, found in model.state_dict().items():
        assert_close(found.detach(), weights[name].detach())


def test_the_example_runs():
    status, output = run(
        [*LAUNCH, "--nproc_per_node=2", EXAMPLES / "spread_experts.py", "--steps=3"]
    )
    assert status == 0 and output.count("of 3 steps") == 2, output
