import subprocess
import sys
from pathlib import Path

import pytest
from sklearn.datasets import load_wine


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def wine():
    """Also as wine.csv, with its classes in `target`."""
    frame = load_wine(as_frame=True).frame
    frame.to_csv("wine.csv", index=False)
    return frame


@pytest.fixture
def command():
    """The command that the wheel installs."""

    def call(arguments):
        program = Path(sys.executable).with_name("autoassoc")
        return subprocess.run([program, *arguments.split()], check=True, capture_output=True, text=True).stdout

    return call
