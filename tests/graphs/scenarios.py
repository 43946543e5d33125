"""Static programs that Paddle and naught both run. Each returns the arrays to compare.

Each is called in static mode, with `program` and `startup` as the default programs.
"""

import numpy as np


def rows(count, columns=3):
    return np.random.default_rng([count, columns]).normal(size=(count, columns)).astype("float32")


def linear(paddle, inputs, outputs):
    initializer = paddle.nn.initializer.Assign(rows(inputs, outputs))
    return paddle.nn.Linear(inputs, outputs, paddle.ParamAttr(initializer=initializer))


def state(program):
    """The parameters' values, in an order that does not depend on their names."""
    return sorted(map(np.array, program.state_dict("param").values()), key=np.shape)


def regression(paddle):
    x, y = paddle.static.data("x", [-1, 3]), paddle.static.data("y", [-1, 2])
    hidden, out = linear(paddle, 3, 5), linear(paddle, 5, 2)
    prediction = out(paddle.tanh(hidden(x)))
    return x, prediction, paddle.nn.functional.mse_loss(prediction, y), hidden, out


def batch(count):
    return {"x": rows(count), "y": rows(count, 2)}


def feed_and_fetch(paddle, executor, program, startup, path):
    x, ids = paddle.static.data("x", [-1, 3]), paddle.static.data("ids", [-1], "int64")
    picked = paddle.gather(x, ids) * 2 + paddle.to_tensor([1.0, 2.0, 3.0])
    fetched = [picked, picked.mean(), paddle.argmax(picked, 1), paddle.masked_select(x, x > 0)]
    feeds = [{"x": rows(n), "ids": np.arange(n)[::-2].copy()} for n in (1, 6, 3)]
    return [array for feed in feeds for array in executor.run(program, feed, fetched)]


def gradients(paddle, executor, program, startup, path):
    x, y, seed = (paddle.static.data(name, [-1, 3]) for name in ("x", "y", "seed"))
    x.stop_gradient = y.stop_gradient = False
    hidden = paddle.tanh(x * y)
    result = hidden * x
    fetched = paddle.static.gradients([result], [x, y, hidden], [seed])
    return executor.run(program, {"x": rows(4), "y": rows(5)[1:], "seed": rows(6)[2:]}, fetched)


def second_gradients(paddle, executor, program, startup, path):
    x = paddle.static.data("x", [-1, 3])
    x.stop_gradient = False
    [first] = paddle.static.gradients(paddle.tanh(x), x)
    return executor.run(program, {"x": rows(4)}, [first, *paddle.static.gradients(first, x)])


def append_backward(paddle, executor, program, startup, path):
    _, _, loss, _, _ = regression(paddle)
    pairs = sorted(paddle.static.append_backward(loss), key=lambda pair: tuple(pair[0].shape))
    executor.run(startup)
    fetched = [gradient for _, gradient in pairs]
    return executor.run(program, batch(4), fetched) + executor.run(program, batch(2), fetched)


def append_backward_to_some(paddle, executor, program, startup, path):
    _, _, loss, _, out = regression(paddle)
    [(_, gradient)] = paddle.static.append_backward(loss, parameter_list=[out.weight])
    executor.run(startup)
    return executor.run(program, batch(4), [gradient])


def training(paddle, executor, program, startup, path):
    _, _, loss, _, _ = regression(paddle)
    paddle.optimizer.SGD(0.1, weight_decay=0.01).minimize(loss)
    executor.run(startup)
    losses = [executor.run(program, batch(count), [loss])[0] for count in (4, 1, 9, 4)]
    executor.run(program, batch(3))
    return losses + state(program)


def training_with_a_frozen_weight(paddle, executor, program, startup, path):
    _, _, loss, hidden, out = regression(paddle)
    paddle.optimizer.SGD(0.1).minimize(loss, parameters=[out.weight, out.bias, hidden.bias])
    executor.run(startup)
    return [executor.run(program, batch(4), [loss])[0] for _ in range(3)] + state(program)


def the_startup_program_starts_again(paddle, executor, program, startup, path):
    _, _, loss, _, _ = regression(paddle)
    paddle.optimizer.SGD(0.1).minimize(loss)
    losses = []
    for _ in range(2):
        executor.run(startup)
        losses += [executor.run(program, batch(4), [loss])[0] for _ in range(2)]
    return losses


def saving_and_loading_the_state(paddle, executor, program, startup, path):
    _, _, loss, _, _ = regression(paddle)
    paddle.optimizer.SGD(0.1).minimize(loss)
    executor.run(startup)
    executor.run(program, batch(4))
    paddle.static.save(program, path)
    losses = [executor.run(program, batch(4), [loss])[0] for _ in range(2)]
    paddle.static.load(program, path, executor)
    return losses + executor.run(program, batch(4), [loss])


def an_inference_model(paddle, executor, program, startup, path):
    x, prediction, loss, _, _ = regression(paddle)
    paddle.optimizer.SGD(0.1).minimize(loss)
    executor.run(startup)
    executor.run(program, batch(4))
    paddle.static.save_inference_model(path, [x], [prediction], executor)
    loaded, names, fetched = paddle.static.load_inference_model(path, executor)
    assert names == ["x"]
    return [executor.run(loaded, {"x": rows(count)}, fetched)[0] for count in (2, 2, 5)]


def control_flow(paddle, executor, program, startup, path):
    x = paddle.static.data("x", [-1, 3])
    chosen = paddle.static.nn.cond(x.sum() > 0, lambda: x + 1, lambda: x * 2)
    steps, halved = paddle.static.nn.while_loop(
        lambda i, x: x.abs().sum() > 1,
        lambda i, x: [i + 1, x / 2],
        [paddle.zeros([1], "int64"), chosen],
    )
    feeds = [{"x": sign * rows(4)} for sign in (1, -1)]
    return [array for feed in feeds for array in executor.run(program, feed, [steps, halved])]


ALL = [
    feed_and_fetch,
    gradients,
    second_gradients,
    append_backward,
    append_backward_to_some,
    training,
    training_with_a_frozen_weight,
    the_startup_program_starts_again,
    saving_and_loading_the_state,
    an_inference_model,
    control_flow,
]
