"""`python -m naught`, against plain Python and the installed Paddle."""

import json
import subprocess
import sys

import numpy as np
import pytest

TRAINING = """
import json

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.nn.initializer import Assign
from paddle.nn.utils import parameters_to_vector

rng = np.random.default_rng(0)

def draw(*shape):
    return rng.normal(size=shape).astype("float32")

class Cube(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**3

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensor()
        return grad * 3 * x**2

class TinyMLP(nn.Layer):
    def __init__(self):
        super().__init__()
        slow = paddle.ParamAttr(initializer=Assign(draw(5, 8)), learning_rate=0.5)
        self.body = nn.Sequential(nn.Linear(5, 8, slow), nn.Tanh())
        self.heads = nn.LayerList(nn.Linear(8, 3, Assign(draw(8, 3)), i == 0) for i in range(2))
        self.gain = self.create_parameter([3], default_initializer=nn.initializer.Constant(1))
        self.register_buffer("shift", paddle.to_tensor(draw(3)))
        self.scratch = paddle.zeros([1])
        self.same_body = self.body

    def forward(self, x):
        hidden = Cube.apply(self.body(x))
        return sum(head(hidden) for head in self.heads) * self.gain + self.shift

model = TinyMLP()
x, target = paddle.to_tensor(draw(16, 5)), F.softmax(paddle.to_tensor(draw(16, 3)))
groups = [
    {"params": model.body.parameters(), "weight_decay": 0.1},
    {"params": model.heads.parameters(), "learning_rate": 2.0},
]
losses = []
for parameters in lambda: model.parameters(), lambda: groups:
    optimizer = paddle.optimizer.SGD(0.05, parameters(), weight_decay=0.01)
    for _ in range(5):
        out = model(x)
        loss = nn.KLDivLoss("batchmean")(F.log_softmax(out), target) + nn.L1Loss()(out, target)
        loss.backward()
        optimizer.step()
        optimizer.clear_grad()
        losses.append(loss.item())

print(json.dumps({
    "library": paddle.__name__,
    "numbers": losses + parameters_to_vector(model.parameters()).tolist(),
    "text": {
        "repr": repr(model),
        "state": list(model.state_dict()),
        "parameters": [(key, each.name) for key, each in model.named_parameters()],
        "buffers": [key for key, _ in model.named_buffers()],
        "layers": [(key, each.full_name()) for key, each in model.named_sublayers()],
    },
}))
"""

SURROUNDINGS = """
import os, sys
import __main__
print(sys.argv, sys.path[0], __name__, __file__, vars(__main__) is globals())
sys.exit(3)
"""


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder where `source` is the file app/program.py."""

    def run(source, *arguments):
        (tmp_path / "app").mkdir(exist_ok=True)
        (tmp_path / "app" / "program.py").write_text(source)
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)

    return run


def output_of(run):
    assert run.returncode == 0, run.stderr
    return run.stdout.splitlines()[-1]


def test_one_program_trains_alike_on_paddle_and_on_naught(python):
    theirs = json.loads(output_of(python(TRAINING, "app/program.py")))
    ours = json.loads(output_of(python(TRAINING, "-m", "naught", "app/program.py")))
    assert (theirs["library"], ours["library"]) == ("paddle", "naught")
    assert ours["text"] == theirs["text"]
    np.testing.assert_allclose(ours["numbers"], theirs["numbers"], rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("target", [["app/program.py"], ["-m", "app.program"]])
def test_the_program_sees_what_plain_python_shows_it(python, target):
    plain = python(SURROUNDINGS, *target, "-m", "--help")
    ours = python(SURROUNDINGS, "-m", "naught", *target, "-m", "--help")
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)
    assert plain.returncode == 3


def test_a_safe_path_stays_safe(python, tmp_path):
    source = "import paddle, sys; print(paddle.__name__, *sys.path)"
    output = output_of(python(source, "-P", "-m", "naught", "app/program.py"))
    assert output.startswith("naught ")
    assert str(tmp_path) not in output


def test_submodules_are_naughts_own_objects(python):
    source = """
import paddle.nn.functional, paddle.utils.dlpack as dlpack, naught
from paddle.nn.loss import L1Loss
from paddle.optimizer import SGD
assert paddle is naught and dlpack is naught.utils.dlpack
assert L1Loss is naught.nn.L1Loss and SGD is naught.optimizer.SGD
print(paddle.nn.functional.__spec__.name)
"""
    assert output_of(python(source, "-m", "naught", "app/program.py")) == "naught.nn.functional"


def test_a_spawned_process_gets_naught_too(python):
    source = """
import multiprocessing, paddle
def library():
    return paddle.__name__
if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.apply(library))
"""
    assert output_of(python(source, "-m", "naught", "app/program.py")) == "naught"


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("import paddle.hub", "ModuleNotFoundError: naught lacks the module 'paddle.hub'"),
        ("from paddle import hub", "ImportError: cannot import name 'hub' from 'naught'"),
        ("import paddle; paddle.nn.X", "AttributeError: module 'naught.nn' has no attribute 'X'"),
    ],
)
def test_a_missing_name_says_that_naught_lacks_it(python, source, error):
    run = python(source, "-m", "naught", "app/program.py")
    assert run.returncode == 1
    assert error in run.stderr


@pytest.mark.parametrize(
    ("arguments", "message"), [([], "usage"), (["-m"], "usage"), (["absent.py"], "absent.py")]
)
def test_a_bad_command_line_exits_with_2(python, arguments, message):
    run = python("", "-m", "naught", *arguments)
    assert run.returncode == 2
    assert message in run.stderr
