"""Imports point one way, and each outside library stays in its layer."""

import re
import subprocess
import sys
from pathlib import Path

import sklearn_choice

PACKAGE = Path(sklearn_choice.__file__).parent
LAYERS = [
    {"_typing", "_words", "_docstrings", "_state", "exceptions"},
    {"_core"},
    {"_data"},
    {"_design"},
    {"_dask"},
    {"_results"},
    {"_models"},
    {"_evaluate"},
    {"metrics", "datasets", "_tools"},
    {"inference", "inspection", "model_selection"},
    {"display", "_saving"},
    {"__init__"},
]
RANK = {part: rank for rank, layer in enumerate(LAYERS) for part in layer}


def imports():
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for module in re.findall(
            r"^\s*(?:from|import) ([\w.]+)(?: import| as|$)", path.read_text("utf-8"), re.M
        ):
            yield part, module.split(".")


def test_imports_point_one_way():
    own = [
        (part, module[1])
        for part, module in imports()
        if module[0] == "sklearn_choice" and module[1:]
    ]
    assert own
    assert [(part, other) for part, other in own if RANK[other] > RANK[part]] == []


def test_no_code_outside_a_family_asks_which_it_has():
    packages = {path.parent.name for path in PACKAGE.glob("_models/*/family.py")}
    assert {"logit", "boosted"} <= packages
    imported = rf"_models\.({'|'.join(packages)})\b"
    asked = r"isinstance\(.*(Family|Logit)\b|type\([\w.]*family\)|Kind\.MEMBERSHIP"
    users, askers = set(), set()
    for path in PACKAGE.rglob("*.py"):
        name, text = path.relative_to(PACKAGE).as_posix(), path.read_text("utf-8")
        if path.parent.parent.name != "_models":
            users |= {name} if re.search(imported, text) else set()
            askers |= {name} if re.search(asked, text) else set()
    assert not askers
    # These export the estimators, rebuild old ones, and derive from one.
    assert users == {"__init__.py", "_saving/format1.py", "model_selection/_logit_cv.py"}


def test_libraries_stay_in_their_layers():
    def users(library):
        return {part for part, module in imports() if module[0] == library}

    assert users("matplotlib") == {"display"}
    assert users("dask") == {"_dask"}
    assert "_core" not in users("pandas")
    assert not [
        module for _, module in imports() if module[0] == "sklearn" and module[-1][0] == "_"
    ]


def test_only_the_reader_asks_which_layout_it_has():
    question = re.compile(
        r"one_row_per_case|(Long|Wide)Layout|layout (==|!=|in) |grid\[1\] (==|!=|<|>)"
        r"|\b(if|not|and|or) [\w.]*layout\.attributes( *:| and | or | else )"
    )
    # The migration builds the layout that an old file names.
    exempt = [*PACKAGE.glob("_data/*.py"), PACKAGE / "_saving" / "format1.py"]
    asking = [
        f"{path.relative_to(PACKAGE)}: {found[0]}"
        for path in PACKAGE.rglob("*.py")
        if path not in exempt and (found := question.search(path.read_text("utf-8")))
    ]
    assert asking == []


def test_importing_loads_neither_matplotlib_nor_dask():
    code = "import sys, sklearn_choice.display; print({'matplotlib', 'dask'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
