"""How much each candidate counts.

Picking the best of a hundred on a few dozen rows mostly picks luck. So the weights w minimise

    trust · log ‖Σ wᵢ·residualsᵢ‖² + Σ wᵢ log(wᵢ / priorᵢ)

where the prior spreads over all candidates that did about equally well, and the trust in their
differences grows with the number of independent samples.
"""

import numpy as np
from scipy.optimize import minimize

from spectraline_schemas.spectra import Floats

TRUST_PER_SAMPLE = 0.1
MAX_TRUST = 40.0
PRIOR_POWER = 2.0
"""A candidate's prior weight falls as its squared error to this power."""


def blend_weights(residuals: Floats, shares: Floats, n_samples: int) -> Floats:
    """Weights that sum to 1, for one row of residuals and one prior share for each candidate."""
    products = residuals @ residuals.T
    least = 1e-12 * float(products.diagonal().min()) or 1e-100
    products += least * np.eye(len(products))
    prior = np.log(shares) - PRIOR_POWER * np.log(products.diagonal())
    trust = min(TRUST_PER_SAMPLE * n_samples, MAX_TRUST)

    def loss(logits: Floats) -> tuple[float, Floats]:
        logs = _log_shares(logits)
        w = np.exp(logs)
        pulls = products @ w
        error = max(float(w @ pulls), least)
        slopes = 2 * trust * pulls / error + logs - prior
        return trust * np.log(error) + w @ (logs - prior), w * (slopes - w @ slopes)

    start = prior - np.log(products.diagonal())
    found = minimize(loss, start - start.max(), jac=True, method="L-BFGS-B", tol=1e-9)
    weights: Floats = np.exp(_log_shares(found.x))
    return weights


def _log_shares(logits: Floats) -> Floats:
    """SciPy's `log_softmax`, whose checks would be most of the time that blending takes."""
    logs: Floats = logits - np.logaddexp.reduce(logits)
    return logs
