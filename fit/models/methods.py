"""The functions that every fit also has as methods."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

import pandas as pd

from ...modelframe.design.design import ModelMatrix, build_matrix
from ...modelframe.frame.options import RowOption, Unseen
from ..inference.anova import anova
from ..inference.clusters import Cluster
from ..inference.covariance import CovarianceSpec
from ..inference.intervals import confint
from ..inference.prediction import Interval, Scale, predict
from ..plots.diagnostics import Which, plot
from ..report.table import Table
from ..result import Fit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Methods(Fit):
    def anova(
        self,
        *others: Fit,
        type: int | str = 1,
        test: str | None = None,
        vcov: CovarianceSpec = None,
        cluster: Cluster = None,
    ) -> Table:
        """See `wk.anova`."""
        return anova(self, *others, type=type, test=test, vcov=vcov, cluster=cluster)

    def confint(
        self,
        level: float | str | Sequence[str] = 0.95,
        vcov: CovarianceSpec = None,
        cluster: Cluster = None,
        **options: Any,
    ) -> pd.DataFrame:
        """See `wk.confint`."""
        return confint(self, level, vcov, cluster, **options)

    @overload
    def predict(
        self, newdata: Any = None, *, offset: RowOption = None, type: Scale = None, unseen: Unseen = "error"
    ) -> pd.Series[float]: ...
    @overload
    def predict(
        self,
        newdata: Any = None,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: RowOption = None,
        offset: RowOption = None,
        *,
        type: Scale | Literal["terms"] = None,
        unseen: Unseen = "error",
        vcov: CovarianceSpec = None,
        cluster: Cluster = None,
    ) -> pd.DataFrame: ...
    def predict(
        self,
        newdata: Any = None,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: RowOption = None,
        offset: RowOption = None,
        *,
        type: Scale | Literal["terms"] = None,
        unseen: Unseen = "error",
        vcov: CovarianceSpec = None,
        cluster: Cluster = None,
    ) -> pd.Series[float] | pd.DataFrame:
        """See `wk.predict`."""
        return predict(
            self,
            newdata,
            interval,
            level,
            se_fit,
            weights,
            offset,
            type=type,
            unseen=unseen,
            vcov=vcov,
            cluster=cluster,
        )

    def plot(self, which: Which = None, **options: Any) -> Figure:
        """See `wk.plot`."""
        return plot(self, which, **options)

    def _model_matrix(self, sparse: bool) -> ModelMatrix[Any]:
        fitted = self._model.require_in_memory("model_matrix", "fit.design.matrix(data) gives a lazy matrix")
        return build_matrix(self.design, fitted.chunk.frame, sparse)
