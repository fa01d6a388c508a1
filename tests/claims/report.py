"""Findings and figures. Every comparison is written so that NaN fails it."""
import io
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from support.daemon import BUILD

OUTPUT = BUILD / "claims"
ROUND_OFF = 1e-8
AGREEMENT = 1e-7  # on a total of up to 2000 losses
STANDARD_ERRORS = 4  # the margin on every claim in expectation


@dataclass
class Finding:
    claim: str
    stated: str
    measured: str
    verdict: str

    @property
    def failed(self):
        return self.verdict == "FAILS"

    def __str__(self):
        return (f"  {self.verdict:<10} {self.claim}\n"
                f"{'stated':>20}  {self.stated}\n{'measured':>20}  {self.measured}")


def holds(claim, stated, measured, condition, verdict="holds"):
    return Finding(claim, stated, measured, verdict if condition else "FAILS")


def evidence(claim, stated, measured, numbers):
    """For an open question: any outcome will do, so long as it is a number."""
    return holds(claim, stated, measured, np.isfinite(numbers).all(), "evidence")


def equal(claim, stated, pairs):
    """Each pair is (measured, expected). The last one is quoted."""
    measured, expected = np.array(pairs, float).T
    error = np.abs(measured - expected).max()
    return holds(claim, stated, f"{measured[-1]:.6f} against {expected[-1]:.6f}; "
                 f"{len(pairs)} cases agree to {error:.0e}", error <= AGREEMENT)


def at_most(claim, stated, cases):
    """Each case is (measured, bound, description). The closest one is quoted."""
    measured, bounds = np.array([case[:2] for case in cases], float).T
    closest = np.argmax(measured / bounds)
    return holds(claim, stated, f"{measured[closest]:.4g} of {bounds[closest]:.4g}, or "
                 f"{measured[closest] / bounds[closest]:.2%} ({cases[closest][2]})",
                 np.all(measured <= bounds + ROUND_OFF))


def mean_and_margin(samples):
    return np.mean(samples), STANDARD_ERRORS * np.std(samples, ddof=1) / np.sqrt(len(samples))


def table(header, rows):
    return "".join(f"| {' | '.join(map(str, row))} |\n"
                   for row in [header, ["---"] * len(header), *rows])


def markdown(results):
    rows = []
    for title, findings in results.items():
        rows.append([f"**{title.rstrip('.')}**", "", "", ""])
        rows += [[each.claim, each.stated, each.measured, each.verdict] for each in findings]
    return table(["Claim", "Stated", "Measured", "Verdict"], rows).replace("L*", r"L\*")


def label_dimensions(panel, dimensions):
    panel.set(xscale="log", xlabel="n")
    panel.set_xticks(dimensions, dimensions)
    panel.minorticks_off()


@contextmanager
def figure(name):
    """Gives two panels to draw on, and saves them with a small palette."""
    sheet = Figure(figsize=(10, 3.8), dpi=90, layout="constrained")
    panels = sheet.subplots(1, 2)
    yield panels
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        if panel.get_legend_handles_labels()[0]:
            panel.legend(frameon=False, fontsize=9)
    picture = io.BytesIO()
    sheet.savefig(picture)
    reduced = Image.open(picture).convert("RGB").quantize(64, Image.Quantize.FASTOCTREE)
    reduced.save(OUTPUT / f"claims-{name}.png", optimize=True)
