import pytest

import naught


@pytest.fixture(params=naught.cpu.simd_targets())
def simd_target(request):
    previous = naught.cpu.get_simd_target()
    naught.cpu.set_simd_target(request.param)
    yield
    naught.cpu.set_simd_target(previous)
