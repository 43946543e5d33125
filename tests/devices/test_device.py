"""What every accelerator promises beyond the operators' values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import naught
import naught.nn.functional as F


def growth(counter, action):
    before = naught.device.stats()[counter]
    action()
    return naught.device.stats()[counter] - before


@pytest.mark.parametrize("shape", [(2, 3), (0, 3), ()], ids=str)
def test_gradients_flow_through_moves(shape):
    host = naught.to_tensor(np.full(shape, 3, "float32"), place="cpu", stop_gradient=False)
    moved = host.to(naught.get_device())
    back = (moved * moved).cpu()
    back.backward()
    assert repr(moved.place) == f"Place({naught.get_device()})"
    assert back.place == host.grad.place == naught.CPUPlace()
    assert_array_equal(host.grad.numpy(), np.full(shape, 6))


@pytest.mark.parametrize(
    "call",
    [
        naught.add,
        naught.matmul,
        F.l1_loss,
        lambda a, b: naught.concat([a, b]),
        lambda a, b: a.masked_select(b > 0),
        lambda a, b: a.index_select(b.astype("int64").flatten()),
        lambda a, b: a.__setitem__(..., b),
    ],
)
@pytest.mark.parametrize("size", [0, 2])
def test_two_devices_in_one_call_are_named(call, size):
    x = naught.ones([size, size])
    with pytest.raises(ValueError, match="cpu") as error:
        call(x, x.cpu())
    assert naught.get_device() in str(error.value)


def test_a_bad_index_raises_at_the_next_wait_and_the_device_goes_on():
    x = naught.to_tensor([1.0, 2.0, 3.0])
    x.index_select(naught.to_tensor([0, 7]))
    with pytest.raises(IndexError, match="index_select: index 7 is out of range for size 3"):
        naught.device.synchronize()
    x[naught.to_tensor([1, -9])] = 0.0
    with pytest.raises(IndexError, match="setitem: index -9"):
        x.numpy()
    assert (x + x).tolist() == [2, 4, 6]


def test_out_of_memory_raises_and_the_device_goes_on():
    with pytest.raises(MemoryError, match=f"zeros: cannot allocate .* on {naught.get_device()}"):
        naught.zeros([1 << 42])
    assert naught.ones([3]).tolist() == [1, 1, 1]


def test_no_primitive_falls_back_to_the_host():
    x = naught.to_tensor(np.ones((3, 3), "float32"), stop_gradient=False)
    index = naught.to_tensor([2, 0])

    def every_primitive():
        y = (x @ x).cumprod(1).sort()[index]
        y[index - 1] = 0.0
        y.mean().backward()

    assert growth("downloads", every_primitive) == 0


def test_of_linear_algebra_only_factorisations_visit_the_host():
    x = naught.to_tensor(np.eye(3, dtype="float32") + 1, stop_gradient=False)

    def products_and_norms():
        y = naught.einsum("ij,jk,kl", x, x.kron(x)[:3, :3], naught.cdist(x, x))
        naught.linalg.norm(y, 1, [0, 1]).backward()

    assert growth("downloads", products_and_norms) == 0
    for name in ("cholesky", "lu", "qr", "svd", "eigh", "eig"):
        assert growth("downloads", lambda name=name: getattr(naught.linalg, name)(x)) == 1
    assert naught.linalg.inv(x).place == x.place


def test_a_fourier_transform_visits_the_host_once_for_each_axis():
    x = naught.to_tensor(np.ones((4, 8), "float32"), stop_gradient=False)
    assert growth("downloads", lambda: naught.fft.fftshift(x)) == 0
    assert growth("downloads", lambda: naught.fft.rfft2(x)) == 2
    assert growth("downloads", lambda: naught.signal.stft(x, 4).backward()) == 2
    assert naught.fft.fft(x).place == x.grad.place == x.place


def test_of_detection_only_suppression_visits_the_host():
    ops = naught.vision.ops
    x = naught.to_tensor(np.ones((1, 6, 4, 4), "float32"), stop_gradient=False)
    boxes, count = naught.to_tensor([[0.0, 0, 2, 2], [1, 1, 3, 3]]), naught.to_tensor([2])

    def without_waiting():
        F.grid_sample(x, F.affine_grid(x[:, 0, :2, :3], x.shape)).backward()
        ops.deform_conv2d(x, x[:, :2], x[..., :1, :1]).backward()
        ops.box_coder(boxes, [1, 1, 1, 1], boxes)
        ops.prior_box(x, x, [2])
        ops.yolo_box(x, boxes[1:, 2:], [1, 1], 1, 0.5, 2)

    assert growth("downloads", without_waiting) == 0
    assert growth("downloads", lambda: ops.roi_align(x, boxes, count, 2, 1, 2).backward()) == 1
    assert growth("downloads", lambda: ops.roi_align(x, boxes, count, 2).backward()) == 2
    assert growth("downloads", lambda: ops.roi_pool(x, boxes, count, 2).backward()) == 2
    # The boxes, and the number that are kept.
    assert growth("downloads", lambda: ops.nms(boxes)) == 2


def test_a_data_dependent_size_costs_one_wait():
    x = naught.to_tensor(np.ones(10_000, "float32"), stop_gradient=False)
    assert growth("downloads", lambda: x.masked_select(x > 0).backward()) == 1


def test_a_new_size_costs_no_compilation():
    def run(rows):
        x = naught.ones([rows, 3])
        (x + x[:1]).mean(0)

    run(50_000)
    assert growth("compilations", lambda: [run(rows) for rows in (0, 1, 2, 77, 100_001)]) == 0


def test_an_empty_result_launches_nothing():
    x = naught.ones([0, 3])
    assert growth("launches", lambda: naught.sinc(x + x).cumprod(1).sum(1)) == 0


def test_random_numbers_are_those_of_the_cpu():
    def draw(device):
        naught.seed(5)
        makers = (
            naught.rand,
            naught.randn,
            lambda shape, device: naught.randperm(99, device=device),
        )
        return [make([99], device=device).numpy() for make in makers]

    for here, host in zip(draw(naught.get_device()), draw("cpu"), strict=True):
        assert_allclose(here, host, atol=2e-6)


def test_the_generator_state_can_be_put_back():
    state = naught.get_cuda_rng_state()
    first = naught.rand([4]).tolist()
    naught.set_cuda_rng_state(state)
    assert naught.rand([4]).tolist() == first


def test_a_device_that_is_not_there_is_named():
    kind = naught.get_device().partition(":")[0]
    with pytest.raises(RuntimeError, match=f"no device {kind}:31"):
        naught.set_device(f"{kind}:31")
    assert naught.get_device() in naught.device.get_available_device()


def test_a_worker_that_uses_its_parents_device_fails_and_does_not_hang():
    dataset = naught.io.TensorDataset([naught.ones([4, 2])])
    with pytest.raises(RuntimeError) as caught:
        list(naught.io.DataLoader(dataset, batch_size=2, num_workers=1, timeout=30))
    assert "timed out" not in str(caught.value)
