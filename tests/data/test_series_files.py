import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bayes_wtk import read_series

TS = "@problemName P\n@classLabel true 01 Up u v\n@data\n"
ARFF = "% note\n@relation r\n" + "@attribute a numeric\n" * 3 + "@attribute target {01,Up}\n@DATA\n"
SAME = {
    "plain.tsv": "01\t1.5\tNaN\t3\nUp\t4\t5\t6\n",
    "empty_cell.tsv": "01\t1.5\t\t3\nUp\t4\t5\t6",
    "spaces.txt": "   01   1.5e+00  NaN  3\n   Up  4  5  6  \n",
    "no_suffix": "01,1.5,NaN,3\nUp,4,5,6\n",
    "excel.csv": '\ufefflabel,t1,t2,t3\r\n"01",1.5,,3\r\n\r\nUp, 4, 5, 6\r\n,,,\r\n',
    "european.csv": "class;a;b;c\n01;1,5;;3\nUp;4;5;6\n",
    "numbered.csv": "label,0,1,2,3,4\n01,1.5,NA,3,,\nUp,4,5,6,,\n",
    "short_numbered.csv": "label,0,1,2\n01,1.5,NA,3\nUp,4,5,6\n",
    "titled.csv": "Sensor traces,,,\nRows,2\n\nlabel,a,b,c,\n01,1.5,n/a,3,\nUp,4,5,6,\n",
    "numpy.txt": "# 2 series, made 2024-10-03\n01 1.5 nan 3\nUp 4 5 6\n",
    "wavelengths.csv": "class,0.4,0.5,0.6\n01,1.5,#N/A,3\nUp,4,5,6\n",
    "label_last.csv": ",0,1,2,target\n0,1.5,,3,01\n1,4,5,6,Up \n",
    "plain.ts": f"# note\n{TS}1.5,?,3:01\n4,5,6:Up\n",
    "stamps.ts": f"@timeStamps True\n{TS}(2007-01-01 00:00:00,1.5),(1,?),(2,3):01\n"
    "(0,4),(1,5),(2,6):Up",
    "plain.arff": f"{ARFF}1.5,?,3,01\n4,5,6,'Up'\n",
}
RELATIONAL = (
    "@relation r\n@attribute x relational\n@attribute a numeric\n@end x\n@attribute c {u,v}\n"
    "@data\n'1,2\\n3,4',u\n\"5,?\\n6,?\",v\n"
)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")

    def write_and_read(name, text, **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_series(folder / name, **options)

    return write_and_read


@pytest.mark.parametrize("name", SAME)
def test_every_form_gives_the_same_series_and_spelling(read, name):
    X, y = read(name, SAME[name])
    assert_array_equal(X, [[1.5, np.nan, 3], [4, 5, 6]])
    assert y.tolist() == ["01", "Up"]


@pytest.mark.parametrize(
    ("name", "text"), [("a.ts", f"{TS}1,2:3,4:u\n5:6:v"), ("a.arff", RELATIONAL)]
)
def test_channels_of_unequal_length(read, name, text):
    X, y = read(name, text)
    assert [series.tolist() for series in X] == [[[1, 2], [3, 4]], [[5], [6]]]
    assert y.tolist() == ["u", "v"]


def test_a_first_series_that_counts_is_no_header(read):
    assert len(read("a.csv", "1,1,2,3,4,5\n2,5,4,3,2,1\n")[0]) == 2
    assert len(read("a.csv", "up,1,2,3\nup,1,2,4\n")[0]) == 2
    assert len(read("a.csv", "x,0.5,1.5\n1,5,4\n", header=True)[0]) == 1


def test_marks_and_signs_are_read_as_in_a_table(read):
    assert read("a.tsv", "1\t1,234\t1,234.5\t−2\t(3)\n")[0].tolist() == [[1234, 1234.5, -2, -3]]
    text = "1\t7\t1,234\n".encode("utf-16")
    assert read("a.txt", text, decimal=",", encoding="utf-16")[0].tolist() == [[7, 1.234]]


def test_a_whole_number_is_one_class_however_it_is_spelled(read):
    labels = read("a.csv", "1,5,5\n1.0,5,5\n1.1,5,5\n1.10,5,5\n")[1]
    assert labels.tolist() == ["1", "1", "1.1", "1.10"]


def test_numeric_targets_are_floats(read):
    assert read("a.ts", "@targetLabel true\n@data\n1,2:-0.5\n")[1].tolist() == [-0.5]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "1,2\n3,4\n", {"labelled": False}),
        ("a.csv", ",a,b\n0,1,2\n1,3,4\n", {"labelled": False}),
        ("a.tsv", "\t1\t2\n\t3\t4\n", {}),
        ("a.ts", "@classLabel false\n@data\n1,2\n3,4\n", {}),
        ("a.arff", f"{ARFF}1,2,?,?\n3,4,?,?\n", {}),
        ("a.arff", "@attribute a numeric\n@attribute b numeric\n@data\n1,2\n3,4\n", {}),
    ],
)
def test_unlabelled_files(read, name, text, options):
    X, y = read(name, text, **options)
    assert_array_equal(X, [[1, 2], [3, 4]])
    assert y is None


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "label,a,b\n", "no series"),
        ("a.csv", "1,2,3\n1,2,oops\n", "line 2.*oops"),
        ("a.csv", "1,2,3\n,2,3\n", "line 2 has no label"),
        ("a.csv", "1,2,3\n1,2,inf\n", "line 2 holds 'inf'"),
        ("a.csv", b"\xff\xfe1\x00", "--encoding"),
        ("a.ts", "1,2:3\n", "@data"),
        ("a.ts", f"{TS}1,2:3,4:u\n1,2:v\n", "channel"),
        ("a.ts", f"{TS}1,2:u\n1,2", "line 5 ends in '1,2', which is not a declared class"),
        ("a.ts", f"@equalLength true\n{TS}1,2:u\n1:v", "line 6 has 1 steps"),
        ("a.ts", "@data\n1,2:1\n", "neither @classLabel"),
        ("a.arff", f"{ARFF}1,2,3,Up\n1,2,01", "line 9 has 3 values for 4 attributes"),
        ("a.arff", "@attribute c {1,2}\n@attribute a numeric\n@data\n1,5", "last @attribute"),
        ("a.csv", "1,2,3\n" * 3 + "1,2", "cut short"),
        ("a.csv", "1,2,3\n1,NaN,NaN\n", "line 2 holds no values"),
        ("a.csv", "1,oops,NaN\n2,3,4\n", "line 1.*oops"),
        ("a.csv", "1,2,1_0\n", "'1_0'"),
        ("a.txt", "1 100,5 100,7\n", "'5 100'"),
        ("a.tsv", "1\t7\t1,234\n", "line 1 holds '1,234'.*--decimal"),
        ("a.tsv", "1\t0.5\t0,5\n", "'0,5'"),
    ],
)
def test_bad_files_name_the_cause(read, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, text)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(SAME)), st.integers(0, 120), st.text(",:;'\"\t\n @?(1x\0", max_size=4)
)
def test_a_damaged_file_is_read_or_refused_by_name(read, name, cut, noise):
    try:
        X, y = read(name, SAME[name][:cut] + noise + SAME[name][cut + 3 :])
    except ValueError as error:
        assert str(error).startswith(name)
    else:
        assert y is None or len(y) == len(X)


