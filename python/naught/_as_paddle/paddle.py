"""What `import paddle` finds under `python -m naught`: naught, with all its submodules.

It is found through sys.path, so the processes that multiprocessing spawns find it too.
"""

import sys
from importlib import import_module
from importlib.abc import InspectLoader, Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import CodeType, ModuleType

import naught


def _naught_name(name: str) -> str:
    return "naught" + name.removeprefix("paddle")


class _Alias(MetaPathFinder, Loader):
    """Resolves paddle.x to the module object of naught.x, so that no module runs twice."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if not name.startswith("paddle."):
            return None
        if find_spec(_naught_name(name)) is None:
            raise ModuleNotFoundError(f"naught lacks the module {name!r}", name=name)
        return ModuleSpec(name, self)

    def exec_module(self, module: ModuleType) -> None:
        # An import gives whatever sys.modules holds when the module has run.
        sys.modules[module.__name__] = import_module(_naught_name(module.__name__))

    def get_code(self, name: str) -> CodeType | None:
        """For `python -m naught -m paddle.x`."""
        spec = find_spec(_naught_name(name))
        loader = spec and spec.loader
        return loader.get_code(_naught_name(name)) if isinstance(loader, InspectLoader) else None


sys.meta_path.insert(0, _Alias())
sys.modules[__name__] = naught
