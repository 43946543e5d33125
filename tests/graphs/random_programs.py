"""Writes random programs as Python source, so that a failure shows one that can be run by hand.

A shape is a tuple of names: "1", or one that stands for the same size wherever it appears.
"""

import math
import random
from itertools import zip_longest

# The last one takes no gradient, and may be written.
INPUTS = {"x0": ("a", "b"), "x1": ("b",), "x2": ("a", "1"), "x3": (), "state": ("a", "b")}
LONGEST = {"1": 1, "2": 2, "a": 130, "b": 35}
MOST_ELEMENTS = 30_000

UNARY = (
    "naught.tanh({x})",
    "naught.sin({x})",
    "F.sigmoid({x})",
    "naught.exp(-{x} * {x})",
    "naught.log1p({x} ** 2)",
    "naught.rsqrt({x}.square() + 1)",
    "1.5 - {x} * 0.5",
    "{x}.clone()",
    "{x}.detach()",
    "{x} * {x}.detach()",
    "{x} + naught.rand({x}.shape, {x}.dtype)",
)
BINARY = ("{x} + {y}", "{x} - {y}", "{x} * naught.tanh({y})", "{x} / ({y} * {y} + 1)")
# These jump, so a last bit may change the result. Only float64 makes that rare enough.
ABRUPT_UNARY = (
    "{x}.cast('float16').cast({x}.dtype)",
    "({x}.cast('bfloat16') * 3 + 1).cast({x}.dtype)",
    "{x} + ({x}.clip(-9, 9) * 7.3).cast('int8').cast({x}.dtype) / 8",
    "{x} * ({x} > 0.1).cast({x}.dtype)",
    "F.relu({x} - 0.1)",
    "{x}.clip(-0.7, 0.9)",
)
ABRUPT_BINARY = ("naught.where({x} > {y} + 0.1, {x}, {y})", "naught.maximum({x}, {y} + 0.1)")
# These need an axis, {k}, and keep the shape.
ALONG = (
    "{x}.flip({k})",
    "{x}.cumsum({k}) / ({x}.shape[{k}] + 1)",
    "F.softmax({x}, {k})",
    "{x} - {x}.mean({k}, keepdim=True)",
    "{x} * ({x}.shape[{k}] % 3 - 1) + {x}.shape[{k}] // 2 / 16",
    "{x} * ({x}.shape[{k}] + 1) ** -0.5",
    "{x} + naught.ones({x}.shape, {x}.dtype)",
)
REDUCTIONS = (
    "{x}.sum({k}, keepdim={keep}) / 8",
    "{x}.mean({k}, keepdim={keep}, empty=0.0)",
    "({x} * {x}).mean({k}, keepdim={keep}, empty=1.0)",
    "{x}.amax({k}, keepdim={keep}, initial=-0.3)",
)
# These write {v}, or its view {w}.
WRITES = (
    "{v}.add_({x})",
    "{v}.scale_(0.5, 1.0)",
    "{v} *= {x}",
    "{w}.tanh_()",
    "{w} -= 0.25",
    "{v}[{index}] = 0.5",
    "{v}[{index}] = {x}[{index}] * 2",
)


def broadcast(left, right):
    pairs = list(zip_longest(reversed(left), reversed(right), fillvalue="1"))[::-1]
    if any(a != b and "1" not in (a, b) for a, b in pairs):
        return None
    return tuple(b if a == "1" else a for a, b in pairs)


