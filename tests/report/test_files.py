import pandas as pd
import pytest

from bayes_wtk.report.files import write_csv, write_text


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = write_text(tmp_path / "page.html", "old")
    with pytest.raises(UnicodeEncodeError):
        write_text(path, "new \ud800")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_private_file_stays_private(tmp_path):
    path = write_text(tmp_path / "page.html", "old")
    path.chmod(0o600)
    assert write_text(path, "new").stat().st_mode & 0o777 == 0o600


def test_formulas_become_text_and_numbers_stay_numbers(tmp_path):
    table = pd.DataFrame({"=a": ["=1+1", "-1", "-1+2", "@x", "ok"], "p": -0.5})
    lines = write_csv(tmp_path / "t.csv", table).read_text().split()
    assert lines == ["'=a,p", "'=1+1,-0.5", "-1,-0.5", "'-1+2,-0.5", "'@x,-0.5", "ok,-0.5"]
