"""The fitted members of a blend, and the few runtime steps that they fold into."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spectraline_models.auto.candidates import Solution
from spectraline_models.auto.views import View
from spectraline_models.runtime.folding import affine, pull_back
from spectraline_models.runtime.operations import Operation
from spectraline_models.runtime.steps import Step
from spectraline_models.validate.folds import Indices
from spectraline_schemas.spectra import Floats


class Member(NamedTuple):
    name: str
    weight: float
    pretreat: View
    """Call it on spectra to see them as this member does."""
    bands: Indices
    """The bands that carry its weight."""
    mean: Floats
    size: Floats
    """Its solution takes z = (pretreated − mean) / size."""
    solution: Solution

    def on_base(self, weights: Floats) -> tuple[Floats, Floats]:
        """Weights and an offset that give z·weights straight from the view's base."""
        weights = weights / self.size[:, None]
        offset = -self.mean @ weights
        if self.pretreat.window and not self.pretreat.snv_last:
            weights = pull_back(self.pretreat.operations()[-1], weights, len(self.mean))
        return weights, offset


def export_members(
    members: Sequence[Member], centre: Floats, spread: float, source: str, output: str
) -> list[Step]:
    """Steps that give centre + spread × the weighted sum of the members.

    However many linear members share a base, they cost one product on the line. Kernels on the
    same view share its scores.
    """
    steps: dict[str, Step] = {}
    n_outputs = len(centre)
    linear_columns: list[int] = []
    score_columns: dict[View, int] = {}
    projections: list[str] = []
    width = 0
    made: dict[tuple[object, ...], str] = {}
    for base in dict.fromkeys(member.pretreat.base for member in members):
        name = source
        path: tuple[object, ...] = ()
        for operation in base.operations():
            path = (*path, operation.name, *(a.tobytes() for a in operation.arrays.values()))
            shared = made.setdefault(path, f"{output}_view{len(made)}")
            steps[shared], name = Step(operation, (name,), shared, "preprocess"), shared
        own = [member for member in members if member.pretreat.base == base]
        linear = [m.on_base(m.solution.weights * (m.weight * spread)) for m in own]
        blocks = [tuple(sum(parts) for parts in zip(*linear, strict=True))]
        linear_columns.append(width)
        width += n_outputs
        for member in own:
            if (curvature := member.solution.curvature) and member.pretreat not in score_columns:
                blocks.append(member.on_base(curvature.loadings))
                score_columns[member.pretreat] = width
                width += curvature.loadings.shape[1]
        projection = affine(*(np.concatenate(parts, -1) for parts in zip(*blocks, strict=True)))
        projections.append(f"{output}_scores{len(projections)}")
        steps[projections[-1]] = Step(projection, (name,), projections[-1], "preprocess")

    features, join = f"{output}_features", Operation("join", {})
    last = [Step(join, tuple(projections), features, "selector")]
    terms = [features]
    for member in members:
        if curvature := member.solution.curvature:
            used = np.flatnonzero(curvature.scales)
            pick = np.eye(width)[:, score_columns[member.pretreat] + used] * curvature.scales[used]
            arrays = {
                "support": curvature.support[:, used],
                "gamma": np.array(curvature.gamma),
                "weights": curvature.weights * (member.weight * spread),
                "offset": np.zeros(n_outputs),
            }
            scores, term = f"{output}_input{len(terms)}", f"{output}_kernel{len(terms)}"
            last.append(Step(affine(pick, np.zeros(len(used))), (features,), scores, "classifier"))
            last.append(Step(Operation("kernel", arrays), (scores,), term, "classifier"))
            terms.append(term)
    total = np.zeros((width + n_outputs * (len(terms) - 1), n_outputs))
    for column in [*linear_columns, *range(width, len(total), n_outputs)]:
        total[column : column + n_outputs] = np.eye(n_outputs)
    offset = centre + spread * sum(member.weight * member.solution.offset for member in members)
    if len(terms) > 1:
        last.append(Step(join, tuple(terms), features := f"{output}_terms", "classifier"))
    return [*steps.values(), *last, Step(affine(total, offset), (features,), output, "classifier")]
