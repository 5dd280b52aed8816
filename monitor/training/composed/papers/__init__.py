"""The systems of eRisk 2017, and SS3.

Each function makes a recipe, and its parameters are the recipe's options. Its docstring says what is the
paper's and what stands in. `monitor recipes` shows the first line, and `monitor recipes NAME` all of it.
"""

from monitor.training.composed.papers.arizona import uarizona, uarizona_ensemble, uarizona_gru
from monitor.training.composed.papers.dortmund import fhdo, fhdo_lsa, fhdo_lstm, fhdo_pv
from monitor.training.composed.papers.others import chepe, gpl, lyr, ss3, uqam
from monitor.training.composed.papers.unsl import bow, bow_rf, char3, csa, liwc, tvt_nb, tvt_rf, unsla

__all__ = [
    "bow",
    "bow_rf",
    "char3",
    "chepe",
    "csa",
    "fhdo",
    "fhdo_lsa",
    "fhdo_lstm",
    "fhdo_pv",
    "gpl",
    "liwc",
    "lyr",
    "ss3",
    "tvt_nb",
    "tvt_rf",
    "uarizona",
    "uarizona_ensemble",
    "uarizona_gru",
    "unsla",
    "uqam",
]
