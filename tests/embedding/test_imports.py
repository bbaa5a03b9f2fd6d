"""Optional packages are imported only when used, and are named when missing."""

OPTIONAL = {
    "dask",
    "distributed",
    "hypothesis",
    "matplotlib",
    "narwhals",
    "polars",
    "pyarrow",
    "sklearn",
    "statsmodels",
}


def test_importing_and_fitting_load_no_optional_package(run_python):
    # pandas imports pyarrow if it can, which is not ours to prevent.
    loaded = run_python("""
import sys, pandas
before = set(sys.modules)
import wilkinson as wk, wilkinson.integrations
str(wk.lm("y ~ x", {"y": [1, 3, 4], "x": [0, 1, 2]}).summary())
print(*{name.partition(".")[0] for name in sys.modules} - before)
""").split()
    assert "wilkinson" in loaded
    assert OPTIONAL.isdisjoint(loaded)


def test_a_plain_fit_loads_none_of_scipys_slow_imports(run_python):
    loaded = run_python("""
import sys, wilkinson as wk
wk.lm("y ~ x", {"y": [1, 3, 4], "x": [0, 1, 2]}).coefficients
print(*sys.modules)
""").split()
    assert "scipy.linalg" in loaded
    assert {"scipy.special", "scipy.stats", "scipy.interpolate"}.isdisjoint(loaded)


def test_a_missing_extra_says_what_to_install(run_python):
    messages = run_python(f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL - {"narwhals"}}))  # None makes an import fail.
import wilkinson as wk
fit = wk.lm("y ~ x", {{"y": [1, 3, 4, 4], "x": [0, 1, 2, 3]}})
for use in "import wilkinson.testing", "import wilkinson.integrations.sklearn", "fit.plot()":
    try:
        exec(use)
    except wk.MissingExtraError as error:
        print(error)
""").splitlines()
    wanted = [("hypothesis", "testing"), ("scikit-learn", "sklearn"), ("matplotlib", "plot")]
    for message, (package, extra) in zip(messages, wanted, strict=True):
        assert f"pip install {package}" in message
        assert f"[{extra}]" in message
