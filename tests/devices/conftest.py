"""These tests are for an accelerator: run them with --device opencl or --device gpu."""


def pytest_ignore_collect(collection_path, config):
    kind = config.getoption("--device").partition(":")[0]
    if kind == "cpu" or (collection_path.name == "test_cuda.py" and kind != "gpu"):
        return True
    return None
