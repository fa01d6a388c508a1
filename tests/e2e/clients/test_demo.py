"""The demo runs the README's jobs, and prints what the README shows."""
import pathlib
import re
import subprocess
import sys

import pytest
from support.daemon import BUILD

ROOT = pathlib.Path(__file__).parents[3]


@pytest.mark.plain
def test_the_front_page_shows_what_the_demo_prints(tmp_path):
    printed = subprocess.run([ROOT / "clients/examples/demo.sh", BUILD, sys.executable, tmp_path],
                             text=True, capture_output=True, check=True).stdout
    jobs = re.findall(r"^```console\n(.*?)^```$", (ROOT / "README.md").read_text(), re.M | re.S)
    assert len(jobs) == 3
    for line in "".join(jobs).splitlines():
        assert line.split() in map(str.split, printed.splitlines()), printed
    assert f"--state-dir {tmp_path}/state --http-port" in printed
