import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from bayes_wtk import read_series

TS = "@problemName P\n@classLabel true 01 Up\n@data\n"
ARFF = "% note\n@relation r\n@attribute a numeric\n@attribute target {01,Up}\n@DATA\n"
SAME = {
    "plain.tsv": "01\t1.5\tNaN\t3\nUp\t4\t5\t6\n",
    "empty_cell.tsv": "01\t1.5\t\t3\nUp\t4\t5\t6",
    "spaces.txt": "   01   1.5e+00  NaN  3\n   Up  4  5  6  \n",
    "no_suffix": "01,1.5,NaN,3\nUp,4,5,6\n",
    "excel.csv": '\ufefflabel,t1,t2,t3\r\n"01",1.5,,3\r\n\r\nUp, 4, 5, 6\r\n,,,\r\n',
    "european.csv": "class;a;b;c\n01;1,5;;3\nUp;4;5;6\n",
    "numbered.csv": "label,0,1,2,3,4\n01,1.5,NA,3,,\nUp,4,5,6,,\n",
    "short_numbered.csv": "label,0,1,2\n01,1.5,NA,3\nUp,4,5,6\n",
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


def test_numeric_targets_are_floats(read):
    assert read("a.ts", "@targetLabel true\n@data\n1,2:-0.5\n")[1].tolist() == [-0.5]


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.csv", "1,2\n3,4\n", {"labelled": False}),
        ("a.tsv", "\t1\t2\n\t3\t4\n", {}),
        ("a.ts", "@classLabel false\n@data\n1,2\n3,4\n", {}),
        ("a.arff", f"{ARFF}1,2,?\n3,4,?\n", {}),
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
        ("a.csv", "", "no series"),
        ("a.csv", "1,2,3\n1,2,oops\n", "line 2.*oops"),
        ("a.csv", "1,2,3\n,2,3\n", "line 2 has no label"),
        ("a.csv", "1,2,3\n1,2,inf\n", "infinite"),
        ("a.csv", b"\xff\xfe1\x00", "UTF-8"),
        ("a.ts", "1,2:3\n", "@data"),
        ("a.ts", f"{TS}1,2:3,4:u\n1,2:v\n", "channel"),
        ("a.ts", f"{TS}1,2:u\n1,2", "line 5 holds no values"),
    ],
)
def test_bad_files_name_the_cause(read, name, text, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        read(name, text)


@settings(max_examples=200)
@given(
    st.sampled_from(sorted(SAME)), st.integers(0, 120), st.text(",:;'\"\t\n @?(1x\0", max_size=4)
)
def test_a_damaged_file_is_read_or_refused_by_name(read, name, cut, noise):
    try:
        X, y = read(name, SAME[name][:cut] + noise + SAME[name][cut + 3 :])
    except ValueError as error:
        assert name in str(error)
    else:
        assert y is None or len(y) == len(X)
