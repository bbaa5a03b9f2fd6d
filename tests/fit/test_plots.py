"""What the pictures hold, read back from their artists."""

import io
import subprocess
import sys
from xml.etree import ElementTree

import dask.dataframe as dd
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from r.answers import ANSWERS

import wilkinson as wk
from wilkinson.fit.plots import smoother

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")

(R,) = ANSWERS["plots"]
BABIES = wk.datasets.load("birthweight")
PULSE = wk.datasets.load("pulse")
PARALLEL = wk.lm("weight ~ age + sex", BABIES)
EVERY_PANEL = [1, 2, 3, 4, 5, 6, "histogram"]
BOTH_PLOTS = pytest.mark.parametrize(
    "draw", [wk.plot, lambda fit, **options: wk.plot_fit(fit, "age", **options)], ids=["plot", "plot_fit"]
)


@pytest.fixture(autouse=True)
def _no_windows():
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def points(ax, group=0):
    return np.asarray(ax.collections[group].get_offsets())


def lines(ax, gid):
    return [line.get_xydata() for line in ax.lines if line.get_gid() == gid]


def marks(ax, gid):
    return [collection for collection in ax.collections if collection.get_gid() == gid]


def labels(ax):
    return {text.get_text(): text.xy for text in ax.texts if hasattr(text, "xy")}