@st.composite
def collections(draw):
    length = draw(st.integers(2, 4))
    values = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-9, 2000).map(float)
    series = st.lists(values, min_size=length, max_size=length)
    labels = st.sampled_from(["1", "-1", "Up", "target", "NA", "é"])
    return draw(st.lists(st.tuples(labels, series), min_size=1, max_size=5))


def as_ts(cases):
    lines = (f"{','.join(map(repr, values))}:{label}" for label, values in cases)
    return "\n".join(["@equalLength true", "@classLabel true 1 -1 Up target NA é", "@data", *lines])


def as_arff(cases):
    attributes = ["@attribute a numeric"] * len(cases[0][1])
    lines = (",".join([*map(repr, values), label]) for label, values in cases)
    return "\n".join([*attributes, "@attribute c {1,-1,Up,target,NA,é}", "@data", *lines])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(collections(), st.sampled_from(["\t", ";", ",", ", ", "  "]), st.booleans())
def test_what_is_written_is_read(read, cases, separator, has_header):
    header = [["class", *(f"t{k}" for k in range(len(cases[0][1])))]] * has_header
    rows = header + [[label, *map(repr, values)] for label, values in cases]
    X, y = read("a.txt", "\r\n".join(map(separator.join, rows)))
    assert list(zip(y, X.tolist(), strict=True)) == cases


@settings(max_examples=60, derandomize=True, deadline=None)
@given(collections(), st.sampled_from([("a.ts", as_ts), ("a.arff", as_arff)]), st.integers(0, 60))
def test_a_file_cut_anywhere_gives_its_whole_series_or_an_error(read, cases, form, n_cut):
    name, write = form
    text = write(cases)
    try:
        X, y = read(name, text[: len(text) - n_cut])
    except ValueError as error:
        assert n_cut and str(error).startswith(name)
    else:
        assert X.tolist() == [values for _, values in cases[: len(X)]]
        assert y is None or y.tolist() == [label for label, _ in cases[: len(X)]]


def test_labels_that_are_codes_stay_apart(tmp_path):
    labels = ["007", "7", "1.1", "1.10", "123456789012345678901", "123456789012345678902"]
    (tmp_path / "s.csv").write_text("".join(f"{label},0.5,2\n" for label in [*labels, "7.0"]))
    assert read_series(tmp_path / "s.csv")[1].tolist() == [*labels, "7"]