class Writer:
    def __init__(self, seed, abrupt):
        self.random = random.Random(seed)
        self.abrupt = abrupt
        self.shapes = dict(INPUTS)
        self.longest = dict(LONGEST)
        self.lines = []
        # A copy, since a gradient that had saved `state` would fail once it is written.
        self.define("state + 0", self.shapes.pop("state"))

    def define(self, expression, shape):
        name = f"v{len(self.shapes)}"
        self.lines.append(f"{name} = {expression}")
        self.shapes[name] = tuple(shape)
        return name

    def pick(self, fits=lambda shape: True):
        """A value and its shape; mostly a recent one, so that chains form."""
        names = [name for name, shape in self.shapes.items() if fits(shape)]
        name = self.random.choice(names[-2:] if self.random.random() < 0.6 else names)
        return name, self.shapes[name]

    def pick_axis(self):
        x, shape = self.pick(len)
        return x, shape, self.random.randrange(len(shape))

    def elements(self, shape):
        return math.prod(self.longest[size] for size in shape)

    def is_small(self, shape):
        return shape is not None and self.elements(shape) <= MOST_ELEMENTS

    def fresh_size(self, *bounds):
        """A name for a size that is at most the product of some others."""
        name = f"n{len(self.longest)}"
        self.longest[name] = self.elements(bounds)
        return name

    def unary(self):
        x, shape = self.pick()
        self.define(self.random.choice(UNARY + ABRUPT_UNARY * self.abrupt).format(x=x), shape)

    def binary(self):
        x, shape = self.pick()
        y, other = self.pick(lambda other: self.is_small(broadcast(shape, other)))
        template = self.random.choice(BINARY + ABRUPT_BINARY * self.abrupt)
        self.define(template.format(x=x, y=y), broadcast(shape, other))

    def along(self):
        x, shape, k = self.pick_axis()
        self.define(self.random.choice(ALONG).format(x=x, k=k), shape)

    def reduce(self):
        x, shape, k = self.pick_axis()
        keep = self.random.random() < 0.5
        template = self.random.choice(REDUCTIONS if self.abrupt else REDUCTIONS[:-1])
        self.define(
            template.format(x=x, k=k, keep=keep), shape[:k] + ("1",) * keep + shape[k + 1 :]
        )

    def move(self):
        x, shape, k = self.pick_axis()
        size, before = self.fresh_size(*shape), ":, " * k
        resized, doubled = (
            (*shape[:k], self.fresh_size(shape[k], times), *shape[k + 1 :]) for times in "12"
        )
        choices = [
            (f"{x}.transpose({list(range(len(shape)))[::-1]})", shape[::-1]),
            (f"{x}[{before}1:]", resized),
            (f"{x}[{before}::2]", resized),
            (f"{x}[{before}: {x}.shape[{k}] // 2]", resized),
            (f"naught.concat([{x}, {x} * 2], {k})", doubled),
            (f"{x}.flatten()", [size]),
            (f"{x}.reshape([math.prod({x}.shape), 1])", [size, "1"]),
            (f"naught.arange({x}.shape[{k}]).cast({x}.dtype) / 16", [shape[k]]),
        ]
        if len(shape) < 3:
            choices.append((f"{x}.unsqueeze({k})", (*shape[:k], "1", *shape[k:])))
        if len(shape) == 2:
            choices.append((f"naught.tanh({x}.t() @ {x} / 8)", [shape[1]] * 2))
        self.define(*self.random.choice([each for each in choices if self.is_small(each[1])]))

    def mask(self):
        x, shape = self.pick(len) if self.abrupt else ("x0", INPUTS["x0"])
        threshold = self.random.choice((0.1, 99))
        if self.random.random() < 0.5:
            self.define(f"{x}[{x} > {threshold}]", [self.fresh_size(*shape)])
        else:
            rows = f"{x}.sum({list(range(1, len(shape)))})" if len(shape) > 1 else x
            self.define(f"{x}[{rows} > {threshold}]", [self.fresh_size(shape[0]), *shape[1:]])

    def write(self):
        """Reads a value, writes it directly or through a view, and leaves all three in use."""
        x, shape, k = self.pick_axis()
        v = self.define(f"{x} + 1", shape)
        self.define(f"{v} * 2", shape)
        index = ":, " * k + self.random.choice((":1", "1:", "::2"))
        w = self.define(f"{v}[{index}]", (*shape[:k], self.fresh_size(shape[k]), *shape[k + 1 :]))
        self.lines.append(self.random.choice(WRITES).format(v=v, w=w, x=x, index=index))
        self.define(f"{v} - {x}", shape)

    def write_state(self):
        x, _ = self.pick(lambda shape: broadcast(shape, INPUTS["state"]) == INPUTS["state"])
        self.lines.append(f"state.add_({x}.detach())")
        self.define("state + 0", INPUTS["state"])

    def without_gradients(self):
        self.binary()
        self.lines[-1] = f"with naught.no_grad(): {self.lines[-1]}"

    def differentiate(self):
        x, _ = self.pick()
        total = f"(naught.sin({x}).mean(empty=0.0) * naught.sin(x0)).sum()"
        self.define(f"naught.tanh(naught.grad({total}, x0, create_graph=True)[0])", INPUTS["x0"])

    def source(self):
        weights = {
            self.unary: 6,
            self.binary: 7,
            self.along: 2,
            self.reduce: 3,
            self.move: 3,
            self.mask: 1,
            self.write: 1,
            self.write_state: 0.5,
            self.without_gradients: 0.5,
            self.differentiate: 0.3,
        }
        for step in self.random.choices([*weights], weights.values(), k=self.random.randint(3, 24)):
            step()
        names = list(self.shapes)
        outputs = [names[-1], *self.random.choices(names, k=self.random.randint(0, 3))]
        body = [*self.lines, f"return [{', '.join(outputs)}]"]
        return "\n    ".join([f"def program({', '.join(INPUTS)}):", *body])
