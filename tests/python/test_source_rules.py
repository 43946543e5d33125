"""The layers under src/ include one another in one direction only."""

import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "src"

# Core and the operators reach a backend only through the interface in device/.
MAY_INCLUDE = {
    "base": set(),
    "expr": {"base"},
    "device": {"base", "expr"},
    "backends": {"base", "expr", "device"},
    "core": {"base", "expr", "device"},
    "ops": {"base", "expr", "device", "core"},
    "graph": {"base", "expr", "device", "core", "ops"},
    "io": {"base", "expr", "device", "core", "ops", "graph"},
}


def included_layers(path):
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.MULTILINE):
        for directory in [path.parent, SOURCE, SOURCE.parent]:
            target = (directory / name).resolve()
            if target.is_file() and target.is_relative_to(SOURCE):
                yield name, target.relative_to(SOURCE).parts[0]


def test_every_folder_is_a_layer():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == set(MAY_INCLUDE)


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_includes_only_those_beneath_it(layer):
    files = [path for path in (SOURCE / layer).rglob("*") if path.is_file()]
    includes = [(path.name, *found) for path in files for found in included_layers(path)]
    assert includes, "no include of this layer was understood"
    allowed = MAY_INCLUDE[layer] | {layer}
    assert [(file, name) for file, name, target in includes if target not in allowed] == []