def note(figure):
    return " ".join(figure.get_supxlabel().split())


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def rendered(figure):
    """The strings as they are drawn. Mathematics would be split into glyphs, and markup would break the XML."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.BytesIO(), format="svg")
    return [text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def panel(fit, which, **options):
    return wk.plot(fit, which, **options).axes[0]


# The smoother


def test_the_smoother_is_lowess_where_x_is_tied():
    x, y = smoother.lowess(BABIES["age"].to_numpy(float), BABIES["weight"].to_numpy(float))
    assert x.tolist() == list(range(35, 43))
    assert_allclose(y, R["tied_lowess"], 1e-6)


def test_the_smoother_resists_an_outlier_as_lowess_does():
    x = np.arange(1, 13) ** 1.5
    y = np.where(np.arange(12) == 4, 4, np.sin(x / 8))
    assert_allclose(smoother.lowess(x, y)[1], R["robust_lowess"], 1e-6)


def test_binning_hardly_moves_the_smoother(monkeypatch):
    random = np.random.default_rng(1)
    x = random.normal(size=900)
    y = np.sin(x) + random.standard_t(2, size=900) / 4
    binned = smoother.lowess(x, y)
    monkeypatch.setattr(smoother, "BINS", 900)
    exact = smoother.lowess(x, y)
    assert len(binned[0]) < len(exact[0])
    assert_allclose(binned[1], np.interp(binned[0], *exact), atol=0.005)


@pytest.mark.parametrize("count", [2, 3, 30, 3000])
@pytest.mark.parametrize(("centre", "scale"), [(0, 1), (1.7e9, 1), (0, 1e-150), (0, 1e150)])
def test_the_smoother_leaves_a_straight_line_as_it_is(count, centre, scale):
    x, y = smoother.lowess(centre + scale * np.arange(count, dtype=float), 3.0 * np.arange(count))
    assert_allclose(y, 3 * (x - centre) / scale, atol=1e-5)


# Diagnostic panels


def test_the_panels_show_the_fits_own_measures():
    fitted, standardized = PARALLEL.fitted_values, wk.rstandard(PARALLEL)
    leverages, cooks = wk.hatvalues(PARALLEL), wk.cooks_distance(PARALLEL)
    axes = wk.plot(PARALLEL, EVERY_PANEL).axes
    assert_allclose(points(axes[0]).T, [fitted, PARALLEL.residuals])
    assert_allclose(points(axes[1])[:, 1], np.sort(standardized))
    assert_allclose(points(axes[2]).T, [fitted, np.sqrt(abs(standardized))])
    assert_allclose([segment[1] for segment in axes[3].collections[0].get_segments()], list(enumerate(cooks)))
    assert_allclose(points(axes[4]).T, [leverages, standardized])
    assert_allclose(points(axes[5]).T, [leverages / (1 - leverages), cooks])
    for bar in axes[6].patches:
        inside = standardized.between(bar.get_x(), bar.get_x() + bar.get_width())
        assert bar.get_height() * bar.get_width() == pytest.approx(inside.mean())
    assert sum(bar.get_height() * bar.get_width() for bar in axes[6].patches) == pytest.approx(1)


def test_the_rows_that_r_labels_are_labelled_at_their_points():
    axes = wk.plot(wk.lm("weight ~ age + sex", BABIES.rename(index="baby {}".format))).axes
    for ax, rows in zip(axes, R["labelled"], strict=True):
        assert list(labels(ax)) == [f"baby {row}" for row in rows]
        assert all(list(place) in points(ax).tolist() for place in labels(ax).values())


def test_the_normal_quantiles_and_their_line_are_rs():
    ax = panel(PARALLEL, "qq")
    assert_allclose(points(ax)[:, 0], R["quantiles"])
    assert_allclose([ax.lines[0].get_xy1()[1], ax.lines[0].get_slope()], R["qq_line"])
    few = panel(wk.lm("volts ~ milliamps", wk.datasets.load("ohm")), "qq")
    assert_allclose(points(few)[:, 0], R["few_quantiles"])


@pytest.mark.parametrize("level", [0.5, 1])
def test_cooks_distance_is_constant_along_its_contours(level):
    upper, lower = lines(panel(PARALLEL, 5), f"cook {level}")
    for leverage, residual in (upper.T, lower.T):
        assert_allclose(residual**2 * leverage / (3 * (1 - leverage)), level)
    assert upper[:, 1].min() > 0 > lower[:, 1].max()


def test_panels_come_in_the_order_asked_by_number_or_name():
    def titles(which):
        return [ax.get_title() for ax in wk.plot(PARALLEL, which).axes]

    assert titles(None) == titles(np.array([1, 2, 3, 5])) == titles(["residuals", "qq", "scale-location", "leverage"])
    assert titles((6, "cooks")) == ["Cook's distance vs leverage", "Cook's distance"]


def test_labels_and_smoothers_can_be_turned_off():
    assert len(lines(panel(PARALLEL, 1), "smoother")) == 1
    assert len(labels(panel(PARALLEL, 1, id_n=100))) == 24
    for ax in wk.plot(PARALLEL, EVERY_PANEL, id_n=0, smooth=False).axes:
        assert not labels(ax)
        assert not lines(ax, "smoother")


def test_a_mistyped_row_is_the_first_label_of_every_panel():
    data = PULSE.assign(pulse=PULSE["pulse"].mask(PULSE.index == 14, 820))
    axes = wk.plot(wk.lm("pulse ~ sex * time", data), EVERY_PANEL).axes
    assert [next(iter(labels(ax))) for ax in axes] == ["14"] * 7


def test_at_constant_leverage_rows_are_spread_by_their_cells():
    ax = panel(wk.lm("pulse ~ sex * time", PULSE), 5)
    assert [text.get_text() for text in ax.get_xticklabels()] == ["F", "M"]
    assert_allclose(points(ax)[:, 0], (PULSE["sex"] == "M") + np.where(PULSE["time"] == "after", -0.2, 0.2))


@pytest.mark.parametrize("na_action", ["omit", "exclude"])
def test_dropped_and_weightless_rows_are_left_out_and_counted(na_action):
    data = BABIES.assign(age=BABIES["age"].mask(BABIES.index == 1), w=np.r_[1, 1, 0, 0, np.linspace(1, 3, 20)])
    fit = wk.lm("weight ~ age + sex", data, weights="w", subset=data.index != 0, na_action=na_action)
    figure, alone = wk.plot(fit), wk.lm("weight ~ age + sex", data[4:], weights="w")
    assert_allclose(points(figure.axes[0])[:, 1], alone.residuals * np.sqrt(data["w"][4:]))
    assert figure.axes[0].get_ylabel() == "Weighted residuals"
    for ax, expected in zip(figure.axes, wk.plot(alone).axes, strict=True):
        assert_allclose(points(ax), points(expected))
        assert list(labels(ax)) == list(labels(expected))
    curves = wk.plot_fit(fit, "age")
    assert_allclose(points(curves.axes[0]), data[["age", "weight"]][4:])
    for found in (figure, curves):
        assert note(found).endswith("1 row with missing values not shown. 2 rows of weight 0 not shown.")


def test_a_row_of_leverage_one_has_a_residual_and_nothing_else():
    data = BABIES.assign(lone=BABIES.index == 0)
    figure = wk.plot(wk.lm("weight ~ age + lone", data))
    assert [len(points(ax)) for ax in figure.axes] == [24, 23, 23, 23]
    assert list(labels(figure.axes[1])) == list(labels(panel(wk.lm("weight ~ age", data[1:]), 2)))
    assert note(figure) == "No standardized residual for 1 row of leverage 1."


def test_an_aliased_column_changes_no_panel():
    aliased = wk.lm("weight ~ age + I(2 * age) + sex", BABIES)
    for ax, expected in zip(wk.plot(aliased).axes, wk.plot(PARALLEL).axes, strict=True):
        assert_allclose(points(ax), points(expected))
    assert_allclose(lines(panel(aliased, 5), "cook 1"), lines(panel(PARALLEL, 5), "cook 1"))


@pytest.mark.parametrize(
    ("formula", "rows", "which"),
    [
        ("weight ~ 1", 24, EVERY_PANEL),
        ("weight ~ 1", 2, EVERY_PANEL),
        ("weight ~ 0", 24, [1, 2, 3, 5, "histogram"]),
        ("weight ~ 0 + I(age - 40)", 24, EVERY_PANEL),
        ("weight ~ age", 3, EVERY_PANEL),
        ("I(weight * 1e-150) ~ age", 24, [1, 3]),
    ],
)
def test_degenerate_models_are_drawn_with_every_point_in_view(formula, rows, which):
    figure = wk.plot(wk.lm(formula, BABIES[:rows]), which)
    figure.canvas.draw()
    for ax in figure.axes:
        places = ax.transLimits.transform(list(labels(ax).values()))
        assert ((places >= -1e-9) & (places <= 1)).all()


def test_many_rows_are_thinned_but_no_outlier_is_lost():
    random, count = np.random.default_rng(2), 200_000
    data = pd.DataFrame({"x": random.normal(size=count), "y": random.normal(size=count)})
    outliers = np.arange(20) * 9_999
    data.loc[outliers, "y"] = np.arange(10, 30) * (-1.0) ** np.arange(20)
    fit = wk.lm("y ~ x", data)
    ax = panel(fit, 1)
    assert len(points(ax)) < count / 20
    assert set(fit.residuals[outliers]) <= set(points(ax)[:, 1])
    assert list(labels(ax)) == [str(row) for row in outliers[:-4:-1]]
    assert set(data["y"][outliers]) <= set(points(wk.plot_fit(fit, "x").axes[0])[:, 1])
    assert len(panel(fit, "cooks").collections[0].get_segments()) < count / 20


# Fitted lines


def test_lines_and_bands_are_rs_predictions_over_each_groups_range():
    figure = wk.plot_fit(PARALLEL, "age", by="sex", interval="both", level=0.9)
    ax = figure.axes[0]
    assert legend(figure) == ["F", "M"]
    assert_allclose(points(ax, 1), BABIES.query("sex == 'M'")[["age", "weight"]])
    confidence, prediction = (np.reshape(R[interval], (3, 2)) for interval in ("confidence", "prediction"))
    assert_allclose(lines(ax, "fit")[1][[0, -1]].T, [[35, 41], confidence[0]])
    outline = marks(ax, "confidence")[1].get_paths()[0].vertices
    assert_allclose(np.unique(outline[outline[:, 0] == 35, 1]), confidence[1:, 0])
    assert_allclose([edge[-1, 1] for edge in lines(ax, "prediction")[2:]], prediction[1:, 1])
    assert note(figure) == "Shaded: 90% confidence interval. Dashed: 90% prediction interval."


@pytest.mark.parametrize(("interval", "counts"), [(None, (0, 0)), ("confidence", (1, 0)), ("prediction", (0, 2))])
def test_only_the_band_that_is_asked_for_is_drawn(interval, counts):
    ax = wk.plot_fit(PARALLEL, "age", interval=interval).axes[0]
    assert (len(marks(ax, "confidence")), len(lines(ax, "prediction"))) == counts


def test_a_factor_on_the_x_axis_gets_means_and_error_bars():
    ax = wk.plot_fit(wk.lm("pulse ~ sex * time", PULSE), "time", by="sex").axes[0]
    assert [text.get_text() for text in ax.get_xticklabels()] == ["after", "before"]
    means = np.reshape(R["means"], (3, 2))
    assert_allclose(lines(ax, "fit")[1][:, 1], means[0])
    bars = np.array(marks(ax, "confidence")[1].get_segments())
    assert_allclose(bars[:, :, 1], means[1:].T)
    assert points(ax, 1)[:, 0].round().tolist() == [1] * 6 + [0] * 6


@pytest.mark.parametrize("x", ["age", "factor(age)"])
def test_a_number_that_the_formula_makes_a_factor_is_drawn_as_one(x):
    ax = wk.plot_fit(wk.lm("weight ~ factor(age)", BABIES), x, by=x).axes[0]
    assert [text.get_text() for text in ax.get_xticklabels()] == [str(age) for age in range(35, 43)]
    assert_allclose(np.vstack(lines(ax, "fit")), list(enumerate(BABIES.groupby("age")["weight"].mean())))


@pytest.mark.parametrize(
    ("codes", "ticks"),
    [([2**60, 2**60 + 1, 2**60 + 1], [str(2**60), str(2**60 + 1)]), ([0.1, 0.1 + 0.2, 0.3], ["0.1", "0.3"])],
)
def test_the_levels_on_the_axis_are_the_models(codes, ticks):
    ax = wk.plot_fit(wk.lm("weight ~ factor(code)", BABIES.assign(code=codes * 8)), "code").axes[0]
    assert [text.get_text() for text in ax.get_xticklabels()] == ticks
    assert points(ax)[:, 0].round().tolist() == [0, 1, 1] * 8


def test_a_long_list_of_held_values_is_cut_after_those_that_were_chosen():
    data = pd.DataFrame(np.random.default_rng(3).normal(size=(30, 14)), columns=list("abcdefghijklmn"))
    text = note(wk.plot_fit(wk.lm("a ~ .", data), "b", at={"n": 2}))
    assert "Fitted at n = 2, c = " in text
    assert text.endswith("and 4 more at typical values; the points are not adjusted.")


def test_other_predictors_are_held_at_typical_values_and_the_plot_says_so():
    data = BABIES[:20].assign(z=np.arange(20.0) ** 2)
    fit = wk.lm("weight ~ age + sex + sqrt(z)", data)
    cases = [(None, "FM", 123.5, "the mean over sex"), ({"sex": "F", "z": 4}, "F", 4, "sex = F")]
    for at, sexes, z, said in cases:
        figure = wk.plot_fit(fit, "age", at=at)
        [line] = lines(figure.axes[0], "fit")
        each = [fit.predict(pd.DataFrame({"age": line[:, 0], "sex": sex, "z": z})) for sex in sexes]
        assert_allclose(line[:, 1], np.mean(each, axis=0))
        assert f"Fitted at {said}, z = {z};" in note(figure)


def test_at_chooses_the_range_of_x_and_the_groups():
    figure = wk.plot_fit(PARALLEL, "age", by="sex", at={"age": [30, 45], "sex": "M"})
    [line] = lines(figure.axes[0], "fit")
    assert line[[0, -1], 0].tolist() == [30, 45]
    assert legend(figure) == ["M"]
    assert "12 rows with other or missing values not shown" in note(figure)


@pytest.mark.parametrize("by", [None, "sex"])
def test_a_facet_holds_its_own_rows_and_line_on_shared_scales(by):
    axes = wk.plot_fit(PARALLEL, "age", by, facet="sex").axes
    assert [ax.get_title() for ax in axes] == ["sex = F", "sex = M"]
    assert axes[0].get_ylim() == axes[1].get_ylim()
    together = wk.plot_fit(PARALLEL, "age", by="sex").axes[0]
    for group, ax in enumerate(axes):
        assert_allclose(points(ax, group if by else 0), points(together, group))
        assert_allclose(lines(ax, "fit"), [lines(together, "fit")[group]])


def test_a_number_in_by_is_drawn_at_its_quartiles():
    data = BABIES[:21].assign(z=np.arange(21.0))
    fit = wk.lm("weight ~ age * z", data)
    figure = wk.plot_fit(fit, "age", by="z")
    assert legend(figure) == ["5", "10", "15"]
    assert [len(points(figure.axes[0], group)) for group in range(3)] == [8, 5, 8]
    line = lines(figure.axes[0], "fit")[2]
    assert_allclose(line[:, 1], fit.predict(pd.DataFrame({"age": line[:, 0], "z": 15})))
    assert legend(wk.plot_fit(fit, "age", by="z", at={"z": [1.00001, 1.00002]})) == ["1.00001", "1.00002"]


def test_a_column_outside_the_model_colours_the_points_but_not_the_line():
    ax = wk.plot_fit(wk.lm("weight ~ age", BABIES), "age", by="sex").axes[0]
    assert_allclose(points(ax, 0), BABIES.query("sex == 'F'")[["age", "weight"]])
    assert len(lines(ax, "fit")) == 1


def test_a_transformed_response_is_drawn_on_the_models_scale_against_the_raw_column():
    fit = wk.lm("log(weight) ~ poly(log(age), 2)", BABIES)
    ax = wk.plot_fit(fit, "age").axes[0]
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "log(weight)")
    assert_allclose(points(ax).T, [BABIES["age"], np.log(BABIES["weight"])])
    [line] = lines(ax, "fit")
    assert_allclose(line[:, 1], fit.predict({"age": line[:, 0]}))


def test_a_prediction_band_follows_weights_that_follow_x_and_else_takes_their_mean():
    for weights, new in [("1 / age", None), (np.arange(24.0) + 1, np.full(200, 12.5))]:
        fit = wk.lm("weight ~ age", BABIES, weights=weights)
        figure = wk.plot_fit(fit, "age", interval="prediction")
        lower = lines(figure.axes[0], "prediction")[0]
        assert_allclose(lower[:, 1], fit.predict({"age": lower[:, 0]}, "prediction", weights=new)["lwr"])
        assert ("at the mean weight of 12.5" in note(figure)) == (new is not None)


@pytest.mark.parametrize(("formula", "offset"), [("+ offset(z)", None), ("", "z"), ("", np.arange(24.0))])
def test_an_offset_is_held_at_its_mean(formula, offset):
    fit = wk.lm(f"weight ~ age {formula}", BABIES.assign(z=np.arange(24.0)), offset=offset)
    figure = wk.plot_fit(fit, "age")
    [line] = lines(figure.axes[0], "fit")
    assert_allclose(line[:, 1], fit.coefficients.iloc[0] + fit.coefficients.iloc[1] * line[:, 0] + 11.5)
    assert " = 11.5;" in note(figure)


def test_times_are_drawn_on_a_date_axis():
    data = BABIES.assign(born=pd.Timestamp("2024-01-01") + pd.to_timedelta(BABIES["age"], "D"))
    ax = wk.plot_fit(wk.lm("weight ~ born", data), "born").axes[0]
    assert_allclose(points(ax)[:, 0], matplotlib.dates.date2num(data["born"]))
    expected = lines(wk.plot_fit(wk.lm("weight ~ age", data), "age").axes[0], "fit")
    assert_allclose(lines(ax, "fit")[0][:, 1], expected[0][:, 1])


def test_columns_of_the_callers_tables_can_be_drawn():
    dat = BABIES  # noqa: F841 - the formula reads it
    ax = wk.plot_fit(wk.lm("dat$weight ~ dat$age + dat$sex"), "dat$age", by="sex").axes[0]
    assert_allclose(lines(ax, "fit"), lines(wk.plot_fit(PARALLEL, "age", by="sex").axes[0], "fit"))


def test_an_empty_cell_is_left_blank():
    figure = wk.plot_fit(wk.lm("pulse ~ sex * time", PULSE[:18]), "time", by="sex")
    assert np.isnan(np.array(lines(figure.axes[0], "fit"))[:, :, 1]).tolist() == [[True, False], [False, False]]
    assert "no estimate" in note(figure)


def test_without_residual_df_there_is_a_line_but_no_band_and_no_diagnostics():
    fit = wk.lm("weight ~ age", BABIES[:2])
    figure = wk.plot_fit(fit, "age")
    assert_allclose(lines(figure.axes[0], "fit")[0][[0, -1]], [[38, 2795], [40, 2968]])
    assert not marks(figure.axes[0], "confidence")
    assert note(figure) == "No residual degrees of freedom, so no intervals."
    with pytest.raises(wk.ModelError, match="no residual degrees of freedom"):
        wk.plot(fit)


# Manners


@pytest.mark.parametrize("name", ["$x^$", "$a$ b", r"\$a\$", "<script>", "_hidden", "a\nb\x1b\x00"])
def test_names_stay_plain_text(name):
    shown = name if name.isprintable() else repr(name)[1:-1]
    data = PULSE.assign(sex=PULSE["sex"].replace("F", name)).rename(index={0: name})
    fit = wk.lm("pulse ~ sex * time", data)
    assert rendered(wk.plot(fit, 5, id_n=24)).count(shown) == 2  # A tick and a row.
    assert rendered(wk.plot_fit(fit, "sex", by="sex")).count(shown) == 2  # A tick and the legend.
    assert f"sex = {shown}" in rendered(wk.plot_fit(fit, "time", facet="sex"))
    assert f"Fitted at sex = {shown}; the points are not adjusted." in rendered(
        wk.plot_fit(fit, "time", interval=None, at={"sex": name})
    )
    named = wk.lm("pulse ~ .", PULSE.rename(columns={"sex": name}))
    assert rendered(wk.plot_fit(named, name, by=name)).count(shown) == 2  # The axis and the legend's title.


def test_the_response_and_the_formula_stay_plain_text_whatever_the_users_settings():
    with matplotlib.rc_context({"text.parse_math": False}):
        texts = rendered(wk.plot_fit(wk.lm("`$y$` ~ age", BABIES.rename(columns={"weight": "$y$"})), "age"))
    assert {"$y$", "`$y$` ~ age"} <= set(texts)


@BOTH_PLOTS
def test_drawing_shows_nothing_and_changes_no_setting(draw, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    monkeypatch.setattr(pyplot.Figure, "show", pytest.fail)
    settings = dict(matplotlib.rcParams)
    figure = draw(PARALLEL)
    assert pyplot.get_fignums() == [figure.number]
    assert dict(matplotlib.rcParams) == settings


def test_given_axes_are_drawn_on_and_the_rest_of_their_figure_is_left_alone():
    figure = pyplot.figure()
    left, right = figure.subfigures(1, 2)
    grid, single = left.subplots(2, 2), right.subplots()
    assert wk.plot(PARALLEL, ax=grid) is figure
    assert wk.plot_fit(PARALLEL, "sex", by="sex", ax=single) is figure
    assert [len(points(ax)) for ax in grid.flat] == [24] * 4
    assert [text.get_text() for text in single.get_legend().get_texts()] == ["F", "M"]
    assert "age = 38.54" in " ".join(single.texts[0].get_text().split())
    assert (figure.texts, figure.legends, pyplot.get_fignums()) == ([], [], [figure.number])


def test_importing_the_package_does_not_import_matplotlib(tmp_path):
    code = "import sys, wilkinson; wilkinson.plot, wilkinson.plot_fit; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).strip() == "False"


@BOTH_PLOTS
def test_without_matplotlib_the_error_names_the_extra(draw, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(wk.MissingExtraError, match=r"\[plot\]"):
        patch.setitem(sys.modules, "matplotlib", None)
        draw(PARALLEL)


@BOTH_PLOTS
@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: wk.LinearModel.from_json(PARALLEL.to_json()), "loaded from JSON"),
        (lambda: wk.lm("weight ~ age", dd.from_pandas(BABIES, npartitions=2)), "Dask data may not fit in memory"),
        (lambda: wk.lm("cbind(weight, log(weight)) ~ age", BABIES), "one response"),
        (lambda: BABIES, "needs a model from lm"),
    ],
)
def test_a_fit_that_cannot_be_drawn_says_why(draw, make, cause):
    with pytest.raises(wk.ModelError, match=cause):
        draw(make())


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        *[(lambda bad=bad: wk.plot(PARALLEL, bad), "which must be") for bad in (0, 7, True, 1.0, "q", [], [[1]])],
        (lambda: wk.plot(PARALLEL, id_n=-1), "id_n"),
        (lambda: wk.plot(PARALLEL, ax=pyplot.Figure().subplots()), "4, not 1"),
        (lambda: wk.plot(PARALLEL, 1, ax=pyplot.Figure()), "not a Figure"),
        (lambda: wk.plot(wk.lm("I(0.1 * age + 3) ~ age", BABIES)), "fits exactly"),
        (lambda: wk.plot(wk.lm("weight ~ 0", BABIES), 4), "without coefficients"),
        (lambda: wk.plot_fit(PARALLEL, "aeg"), "did you mean 'age'"),
        (lambda: wk.plot_fit(PARALLEL, ["age", "sex"]), "one column"),
        (lambda: wk.plot_fit(PARALLEL, "age", by="Sex"), "did you mean 'sex'"),
        (lambda: wk.plot_fit(PARALLEL, "age", by="age"), "cannot also be"),
        (lambda: wk.plot_fit(PARALLEL, "age", interval="both ends"), "interval must be"),
        (lambda: wk.plot_fit(PARALLEL, "age", level=95), "level must be"),
        (lambda: wk.plot_fit(PARALLEL, "age", at={"sex": ["F", "M"]}), "several values"),
        (lambda: wk.plot_fit(PARALLEL, "age", at={"sex": "X"}), "never seen"),
        (lambda: wk.plot_fit(wk.lm("age ~ sex", BABIES.assign(id=list(map(chr, range(65, 89))))), "sex", "id"), "24"),
        (lambda: wk.plot_fit(wk.lm("weight ~ age + z", BABIES.assign(z=7 * BABIES["age"])), "age"), "aliased"),
        (lambda: wk.plot_fit(wk.lm("y ~ m", {"y": [1, 3, 2, 5], "m": np.eye(4)[:, :2]}), "m"), "matrix"),
    ],
)
def test_a_bad_request_names_its_cause_and_leaves_no_figure_open(draw, cause):
    with pytest.raises(wk.WilkinsonError, match=cause):
        draw()
    assert not pyplot.get_fignums()
